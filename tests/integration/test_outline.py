"""A ledger that starts from the outline of closed jobs."""

from bus.messages.goal import GoalCancelled, GoalCreated, GoalTerms, GoalTracked
from bus.messages.job import JobStarted, Terms
from bus.messages.store import Fetch, Outline
from persistence.layout import Project
from tests.support import projects
from tests.support.long_session import append, repeat_job
from tests.support.projects import DELEGATES, does, finish
from tests.support.rig import QUICK
from ui.journal import stored
from ui.sessions import ledger_of


def outlined(rig, attempt=""):
    with stored(Project(rig.root).sessions()[0]) as journal:
        page = journal.outline(Outline(attempt=attempt))
        return ledger_of([*page.events, *journal.read(Fetch(stream="job", after=page.head))])


def with_attempts(ledger):
    return [job.id for job in ledger.jobs.values() if any(task.attempts for task in job.tasks)]


def test_closed_jobs_keep_their_words_and_tasks_but_not_their_attempts(rig):
    projects.lay_out(rig.root, projects.SOUND)
    replies = iter(DELEGATES * 2)
    rig.script = {"main": lambda _: next(replies), "executor": [does(finish("completed"))]}
    rig.run(*QUICK, "Never rename anything.")
    repeat_job(rig, 2)

    assert rig.run("-c", "Look again.")["outcome"] == "answered"
    request = rig.requests("executor")[-1]
    assert request.task.endswith("t4") and "Never rename anything." in request.text
    assert list(outlined(rig).tasks) == ["t1", "t2", "t3", "t4"]
    assert with_attempts(outlined(rig)) == ["j4"]
    assert with_attempts(outlined(rig, "t2-executor-1")) == ["j2", "j3", "j4"]

    def then(job, *events):
        append(rig, [*events, JobStarted(job=job, text="More.", terms=Terms())])
        return with_attempts(outlined(rig))

    assert then("j5", GoalCreated(goal="g", job="j4", objective="All.", terms=GoalTerms())) == [
        "j4"
    ]
    assert then("j6", GoalCancelled()) == ["j4"]
    assert then("j7", GoalTracked(record="", revision=2)) == []
