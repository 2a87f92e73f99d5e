"""The verifier runs the gate."""

from actors.verifier.gate import Answer, Gate
from actors.worker import Worker
from bus.messages.base import Command
from bus.messages.job import VerifierResult


class Verifier(Worker):
    """loading -> verifying"""

    def attempt(self) -> None:
        self.state = "verifying"
        start = self.start_tree
        receipt = Gate(self._ask_builder, start, self.ledger.tested.get(start, [])).check()
        summary = " ".join(receipt.reasons) or "It builds, and its tests pass."
        green = receipt.verdict == "verified"
        self.finish(
            VerifierResult(
                status="verified" if green else "rejected", summary=summary, receipt=receipt
            )
        )

    def _ask_builder(self, command: Command, kind: type[Answer]) -> Answer:
        return self.request(self.builder(), command, kind)
