"""The debugger takes over a failure: from its evidence to its cause, and to a proven repair."""

import re
from typing import Literal

from pydantic.json_schema import SkipJsonSchema

from actors.bases.model_worker import ModelWorker
from actors.context.assignment import progress_of
from actors.context.prompts import joined
from actors.context.results import describe_results, listed
from actors.debugger.instrumentation import MARKER, marked_places
from actors.step.ask_for import AskFor
from actors.step.dialogue import Dialogue
from bus.messages.builder import CompareTrees, Comparison
from bus.messages.task import DebuggerResult, VerifierResult
from toolchain.report import render_tests
from tools.build import Test
from tools.catalog import WORKING
from tools.guard.admission import admit
from tools.tool import Arguments, ToolError

STATES = {None: "analyzing", "edit": "fixing", "write": "fixing", "finish": "recording"}


class Finish(Arguments):
    """End your work. `summary`: what you changed (path:line), or what stops you."""

    name = "finish"
    status: Literal["fixed", "escalated"]
    summary: str
    root_cause: str = ""
    correction: SkipJsonSchema[str] = ""  # Told of only along with lessons.


class Debugger(ModelWorker):
    """loading -> (analyzing <-> gathering | fixing) -> recording"""

    tools = (*WORKING, AskFor, Finish)
    _doubted = False  # Only once: the gate has the last word, and knows what failed before.

    def state_for(self, tool: str | None) -> str:
        return STATES.get(tool, "gathering")

    def briefing(self, dialogue: Dialogue) -> str:
        history = describe_results(self.task.outcomes)
        return joined(self.diff_so_far(dialogue), progress_of(self.task), history)

    def result(self, finish: Arguments) -> DebuggerResult:
        result = DebuggerResult(**finish.model_dump())
        self._demand_clean_tree()
        if result.status == "fixed" and not self._doubted:
            self._demand_proof()
        return result

    def _demand_clean_tree(self) -> None:
        compare = CompareTrees(before=self.start_tree, with_diff=True)
        if places := marked_places(self.ask_builder(compare, Comparison).diff):
            raise ToolError(f"Not finished. Remove the {MARKER} lines first: {listed(places)}")

    def _demand_proof(self) -> None:
        """Runs the tests that were failing, or all where no receipt names them."""
        last = self.task.outcomes[-1] if self.task.outcomes else None
        names: list[str] = []
        if isinstance(last, VerifierResult):
            new = [name for name in last.receipt.failed if name not in last.receipt.failed_before]
            names = new or last.receipt.failed
        test = Test(filter="|".join(f"^{re.escape(name)}$" for name in names))
        looking = self.dialogue.looking
        run = looking.host.test(test.filter, admit(test, self.launch.role, looking).confinement)
        if run.build.status == "failed" or run.named("failed"):
            self._doubted = True
            raise ToolError(f"Not finished: it still fails.\n{render_tests(run)}")
