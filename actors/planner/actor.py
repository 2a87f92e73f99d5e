"""The planner is the scheduler's model: it turns a request into a task graph, and revises that."""

import os
from collections.abc import Iterator

from actors.bases.model_worker import ModelWorker
from actors.context.assignment import design_of, progress_of, short_id, terms_of, updates
from actors.context.prompts import joined, prompt, tagged
from actors.context.results import describe_result
from actors.jobs.tasks import Task
from actors.planner.graph import Plan, PlannedTask, area_of, invalid
from actors.scheduler.areas import covers
from actors.step.calls import Effect
from actors.step.dialogue import Dialogue
from bus.messages.base import Event
from bus.messages.task import PlannerResult, TaskCancelled, TaskCreated, TaskSteered
from bus.messages.worktrees import Survey, Surveyed
from persistence.listing import list_files
from toolchain.interfaces import is_build_configuration, is_public_header
from tools.catalog import READING
from tools.tool import Arguments

SLOW_BUILD_SECONDS = 120  # Then the user's warm tree beats any number of cold ones.


class Planner(ModelWorker):
    """loading -> planning"""

    tools = (*READING, Plan)

    @property
    def model_role(self) -> str:
        return "scheduler"

    def state_for(self, tool: str | None) -> str:
        return "planning"

    def attempt(self) -> None:
        """A graph that an earlier job has recorded is taken as it is, with no model."""
        if (
            (graph := self.task.created.graph)
            and len(self.task.attempts) == 1
            and not self.own.steering
        ):
            self.commit(*self.conclude(Plan.model_validate_json(graph)).events)
        else:
            super().attempt()

    def briefing(self, dialogue: Dialogue) -> str:
        task, earlier = self.task, self.task.made_by("planner")[:-1]
        news = updates(task.steering[earlier[-1].steering if earlier else 0 : self.own.steering])
        if not earlier:
            return joined(news, tagged("design", design_of(task)))
        since = task.attempts[task.attempts.index(earlier[-1]) :]
        advice = (describe_result(a.result) for a in since if a.result and a.title == "architect")
        # Its first attempt may have taken a recorded graph, and told the model nothing.
        design = (
            tagged("design", task.created.design)
            if len(earlier) == 1 and task.created.graph
            else ""
        )
        return joined(design, news, *advice, progress_of(task), prompt("planner/revise"))

    def conclude(self, finish: Arguments) -> Effect:
        assert isinstance(finish, Plan)
        slow = self.ask_builder(Survey(), Surveyed).fresh_build_seconds >= SLOW_BUILD_SECONDS
        shared = self._shared_files()
        # From here to the commit nothing waits, so the parts are as the ledger shows them.
        known = {short_id(part.id): part for part in self.task.parts}
        done = {id for id, part in known.items() if _is_done(part)}
        ended = {id for id, part in known.items() if _has_ended(part)} - done
        finish.check(done, ended)
        events: list[Event] = []
        for planned in finish.tasks:
            if planned.id not in done:
                events += self._events(self._part(planned, slow, shared), known.get(planned.id))
            elif planned.goal != known[planned.id].created.goal:
                raise invalid(f"{planned.id} is complete, so give its change a task with a new id")
        if self.task.created.until:  # A later job carries them out.
            events.clear()
        kept = done | {planned.id for planned in finish.tasks}
        events += [
            TaskCancelled(task=part.id, reason="The revised plan has no use for it.")
            for id, part in known.items()
            if id not in kept and not part.cancelled
        ]
        return Effect("Recorded.", [*events, self.ending(self.result(finish))])

    def result(self, finish: Arguments) -> PlannerResult:
        assert isinstance(finish, Plan)
        lines = []
        for task in finish.tasks:
            after = f" (after {', '.join(task.depends_on)})" if task.depends_on else ""
            lines.append(f"{task.id}{after}: {task.goal}")
        return PlannerResult(
            summary="\n".join(lines) or "Nothing is left to do.", graph=finish.model_dump_json()
        )

    def _shared_files(self) -> list[str]:
        listing = list_files(self.root, self.root, lambda: self.bus.poll(0))
        paths = map(os.fsdecode, listing.tracked + listing.untracked)
        return [path for path in paths if is_public_header(path) or is_build_configuration(path)]

    def _part(self, planned: PlannedTask, slow: bool, shared: list[str]) -> TaskCreated:
        plan, area = self.task, area_of(planned, self.root)
        reaches_far = any(map(is_build_configuration, area)) or any(covers(area, p) for p in shared)
        return TaskCreated(
            **planned.model_dump(exclude={"id", "write_area", "depends_on"}),
            job=plan.created.job,
            task=f"{plan.id}.{planned.id}",
            kind="part",
            words=[],  # It hears its plan's.
            plan=plan.id,
            depends_on=[f"{plan.id}.{other}" for other in dict.fromkeys(planned.depends_on)],
            specialist=plan.created.specialist,
            write_area=area,
            alone=slow or reaches_far,
        )

    def _events(self, new: TaskCreated, old: Task | None) -> Iterator[Event]:
        if old and old.attempts:  # It has begun, so it is too late to wait for anything.
            new = new.model_copy(update={"depends_on": old.created.depends_on})
            if (new.goal, new.acceptance) != (old.created.goal, old.created.acceptance):
                design = tagged("design", design_of(self.task))
                guidance = joined(f"Your task is now this.\n{terms_of(new)}", design)
                yield TaskSteered(task=new.task, guidance=guidance, words=[])
        if old is None or new != old.created:
            yield new


def _is_done(part: Task) -> bool:
    """One that is being merged cannot be changed any more."""
    merging = any(
        a.started.role == "merger" and a.started.purpose != "release" for a in part.running
    )
    return not part.cancelled and (part.status == "completed" or merging)


def _has_ended(part: Task) -> bool:
    return bool(part.finished or part.cancelled or part.made_for("release"))
