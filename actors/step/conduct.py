"""How a model is getting on in one job: whether it goes in circles, or needs the deep tier."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from bus.messages.conversation import Block, ToolFinished

NUDGE_AT, STOP_AT = 3, 5  # Times in a row.
LONGEST_CYCLE = 4  # Replies; A-B-A-B is a cycle of two.
FAILED_EDITS = 2
FILES_TOUCHED = 3
ASKS_FOR_THOUGHT = re.compile(
    r"\bultrathink\b|\bthink (hard|deeply|carefully|about (it|this)\b|(it|this) through)"
    r"|(深入|仔细|认真|好好)地?(想|思考)|подумай",
    re.IGNORECASE,
)


@dataclass
class Conduct:
    # These three count since the runtime last reported something, and so within one attempt.
    rounds: list[int] = field(default_factory=list)
    failures: list[ToolFinished] = field(default_factory=list)  # Red builds and tests in a row.
    nudged: bool = False
    failed_edits: Counter[str] = field(default_factory=Counter)
    edited: set[str] = field(default_factory=set)
    doubts: bool = False
    _round: list[str] = field(default_factory=list)

    def start_over(self) -> None:
        self.rounds.clear()
        self.failures, self.nudged = [], False

    def note(self, call: Block, finished: ToolFinished, ends_round: bool) -> None:
        output, arguments = finished.output, call["input"]
        # A build's text has times and addresses in it, which differ even when nothing else does.
        result = output.text if output.signatures is None else output.signatures
        self._round.append(json.dumps([call["name"], arguments, result], sort_keys=True))
        if output.signatures:
            self.failures = [*self.failures[-STOP_AT:], finished]
        elif output.signatures is not None:  # A green build says nothing of a failing test.
            self.failures = [
                run for run in self.failures if run.name not in ("build", call["name"])
            ]
        if call["name"] in ("edit", "write") and output.is_error:
            self.failed_edits[str(arguments.get("path"))] += 1
        self.edited.update(output.seen if output.diff else ())
        self.doubts |= call["name"] == "ask_for" and arguments.get("need") == "deeper_model"
        if ends_round:
            digest = zlib.crc32("".join(self._round).encode())  # The same in every process.
            self.rounds = [*self.rounds, digest][-LONGEST_CYCLE * STOP_AT :]
            self._round.clear()
            self.nudged &= self.circles >= NUDGE_AT

    @property
    def same_calls(self) -> int:
        return max(_repeats(self.rounds, cycle) for cycle in range(1, LONGEST_CYCLE + 1))

    @property
    def same_failures(self) -> int:
        return _repeats([run.output.signatures for run in self.failures], 1)

    @property
    def circles(self) -> int:
        return max(self.same_calls, self.same_failures)

    @property
    def stalled(self) -> str:
        """What it keeps doing, once a nudge has not helped."""
        if not self.nudged or self.circles < STOP_AT:
            return ""
        if self.same_failures >= STOP_AT:
            return f"met the same failure {STOP_AT} times in a row"
        return f"made the same calls with the same results {STOP_AT} times in a row"

    def needs_depth(self, words: Sequence[str]) -> str:
        """Why the deep tier should take over. Nothing in here is ever taken back."""
        reasons = {
            "you asked for thought": any(map(ASKS_FOR_THOUGHT.search, words)),
            "it is in doubt": self.doubts,
            "its edits keep failing": max(self.failed_edits.values(), default=0) >= FAILED_EDITS,
            f"it has changed over {FILES_TOUCHED} files": len(self.edited) > FILES_TOUCHED,
        }
        return next((reason for reason, holds in reasons.items() if holds), "")


def _repeats(items: Sequence[object], cycle: int) -> int:
    """How often the last `cycle` items stand at the end."""
    count = 0
    while (end := len(items) - count * cycle) >= cycle and items[end - cycle : end] == items[
        -cycle:
    ]:
        count += 1
    return count
