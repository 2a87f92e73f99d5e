"""Makes a session long, by writing to its journal what many more steps would have."""

import re
import time

from bus.messages.base import Envelope
from bus.messages.conversation import (
    Condensed,
    EpochOpened,
    ModelReplied,
    Told,
    ToolFinished,
    ToolOutput,
    ToolStarted,
    Turn,
    Usage,
)
from bus.messages.store import Fetch, Record
from persistence.layout import Project
from persistence.session.journal import Journal
from ui.journal import stored

STEPS_PER_SUMMARY = 200


def lengthen(rig, steps):
    """Three events a step, in Main's conversation. No cluster may be running."""
    past = _read(rig, Fetch(conversation="main"))
    epoch = [step for step in past if isinstance(step, EpochOpened)][-1]
    position = max(step.position for step in past if isinstance(step, Turn)) + 1
    events = []
    for number in range(steps):
        at = position + 2 * number
        if number % STEPS_PER_SUMMARY == 0 or number == steps - 1:
            text = f"It has read {number} times. " * 100
            told = Told(rules={}, sizes={})
            condensed = Condensed(cut=at, preface=text, summary=text, told=told)
            epoch = epoch.model_copy(update={"epoch": epoch.epoch + 1, "condensed": condensed})
            events.append(epoch)
        events += _step(at, f"src/file{number % 300}.cpp")
    append(rig, events)


def repeat_job(rig, times):
    """The session's only job, with its task and its workers, again and again."""
    past = _read(rig, Fetch())
    in_main = [step for step in past if getattr(step, "conversation", "") == "main"]
    length = sum(isinstance(step, Turn) for step in in_main)
    past.remove(in_main[0])  # Its epoch.
    events = []
    for number in range(2, times + 2):
        for event in past:
            text = re.sub(r"\b([jt])1\b", rf"\g<1>{number}", event.model_dump_json())
            text = re.sub(r"\b(call_|rs_|fc_|msg_|ui-)(?=[0-9a-f]{6})", rf"\g<1>{number}", text)
            copy = event.model_validate_json(text)
            if isinstance(copy, Turn) and copy.conversation == "main":
                copy = copy.model_copy(update={"position": copy.position + length * (number - 1)})
            events.append(copy)
    append(rig, events)


def _read(rig, query):
    with stored(Project(rig.root).sessions()[0]) as journal:
        return [entry.message for entry in journal.read(query)]


def append(rig, events):
    journal = Journal(Project(rig.root).sessions()[0].database, writable=True)
    command = Envelope(id="long", sender="main", time=time.time(), message=Record(events=[]))
    journal.append(command, events)
    journal.db.close()


def _step(at, path):
    call = {"type": "tool_use", "id": f"call_{at}", "name": "read", "input": {"path": path}}
    output = ToolOutput(text="int value(void);\n" * 20, seen={path: f"{at:040}"})
    origin = {"job": "j1", "role": "main", "model": "scripted", "usage": Usage(requests=1)}
    about = {"conversation": "main", "call": call["id"], "name": "read"}
    return [
        ModelReplied(conversation="main", position=at, content=[call], **origin),
        ToolStarted(**about, subject=path),
        ToolFinished(**about, position=at + 1, output=output),
    ]
