"""What each of the user's commands puts in the journal."""

from pathlib import Path

from actors.goals.rules import goal_event, objection
from actors.jobs.ledger import Job, Ledger
from actors.main.history import rewind_event
from actors.stages.names import split
from actors.stages.opening import joins_job
from bus.messages.base import Done, Envelope, Event, Failure, Message
from bus.messages.goal import CancelGoal, EditGoal, GoalCancelled, PauseGoal
from bus.messages.job import (
    AnswerQuestion,
    AttendJob,
    Interrupt,
    JobAttended,
    JobInterrupted,
    JobResumed,
    ModeChanged,
    QuestionAnswered,
    RaiseBudget,
    Rewind,
    SetMode,
    Submit,
    UserSpoke,
)
from persistence.errors import ConfigError
from persistence.layout import Project
from persistence.settings.permissions import remember


def event_for(command: Envelope, ledger: Ledger) -> Message | None:
    """The event, or else the answer; None for a command that is not Main's."""
    job = ledger.open_job
    match message := command.message:
        case Submit() if message.goal and split(message.text)[0] not in ("", "flow"):
            reason = "A goal goes on by itself, and a stage waits for you. Start it without one."
            return Failure(kind="invalid", reason=reason)
        case Submit() if job and not message.goal and split(message.text)[0]:
            return UserSpoke(id=command.id, **dict(message.model_copy(update={"queued": True})))
        case Submit() if not message.text.strip():
            return Failure(kind="invalid", reason="The prompt is empty. Say what you want.")
        case Submit() if message.goal:
            if reason := objection(message, ledger):
                return Failure(kind="invalid", reason=reason)
            # It never joins another job, whose starting tree is not the goal's.
            queued = job is not None and ledger.carried is None
            return UserSpoke(id=command.id, **dict(message.model_copy(update={"queued": queued})))
        case PauseGoal() | CancelGoal() | EditGoal():
            return goal_event(message, ledger.goal)
        case Submit():
            return UserSpoke(id=command.id, **dict(message))
        case Rewind():
            return rewind_event(message, ledger)
        case SetMode():
            return ModeChanged(direct=message.direct)
        case Interrupt() if job:
            return JobInterrupted(job=job.id)
        case AttendJob() if job and not job.attended:
            return JobAttended(job=job.id)
        case RaiseBudget() if job:
            return JobResumed(job=job.id, budget=message.budget)
        case AnswerQuestion():
            return _answered(message, job)
        case Interrupt() | AttendJob() | RaiseBudget():
            return Done()
    return None


def with_consequences(event: Event, ledger: Ledger) -> list[Event]:
    """A message resumes a job that waits for budget, and cancelling a goal ends its job."""
    job = ledger.open_job
    if job and job.pauses and isinstance(event, UserSpoke) and joins_job(event) and not event.goal:
        return [JobResumed(job=job.id, budget=event.terms.budget), event]
    if job and ledger.carried and isinstance(event, GoalCancelled):
        return [event, JobInterrupted(job=job.id)]
    return [event]


def _answered(answer: AnswerQuestion, job: Job | None) -> Message:
    """In the journal, `always` amends the job's policy. Only the user's own outlasts the job."""
    waiting = job.open_questions if job else []
    asked = next((each for each in waiting if each.question == answer.question), None)
    choice = answer.choice
    if job and asked and choice == "always":
        try:
            remember(Project(Path(job.policy.project)), asked.amendment)
        except (ConfigError, OSError) as error:
            return Failure(kind="invalid", reason=f"That cannot be remembered: {error}")
    elif asked and choice == "yes" and asked.amendment.covers_job:
        choice = "always"
    return QuestionAnswered(question=answer.question, choice=choice)
