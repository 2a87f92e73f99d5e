"""The verifier runs the gate."""

from actors.step.consulter import Consulter
from actors.verifier.gate import Answer, Gate
from actors.worker import Worker
from bus.messages.base import Command
from bus.messages.builder import CompareTrees, Comparison, Confined
from bus.messages.evidence import Receipt
from bus.messages.task import VerifierResult
from persistence.layout import Project
from persistence.snapshots import Snapshots
from tools.guard.commands import admit_build
from tools.guard.verdicts import Denied

NOT_PERMITTED = "The gate had no permission to build and test. Run `air test` to check the change."


class Verifier(Worker):
    """loading -> verifying"""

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
        self.finish(
            VerifierResult(
                status="verified" if green else "rejected", summary=summary, receipt=receipt
            )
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
