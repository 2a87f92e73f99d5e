"""The tools that only Main has."""

from typing import Literal

from pydantic import Field

from actors.context.prompts import joined, prompt
from actors.jobs.ledger import Job, Ledger
from actors.specialists.roster import Roster
from actors.stages.closing import went_straight
from actors.stages.names import ON_PAPER
from actors.stages.opening import is_open
from actors.step.calls import Effect
from bus.messages.base import Event
from bus.messages.task import (
    Level,
    Specialist,
    TaskCancelled,
    TaskCreated,
    TaskKind,
    TaskSteered,
)
from tools.tool import Arguments, ToolError


class Delegate(Arguments):
    """Hand work to the team, which ends your turn; its report comes as a message. `scope`: `task`
    (the default), `plan` if the user asks for several separate changes, `architecture` if they ask
    to change a public interface."""

    name = "delegate"
    writes = True
    goal: str
    scope: Literal["task", "plan", "architecture"] = "task"
    specialist: str = ""

    def perform(self, ledger: Ledger, job: Job, roster: Roster) -> Effect:
        refuse_if_held(ledger)
        chosen = roster.specialists.get(self.specialist.strip().lower())
        if self.specialist and not chosen:
            known = ", ".join(roster.specialists)
            raise ToolError(f"There is no specialist {self.specialist!r}. Use one of {known}.")
        kind: TaskKind = "change" if self.scope == "task" else "plan"
        if chosen and chosen.role != "executor":
            kind = "consult"
        if (
            kind != "consult"
            and job.started.stage in ON_PAPER
            and (is_open(job) or went_straight(job))
        ):
            raise ToolError(
                f"/{job.started.stage} changes no code. The user starts the next stage."
            )
        level: Level = "design" if self.scope == "architecture" else "execution"
        task = new_task(ledger, job.id, kind, self.goal, chosen, level)
        return Effect(f"Task {task.task} has started.", [task])


class Steer(Arguments):
    """Pass the user's change of mind to the running work, along with their latest words."""

    name = "steer"
    guidance: str
    level: Level = Field(
        "execution", description="`design` if it changes a public interface or the aim"
    )

    def perform(self, ledger: Ledger, job: Job, roster: Roster) -> Effect:
        tasks = [
            t for t in job.open_tasks if t.created.kind in ("change", "plan") and not t.cancelled
        ]
        if not tasks:
            raise ToolError("No task is running. Use `delegate` to start one.")
        events: list[Event] = []
        if self.level != "execution" and all(task.created.kind == "change" for task in tasks):
            goals = joined(*(task.created.goal for task in tasks))
            goal = prompt("main/redesign", goals=goals, guidance=self.guidance)
            plan = new_task(ledger, job.id, "plan", goal, level=self.level)
            events += [TaskCancelled(task=t.id, reason=f"{plan.task} takes over.") for t in tasks]
            return Effect(f"Task {plan.task} takes over, with the architect.", [*events, plan])
        for task in tasks:
            words = job.words[len(task.words) :]
            events.append(TaskSteered(task=task.id, words=words, **dict(self)))
        return Effect("Passed on.", events)


def refuse_if_held(ledger: Ledger) -> None:
    if (goal := ledger.carried) and goal.held:
        raise ToolError("The goal is paused. Start nothing, and tell the user where it stands.")


def new_task(
    ledger: Ledger,
    job: str,
    kind: TaskKind,
    goal: str,
    specialist: Specialist | None = None,
    level: Level = "execution",
) -> TaskCreated:
    so_far = ledger.jobs.get(job)
    # One writer at a time, unless a plan says otherwise. Those who only read wait for nobody.
    writers = [t for t in so_far.open_tasks if t.created.kind != "consult"] if so_far else []
    return TaskCreated(
        job=job,
        task=f"t{sum(len(each.tasks) for each in ledger.jobs.values()) + 1}",
        kind=kind,
        goal=goal,
        words=so_far.words if so_far else [],
        depends_on=[] if kind == "consult" else [task.id for task in writers],
        specialist=specialist,
        acceptance=aim.criteria if (aim := ledger.carried) and kind in ("change", "plan") else [],
        level=level,
    )
