"""What a job leaves behind, and what must hold of that however it was disturbed."""

import json
import re
from collections import Counter
from dataclasses import dataclass

from tests.support.standin.model_server import Reply

# A kill adds none of these and takes none away.
MILESTONES = (
    "user_spoke", "job_started", "task_created", "attempt_started", "attempt_finished",
    "task_finished", "job_finished",
)  # fmt: skip
# These report something that may really happen twice in the same way.
REPEATABLE = ("model_retried", "build_finished", "tests_finished", "node_joined", "agent_exited")


@dataclass
class Ending:
    result: dict
    events: list  # Each body, with its `seq` and `type`.
    files: dict

    def of(self, kind):
        return [event for event in self.events if event["type"] == kind]

    @property
    def comparable(self):
        return {
            "outcome": (self.result["outcome"], self.result["problem"], self.result["exit"]),
            "changed": self.result["changed"],
            "files": self.files,
            "milestones": {kind: len(self.of(kind)) for kind in MILESTONES},
        }


def ending_of(rig, result):
    rows = rig.query("SELECT seq, type, body FROM events ORDER BY seq")
    events = [json.loads(body) | {"seq": seq, "type": kind} for seq, kind, body in rows]
    return Ending(result, events, files_in(rig.root))


def files_in(root):
    paths = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    return {str(p): (root / p).read_text() for p in paths if p.parts[0] not in (".git", ".air")}


def differences(ending, undisturbed):
    for name, expected in undisturbed.comparable.items():
        if (found := ending.comparable[name]) != expected:
            yield f"{name}: {found}, not {expected}"


def journal_faults(ending):
    if [event["seq"] for event in ending.events] != list(range(1, len(ending.events) + 1)):
        yield "the journal has a gap"
    single = (event | {"seq": 0} for event in ending.events if event["type"] not in REPEATABLE)
    for event, times in Counter(map(json.dumps, single)).items():
        if times > 1:
            yield f"doubled: {event[:200]}"
    blocks = (block for reply in ending.of("model_replied") for block in reply["content"])
    calls = Counter(block["id"] for block in blocks if block["type"] == "tool_use")
    if calls != Counter(result["call"] for result in ending.of("tool_finished")):
        yield "not every call has one result"


def purchase_faults(ending, log, may_lose_replies):
    """Only the gateway's death may cost a reply, and only one that it had not stored."""
    stored = set(re.findall(r"Step \d+, reply \d+\.", json.dumps(ending.of("model_replied"))))
    answered = set()
    for exchange in (exchange for exchange in log if isinstance(exchange.answer, Reply)):
        request, text = exchange.request, exchange.answer.text
        if (question := (request.role, request.task, *request.parts)) in answered:
            yield f"a stored reply of the {request.role} was bought again"
        if text in stored:
            answered.add(question)
        elif not may_lose_replies and request.role != "compactor":  # The job may end before it.
            yield f"a reply of the {request.role} was bought and lost"
    if any(n > 1 for n in Counter(s["since"] for s in ending.of("summarised")).values()):
        yield "one stretch of a conversation was summarised twice"
