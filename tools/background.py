"""The commands that one conversation has running in the background."""

from dataclasses import dataclass

from toolchain.capture import Capture
from tools.output import exit_notes, readable
from tools.runner import Launched

SCHEME = "shell:"
RUNNING = 4  # At once.
REMEMBERED = 12  # With those that have ended, whose output can still be read.
OUTPUT_BYTES = 2**20  # Of each: its start and its end.
TAIL_CHARACTERS = 1500


@dataclass
class Chore:
    launched: Launched
    capture: Capture
    timeout: float | None

    @property
    def running(self) -> bool:
        return self.launched.exit is None

    @property
    def state(self) -> str:
        if (end := self.launched.exit) is None:
            return "[still running]"
        if self.launched.stopped:
            return "[stopped]"
        return " ".join(exit_notes(end, self.timeout)) or "[exit code 0]"

    def text(self) -> str:
        state, running, raw = self.state, self.running, self.capture.content()
        # Whole lines only, since half a secret cannot be told from other text.
        end = max(map(raw.rfind, (b"\n", b"\r"))) + 1 if running else len(raw)
        unfinished = "[a line is unfinished] " * (end < len(raw))
        return f"{readable(raw[:end]).rstrip()}\n{unfinished}{state}".lstrip("\n")

    def tail(self) -> str:
        text = self.text()
        return text if len(text) <= TAIL_CHARACTERS else f"…{text[-TAIL_CHARACTERS:]}"


class Background:
    def __init__(self) -> None:
        self.chores: dict[str, Chore] = {}  # By address.
        self.count = 0  # Of all that the conversation has started, so that no address is reused.

    @property
    def running(self) -> list[str]:
        return [address for address, chore in self.chores.items() if chore.running]

    def add(self, chore: Chore) -> str:
        if len(self.chores) >= REMEMBERED:
            del self.chores[next(a for a, old in self.chores.items() if not old.running)]
        self.count += 1
        self.chores[address := f"{SCHEME}{self.count}"] = chore
        return address
