"""The tools that Main has only during a stage."""

from abc import abstractmethod
from itertools import count

from pydantic import BaseModel, Field

from actors.stages import documents, record
from actors.stages.clerk import Clerk
from actors.step.calls import Effect
from bus.messages.stage import StageClosed
from persistence.layout import Project
from tools.guard.roles import PLANS
from tools.shell import Shell
from tools.tool import Arguments, ToolError


class StageCall(Arguments):
    @abstractmethod
    def perform(self, clerk: Clerk) -> Effect: ...


class EndStage(StageCall):
    """End the stage when it has nothing left to do, or the user has turned to something else."""

    name = "end_stage"

    def perform(self, clerk: Clerk) -> Effect:
        return Effect("The stage is over.", [StageClosed(job=clerk.job.id)])


class Item(BaseModel, extra="forbid", frozen=True, str_strip_whitespace=True):
    name: str = Field(min_length=1)
    value: str = Field(min_length=1)


class Profile(StageCall):
    """Have the user confirm each item, and put those into the profile in AGENTS.md."""

    name = "profile"
    writes = True
    items: list[Item] = Field(min_length=1)

    @property
    def subject(self) -> str:
        return ", ".join(item.name for item in self.items)

    def perform(self, clerk: Clerk) -> Effect:
        items = {item.name: item.value for item in self.items}
        agreed = {
            name: value
            for name, value in items.items()
            if clerk.confirmed("Is this right for the profile?", f"{name}: {value}")
        }
        if agreed:
            clerk.rewrite("AGENTS.md", lambda text: documents.with_profile(text, agreed))
        if refused := [name for name in items if name not in agreed]:
            return Effect(f"The user refused {', '.join(refused)}. Any others are written.")
        return Effect("All are confirmed and written.", [StageClosed(job=clerk.job.id)])


class Term(StageCall):
    """Have the user confirm what a word of the domain means, and put that into CONTEXT.md."""

    name = "term"
    writes = True
    term: str = Field(pattern=r"\S")
    meaning: str = Field(pattern=r"\S", description="One sentence, with no implementation detail")

    def perform(self, clerk: Clerk) -> Effect:
        if not clerk.confirmed("Add this term to CONTEXT.md?", f"{self.term}: {self.meaning}"):
            raise ToolError("The user does not agree. Ask what it means to them.")
        clerk.rewrite("CONTEXT.md", lambda text: documents.with_term(text, self.term, self.meaning))
        return Effect("It is in CONTEXT.md.")


class Prd(StageCall):
    """Show the user the PRD. If they confirm it, it is written, and the stage is done."""

    name = "prd"
    writes = True
    title: str = Field(pattern=r"\S")
    objective: str = Field(pattern=r"\S")
    criteria: list[str] = Field(min_length=1)
    details: str = Field("", description="Markdown: background, out of scope, assumptions")

    def perform(self, clerk: Clerk) -> Effect:
        criteria = [" ".join(each.split()) for each in self.criteria]
        if not all(criteria):
            raise ToolError("A criterion is empty.")
        text = documents.prd(self.title.strip(), self.objective, criteria, self.details)
        goal = clerk.actor.ledger.goal
        warning = " They replace those of the open goal." if goal and goal.is_open else ""
        if not clerk.confirmed(f"Are these the requirements?{warning}", text):
            raise ToolError("The user has not confirmed it. Ask them what to change.")
        path = self._path(clerk)
        clerk.rewrite(path, lambda _: f"{text}\n")
        settled = record.Settled(prd=path, objective=self.objective, criteria=criteria)
        record.save(Project(clerk.actor.root), settled)
        said = f"It is confirmed, and in {path}. Tell the user that /design or /flow comes next."
        return Effect(said, [StageClosed(job=clerk.job.id, prd=True)])

    def _path(self, clerk: Clerk) -> str:
        """An earlier PRD of the same title is kept."""
        stem = f"{PLANS}/prd/{documents.slug(self.title)}"
        paths = (f"{stem}{f'-{number}' * (number > 1)}.md" for number in count(1))
        return next(path for path in paths if not clerk.exists(path))


EVERY_CALL = (EndStage, Profile, Term, Prd)
CALLS: dict[str, tuple[type[Arguments], ...]] = {
    "setup": (Profile, EndStage),
    "requirements": (Term, Prd, EndStage),
    "release": (Shell, EndStage),
    "flow": (Term, EndStage),
}
