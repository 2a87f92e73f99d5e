"""The verifier runs the gate. On a green one, a model then judges a goal's criteria."""

from typing import Literal

from actors.bases.model_worker import ModelWorker
from actors.context.prompts import joined, prompt, tagged
from actors.context.results import describe_receipt
from actors.step.consulter import Consulter
from actors.step.dialogue import Dialogue
from actors.verifier.gate import Gate
from bus.client import Answer
from bus.messages.base import Command
from bus.messages.builder import CompareTrees, Comparison, Confined
from bus.messages.evidence import Receipt
from bus.messages.task import Judged, VerifierResult
from persistence.history.snapshots import Snapshots
from persistence.layout import Project
from tools.build import Build, Test
from tools.catalog import READING
from tools.guard.commands import admit_build
from tools.guard.verdicts import Denied
from tools.tool import Arguments, ToolError

NOT_PERMITTED = "The gate had no permission to build and test. Run `air test` to check the change."


class Finish(Arguments):
    """Give your verdict, with a summary of a sentence or two."""

    name = "finish"
    status: Literal["verified", "rejected"]
    summary: str
    criteria: list[Judged] = []


class Verifier(ModelWorker):
    """loading -> verifying -> judging"""

    tools = (*READING, Build, Test, Finish)

    def attempt(self) -> None:
        self.state = "verifying"
        receipt = self._check()
        if landed := self.land():  # Home knows the tree without what the build wrote into it.
            node = self.launch.node
            scope = receipt.scope.replace("this machine", f"node {node}")
            tree = receipt.start_tree if landed.conflicts else landed.tree
            receipt = receipt.model_copy(update={"tree": tree, "node": node, "scope": scope})
        summary = " ".join(receipt.reasons) or "It builds, and its tests pass."
        green = receipt.verdict == "verified"
        if green and self.task.created.kind == "verify":
            self._receipt = receipt
            super().attempt()
            return
        self.finish(
            VerifierResult(
                status="verified" if green else "rejected", summary=summary, receipt=receipt
            )
        )

    def state_for(self, tool: str | None) -> str:
        return "judging"

    def briefing(self, dialogue: Dialogue) -> str:
        criteria = "\n".join(f"- {each}" for each in self.task.created.acceptance)
        return joined(tagged("criteria", criteria), self.diff_so_far(dialogue))

    def before_asking(self, dialogue: Dialogue) -> None:
        """After a restart the gate has run again, maybe on another tree."""
        reported = dialogue.transcript.reported
        if self._receipt.tree not in reported:
            moved = prompt("verifier/moved") if dialogue.transcript.turns else ""
            dialogue.say(joined(moved, describe_receipt(self._receipt)), self._receipt.tree)

    def result(self, finish: Arguments) -> VerifierResult:
        assert isinstance(finish, Finish)
        if self._receipt.tree not in self.dialogue.transcript.reported:
            raise ToolError(prompt("verifier/moved"))
        return VerifierResult(
            status=finish.status if all(each.met for each in finish.criteria) else "rejected",
            summary=finish.summary,
            receipt=self._receipt,
            criteria=finish.criteria,
        )

    def _check(self) -> Receipt:
        start = self.start_tree
        consulter = Consulter(self, f"{self.task.created.job}-gate")  # One question for each job.
        try:
            self._confinement = admit_build(consulter.policy, consulter.confirm)
        except Denied:
            return self._unchecked()
        gate = Gate(self._ask_builder, start, self.ledger.tested.get(start, []))
        created = self.task.created
        return gate.check_part(created.tests) if created.plan else gate.check()

    def _unchecked(self) -> Receipt:
        tree = Snapshots(Project(self.root), lambda: self.bus.poll(0)).take()
        comparison = self._ask_builder(CompareTrees(before=self.start_tree, after=tree), Comparison)
        return Receipt(
            verdict="unverified",
            reasons=[NOT_PERMITTED],
            tree=tree,
            start_tree=self.start_tree,
            changed=[change.path for change in comparison.changes],
            scope="nothing",
            not_checked=["everything"],
        )

    def _ask_builder(self, command: Command, kind: type[Answer]) -> Answer:
        if isinstance(command, Confined):
            command = command.model_copy(update={"confinement": self._confinement})
        return self.ask_builder(command, kind)
