"""The reviewer reads the diff and the receipt with a fresh context, and can change nothing."""

import time
from typing import Literal

from actors.bases.model_worker import ModelWorker
from actors.context.prompts import joined, prompt, tagged
from actors.context.results import describe_results
from actors.step.dialogue import Dialogue
from bus.messages.analysis import RunAnalysis
from bus.messages.base import Cancel
from bus.messages.builder import Inquired, ShowChanges
from bus.messages.task import Finding, ReviewerResult, VerifierResult
from toolchain.interfaces import risks
from tools.catalog import REVIEWING
from tools.guard.commands import admit_build
from tools.guard.verdicts import Denied
from tools.tool import Arguments

ANALYSIS_SECONDS = 10  # A review never waits longer for the analyzers.


class Finish(Arguments):
    """Give your verdict, with a summary of a sentence or two."""

    name = "finish"
    status: Literal["approved", "changes_requested", "blocked"]
    summary: str
    findings: list[Finding] = []


class Reviewer(ModelWorker):
    """loading -> reviewing -> deciding"""

    tools = (*REVIEWING, Finish)

    def state_for(self, tool: str | None) -> str:
        return "deciding" if tool == "finish" else "reviewing"

    def briefing(self, dialogue: Dialogue) -> str:
        """A specialist's own prompt says what to check, so only the plain reviewer is told here."""
        started = self.own.started
        checks = "" if started.specialist else prompt("reviewer/checks")
        if since := self.task.created.since:
            diff = self.diff(ShowChanges(since=since, committed=True), dialogue)
            return joined(diff, self._analysis("", dialogue), checks)
        if self.task.created.kind in ("review", "consult"):
            changes = ShowChanges(since=self.ledger.first_tree)
            diff = self.diff(changes, dialogue)
            occasion = prompt(
                "reviewer/consulted" if started.specialist else "reviewer/uncommitted"
            )
            return joined(occasion, diff, self._analysis("", dialogue), checks)
        outcomes = self.task.outcomes
        if isinstance(outcomes[-1], ReviewerResult):  # Those on a panel judge on their own.
            outcomes.pop()
        history, diff = describe_results(outcomes), self.diff_so_far(dialogue)
        gates = self.task.results(VerifierResult)[-1:]
        why = " and ".join(reason for gate in gates for reason in risks(gate.receipt))
        if started.specialist:
            return joined(history, diff, prompt("reviewer/seat", why=why))
        share = prompt("reviewer/panel", why=why) if started.purpose == "panel" else ""
        return joined(history, diff, self._analysis(self.start_tree, dialogue), checks, share)

    def _analysis(self, start_tree: str, dialogue: Dialogue) -> str:
        """The new findings, if they come quickly and need nobody's consent."""
        try:
            confinement = admit_build(dialogue.looking.host.policy, lambda *_: "nobody there")
        except Denied:
            return ""
        order = RunAnalysis(
            confinement=confinement, start_tree=start_tree, unasked=True, worktree=self.worktree
        )
        pending = self.bus.send(self.builder(), order)
        deadline = time.monotonic() + ANALYSIS_SECONDS
        while pending.answer is None:
            if self.interrupted or (seconds := deadline - time.monotonic()) <= 0:
                self.bus.send(self.builder(), Cancel(command=pending.id))
                return ""
            self.bus.poll(seconds)
        if isinstance(pending.answer, Inquired) and pending.answer.output.signatures:
            findings = tagged("analysis", pending.answer.output.text)
            return joined(prompt("reviewer/analysis"), findings)
        return ""

    def result(self, finish: Arguments) -> ReviewerResult:
        return ReviewerResult(**finish.model_dump())
