"""A command's output as an asciicast, version 2."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from persistence.artifacts import Artifacts
from persistence.layout import Session
from ui.export import transcript
from ui.inert import inert, one_line
from ui.items import Call

COMMAND_TOOLS = ("shell", "build", "test", "analyze")
TIMING = "Only its start and end were timed, so all output comes at the end."
WIDTH, HEIGHT = 100, 30  # Commands run with no terminal, so they had no size.
IDLE_SECONDS = 2  # Players shorten the wait to this; the file keeps the real time.


@dataclass(frozen=True)
class Ran:
    call: Call
    started: float
    seconds: float

    @property
    def line(self) -> str:
        call = self.call
        return call.subject if call.name == "shell" else f"{call.name} {call.subject}".strip()


def commands_of(session: Session) -> list[Ran]:
    """In the order of their ends, so that a number stays good while the session goes on."""
    starts, found = dict[Call, float](), []
    for time, item in transcript(session):
        if not (isinstance(item, Call) and item.name in COMMAND_TOOLS):
            continue
        if item.output is None:
            starts.setdefault(item, time)
        elif started := starts.pop(item, None):
            found.append(Ran(item, started, max(0.0, time - started)))
    return found


def as_asciicast(session: Session, ran: Ran) -> Iterator[str]:
    output = ran.call.output
    assert output
    whole = output.artifact and Artifacts(session.artifacts).open(output.artifact.hash)
    text = whole.decode(errors="replace") if whole else output.text
    if whole and output.exit_code:
        text = f"{text.rstrip()}\n[exit code {output.exit_code}]"
    seconds = round(ran.seconds, 6)
    header = {"version": 2, "width": WIDTH, "height": HEIGHT, "timestamp": int(ran.started)}
    about = {"command": inert(ran.line), "title": f"{one_line(ran.line)} ({TIMING})"}
    yield json.dumps(header | about | {"duration": seconds, "idle_time_limit": IDLE_SECONDS})
    for time, shown in ((0.0, f"$ {ran.line}"), (seconds, text.rstrip("\n"))):
        yield json.dumps([time, "o", inert(f"{shown}\n").replace("\n", "\r\n")])
