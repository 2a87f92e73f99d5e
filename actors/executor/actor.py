"""The executor reads, edits, builds and tests until its task is done."""

from typing import Literal

from actors.context.prompts import joined, prompt, tagged
from actors.context.results import describe_results
from actors.step.dialogue import Dialogue
from actors.worker import ModelWorker
from bus.messages.job import ExecutorResult
from tools.catalog import WORKING
from tools.tool import Arguments

SAME_FAILURE = 4  # Runs in a row with the very same errors; then the debugger takes over.


class Finish(Arguments):
    """End the task. `summary`: the cause and what you changed (path:line), or what stops you."""

    name = "finish"
    status: Literal["completed", "blocked", "failed"]
    summary: str


class Executor(ModelWorker):
    """loading -> (thinking <-> acting) -> finalizing"""

    tools = (*WORKING, Finish)

    def state_for(self, tool: str | None) -> str:
        return {None: "thinking", "finish": "finalizing"}.get(tool, "acting")

    def briefing(self, dialogue: Dialogue) -> str:
        results = self.task.outcomes
        own = [i for i, result in enumerate(results) if isinstance(result, ExecutorResult)]
        if not own:
            return ""
        return prompt("executor/again", results=describe_results(results[own[-1] + 1 :]))

    def before_asking(self, dialogue: Dialogue) -> None:
        for number, steering in enumerate(self.task.steering):
            if (source := f"steering-{number}") not in dialogue.transcript.reported:
                words = (tagged("user_request", text) for text in steering.words)
                dialogue.say(joined(*words, tagged("task_update", steering.guidance)), source)
        runs = [run.output for run in dialogue.transcript.failures[-SAME_FAILURE:]]
        if len(runs) == SAME_FAILURE and all(r.signatures == runs[0].signatures for r in runs):
            summary = f"The same failure came back {SAME_FAILURE} times in a row."
            self.finish(
                ExecutorResult(
                    status="stuck",
                    summary=summary,
                    evidence=runs[-1].text,
                    steering_heard=self._steering_heard(),
                )
            )

    def result(self, finish: Arguments) -> ExecutorResult:
        return ExecutorResult(**finish.model_dump(), steering_heard=self._steering_heard())

    def _steering_heard(self) -> int:
        return sum(source.startswith("steering-") for source in self.dialogue.transcript.reported)
