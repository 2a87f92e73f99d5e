"""The stages' rules, with no cluster."""

from types import SimpleNamespace

import pytest

from actors.jobs.ledger import Ledger
from actors.main.calls import Delegate, new_task
from actors.main.commands import event_for
from actors.planner.graph import Plan
from actors.specialists.roster import Roster
from actors.stages import documents, record
from actors.stages.calls import Prd, Profile, Term
from actors.stages.checklist import goal_of, ticks
from actors.stages.closing import settled_after, stage_outcome
from actors.stages.names import split
from actors.stages.opening import opening
from actors.stages.record import Settled
from bus.messages.base import Failure
from bus.messages.goal import GoalTerms
from bus.messages.job import (
    JobFinished,
    JobInterrupted,
    StartTreeTaken,
    Submit,
    Terms,
    UserHeard,
    UserSpoke,
)
from bus.messages.settings import Tuning
from bus.messages.stage import StageClosed
from bus.messages.task import (
    AttemptFinished,
    AttemptStarted,
    PlannerResult,
    TaskCreated,
    TaskFinished,
)
from persistence.layout import Project
from tools.tool import ToolError

PRD = Settled(prd="p.md", objective="One.", criteria=["It is 1"])


class Session:
    def __init__(self, root):
        self.project, self.ledger = Project(root), Ledger()

    def say(self, text, **more):
        job = f"j{len(self.ledger.jobs) + 1}"
        fields = {"id": job, "text": text, "terms": Terms(), "queued": False, "review": False}
        spoke = UserSpoke(**fields | more)
        opened = opening(spoke, new_task(self.ledger, job, "change", ""), self.ledger, self.project)
        self.apply(spoke, opened.started, UserHeard(id=job, job=job), *opened.then)
        self.job = self.ledger.jobs[job]
        return opened

    def apply(self, *events):
        for event in events:
            self.ledger.apply(event)


class Clerk:
    """Agrees to whatever has no `wrong` in it."""

    def __init__(self, job):
        self.job, self.files = job, {}

    def confirmed(self, title, detail):
        return "wrong" not in detail

    def rewrite(self, path, change):
        self.files[path] = change(self.files.get(path, ""))


@pytest.fixture
def session(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AIR_HOME", str(tmp_path / "air"))
    return Session(tmp_path / "project")


@pytest.mark.parametrize("text", ["/codes", "/code/main.cpp fails", "Run /release", "Why?"])
def test_other_requests_are_left_as_they_are(session, text):
    assert split(text) == ("", text)
    opened = session.say(text)
    assert (opened.text, opened.started.methods, opened.then) == (text, {}, ())


def test_a_project_overrides_a_skill_and_a_faulty_one_blocks(session):
    file = session.project.shared / "skills/flow-setup/SKILL.md"
    file.parent.mkdir(parents=True)
    file.write_text("---\ndescription: Ours.\n---\nOur way.")
    assert session.say("/setup  now").text.endswith("<method>\nOur way.\n</method>\n\n/setup  now")
    file.write_text("No frontmatter.")
    assert "frontmatter" in session.say("/setup").then[0].problem


@pytest.mark.parametrize("ending", [StageClosed, JobInterrupted])
def test_a_conversation_lasts_until_it_is_ended(session, ending):
    session.say("/requirements More.")
    assert session.say("Yes.").started.stage == "requirements"
    assert stage_outcome(session.job, [], "answered", "")[0] == "blocked"
    with pytest.raises(ToolError, match="changes no code"):
        Delegate(goal="Build it.").perform(session.ledger, session.job, Roster())
    session.apply(ending(job=session.job.id))
    assert session.say("Why?").started.stage == ""


@pytest.mark.parametrize(
    ("settled", "command", "cure"),
    [
        (Settled(), "/design", "/requirements"),
        (Settled(), "/flow", "/requirements"),
        (PRD, "/tasks", "/design"),
        (Settled(design="D"), "/code", "/tasks"),
        (Settled(design="D", coded=True), "/code", "/review"),
    ],
)
def test_a_stage_needs_the_one_before(session, settled, command, cure):
    record.save(session.project, settled)
    (end,) = session.say(command).then
    assert isinstance(end, JobFinished) and end.outcome == "blocked" and cure in end.problem


def test_review_is_of_the_uncommitted_changes_until_there_is_coded_work(session):
    opened = session.say("/review locks")
    assert opened.then[0].goal == "Review my uncommitted changes. locks"
    assert not opened.started.methods


def test_flow_alone_goes_on_from_the_design_with_no_triage(session):
    record.save(session.project, Settled(design="D"))
    opened = session.say("/flow")
    assert (opened.text, opened.then[0].level, opened.then[0].design) == ("", "execution", "D")
    assert "hotfix" in session.say("/flow Mend it.").text


def test_code_that_stops_halfway_leaves_the_rest_for_the_next(session):
    one = {"id": "a", "goal": "A.", "write_area": ["a"]}
    graph = Plan(tasks=[one, one | {"id": "b", "depends_on": ["a"]}]).model_dump_json()
    record.save(session.project, settled := Settled(design="D", graph=graph))
    session.say("/code")
    session.apply(
        AttemptStarted(task="t1", attempt="p", role="planner", conversation="p"),
        TaskCreated(job="j1", task="t1.a", kind="part", goal="A.", words=[], plan="t1"),
        AttemptFinished(task="t1", attempt="p", result=PlannerResult(summary="", graph=graph)),
        TaskFinished(task="t1.a", status="completed"),
        TaskFinished(task="t1", status="interrupted"),
    )
    after = settled_after(session.job, settled)
    assert Plan.model_validate_json(after.graph) == Plan(tasks=[one | {"id": "b"}])
    assert not after.coded


def test_only_documents_need_no_gate(session):
    session.say("/design More.")
    assert stage_outcome(session.job, ["docs/a.md"], "unverified", "?") == ("documented", "")
    assert stage_outcome(session.job, ["CMakeLists.txt"], "unverified", "?")[0] == "unverified"


def test_a_prd_makes_a_paused_goal_whose_stages_are_ticked(session):
    session.say("/requirements", terms=Terms(tuning=Tuning(tracker="github")))
    session.apply(StartTreeTaken(job="j1", tree="before"))
    session.apply(*goal_of(PRD, session.job, None))
    goal = session.ledger.goal
    assert goal.start_tree == "before" and goal.on_github
    assert (goal.status, goal.criteria, goal.stage) == ("paused", ["It is 1"], "design")
    session.apply(*ticks(Settled(design="D", coded=True), False, goal))
    assert goal.stage == "review"
    session.apply(*ticks(Settled(design="Another"), False, goal))
    assert goal.done == ["requirements", "design"]


def test_flow_alone_resumes_the_goal_of_the_prd(session):
    session.say("/requirements")
    session.apply(*goal_of(PRD, session.job, None))
    record.save(session.project, PRD)
    session.say("/flow")
    assert session.ledger.carried.status == "active"


def test_a_goal_never_enters_a_release(session):
    for goal in (GoalTerms(), "resume"):
        command = SimpleNamespace(id="1", message=Submit(text="/release", goal=goal))
        assert isinstance(event_for(command, session.ledger), Failure)
        assert session.say("/release").started.stage == "release"
        assert session.say("Go on.", goal=goal).started.stage == ""


def test_nothing_that_the_user_refuses_is_written(session):
    session.say("/setup")
    clerk = Clerk(session.job)
    clerk.actor = session
    items = [{"name": "Test", "value": "ctest"}, {"name": "Lint", "value": "wrong"}]
    assert not Profile(items=items).perform(clerk).events
    for call in (
        Term(term="A", meaning="wrong"),
        Prd(title="T", objective="O", criteria=["wrong"]),
    ):
        with pytest.raises(ToolError):
            call.perform(clerk)
    assert clerk.files == {"AGENTS.md": documents.with_profile("", {"Test": "ctest"})}


def test_a_profile_item_is_replaced_in_place_and_cannot_leave_its_section():
    before, after = "- **Test**: theirs\n", "\nMore rules."
    text = documents.with_profile(before, {"Test": "old", "Lint": "tidy"}) + after
    new = documents.with_profile(text, {"Test": f"a\n{documents.END}"})
    assert new == text.replace("old", "a &lt;!-- /air:profile -->")
    with pytest.raises(ToolError, match="needs one"):
        documents.with_profile(documents.BEGIN, {"Test": "new"})


def test_a_term_is_defined_once():
    text = documents.with_term(documents.with_term("", "Route", "A path."), "route", "A rule.")
    assert text == "# Terms\n\n- **route**: A rule.\n"
