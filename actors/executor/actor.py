"""The executor reads, edits, builds and tests until its task is done."""

from typing import Literal

from pydantic.json_schema import SkipJsonSchema

from actors.bases.model_worker import ModelWorker
from actors.context.assignment import progress_of, updates
from actors.context.prompts import joined, prompt, tagged
from actors.context.results import describe_results, listed
from actors.step.ask_for import AskFor
from actors.step.conduct import STOP_AT
from actors.step.dialogue import Dialogue
from bus.messages.task import ExecutorResult, MergerResult, Result
from tools.catalog import WORKING
from tools.tool import Arguments, ToolError

CONFLICT_MARK = b"\n<<<<<<< "


class Finish(Arguments):
    """End the task. `summary`: the cause and what you changed (path:line), or what stops you."""

    name = "finish"
    status: Literal["completed", "blocked", "failed"]
    summary: str
    correction: SkipJsonSchema[str] = ""  # Told of only along with lessons.


class Executor(ModelWorker):
    """loading -> (thinking <-> acting) -> finalizing"""

    tools = (*WORKING, AskFor, Finish)

    def state_for(self, tool: str | None) -> str:
        return {None: "thinking", "finish": "finalizing"}.get(tool, "acting")

    def briefing(self, dialogue: Dialogue) -> str:
        results = self.task.outcomes
        if not dialogue.transcript.turns:
            if not results:
                return ""
            history = joined(progress_of(self.task), describe_results(results))
            name = "fresh_look" if self.own.started.purpose else "again"
            return joined(self.diff_so_far(dialogue), prompt(f"executor/{name}", results=history))
        if isinstance(results[-1], MergerResult):
            if results[-1].status == "red":
                return prompt("executor/red_checks", results=describe_results(results[-1:]))
            return prompt("executor/conflict", files=listed(results[-1].conflicts))
        own = [i for i, result in enumerate(results) if isinstance(result, ExecutorResult)]
        return prompt(
            "executor/again", results=describe_results(results[max(own, default=-1) + 1 :])
        )

    def before_asking(self, dialogue: Dialogue) -> None:
        reported = dialogue.transcript.reported
        if plan := self.ledger.tasks.get(self.task.created.plan):
            opened = self.task.made_by("executor")[0].plan_steering
            for number, steering in list(enumerate(plan.steering))[opened:]:
                if steering.words and (source := f"plan-{number}") not in reported:
                    words = (tagged("user_request", text) for text in steering.words)
                    dialogue.say(joined(*words, prompt("executor/replanning")), source, pinned=True)
        for number, steering in enumerate(self.task.steering):
            if (source := f"steering-{number}") not in reported:
                dialogue.say(updates([steering]), source, pinned=True)

    def stall(self, why: str) -> Result:
        conduct = self.dialogue.transcript.conduct
        if conduct.same_failures < STOP_AT:
            return super().stall(why)
        return ExecutorResult(
            status="stuck",
            summary=f"The executor {why}.",
            evidence=conduct.failures[-1].output.text,
            steering_heard=self._steering_heard(),
        )

    def result(self, finish: Arguments) -> ExecutorResult:
        result = ExecutorResult(**finish.model_dump(), steering_heard=self._steering_heard())
        if result.status == "completed" and (marked := self._still_in_conflict()):
            raise ToolError(f"Not finished. Conflict markers are left in {listed(marked)}.")
        return result

    def _still_in_conflict(self) -> list[str]:
        paths = {path for merge in self.task.results(MergerResult) for path in merge.conflicts}
        files = {path: self.root / path for path in sorted(paths) if (self.root / path).is_file()}
        return [path for path, file in files.items() if CONFLICT_MARK in b"\n" + file.read_bytes()]

    def _steering_heard(self) -> int:
        return sum(source.startswith("steering-") for source in self.dialogue.transcript.reported)
