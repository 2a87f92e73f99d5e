"""The compactor summarises the past of any role's conversation, while that goes on."""

import threading
from pathlib import Path

from actors.compactor.rules import compaction_rules
from actors.context.history import HISTORY_TYPES, as_text, clipped, on_this_branch
from actors.context.prompts import joined, prompt, tagged
from actors.runtime.actor import Actor, Errand
from actors.step.side_call import side_call
from bus.client import Refused
from bus.line import Line
from bus.messages.base import Envelope, Failure, Message
from bus.messages.cluster import Launch
from bus.messages.context import Compact, Remember, Remembered, Summarised
from bus.messages.conversation import Turn
from bus.messages.store import Fetch
from persistence.errors import ConfigError
from persistence.layout import Project

PIECE_CHARACTERS = 4000  # Of one message or result. A summary could not hold more of it anyway.
DECISION_CHARACTERS = 2000
MOST_WORDS = 2000
CHARACTERS_PER_WORD = 70  # Of the window, so that a summary takes about a tenth.


class Compactor(Actor):
    def __init__(self, launch: Launch, line: Line) -> None:
        super().__init__(launch, line)
        self._turns: dict[str, threading.Lock] = {}  # By conversation.

    def handle(self, command: Envelope) -> Message | None:
        if not isinstance(order := command.message, Compact):
            return super().handle(command)
        turn = self._turns.setdefault(order.conversation, threading.Lock())

        def compact(_: Errand) -> Message:
            # A restarted owner does not know what it had ordered, and gets that all the same.
            with turn:
                return self._stored(order) or self._compact(order, command.id)

        return self.offload(command, compact)

    def _stored(self, order: Compact) -> Summarised | None:
        query = Fetch(conversation=order.conversation, types=[Summarised.type], since=order.since)
        for found in (entry.message for entry in self.bus.fetch(query)):
            assert isinstance(found, Summarised)
            if (found.branch, found.since) == (order.branch, order.since):
                return found
        return None

    def _compact(self, order: Compact, id: str) -> Message:
        query = Fetch(conversation=order.conversation, types=HISTORY_TYPES, since=order.since)
        steps = on_this_branch(entry.message for entry in self.bus.fetch(query))
        turns = (step for step in steps if isinstance(step, Turn) and step.position < order.cut)
        pieces = [clipped(piece, PIECE_CHARACTERS) for piece in as_text(turns)]
        try:
            rules = compaction_rules(Project(Path(self.launch.root)))
        except ConfigError as error:
            return Failure(kind="config", reason=str(error))
        words = min(MOST_WORDS, max(150, order.characters // CHARACTERS_PER_WORD))
        system = prompt("compactor/system", rules=rules, words=words)
        text = self._summarise(order, system, order.earlier, pieces, id)
        place = order.model_dump(include={"conversation", "branch", "since", "cut"})
        self.bus.record(summary := Summarised(**place, text=text), id=f"{id}/done")
        return summary

    def _summarise(
        self, order: Compact, system: str, earlier: str, pieces: list[str], id: str
    ) -> str:
        """What is too long for the model goes in two halves, the second on the first's summary."""
        if len(pieces) < 2 or sum(map(len, pieces)) <= order.characters:
            try:
                return self._ask(order, system, earlier, pieces, id)
            except Refused as refused:
                if refused.failure.kind != "overflow" or len(pieces) < 2:
                    raise
        half = len(pieces) // 2
        earlier = self._summarise(order, system, earlier, pieces[:half], f"{id}a")
        return self._summarise(order, system, earlier, pieces[half:], f"{id}b")

    def _ask(self, order: Compact, system: str, earlier: str, pieces: list[str], id: str) -> str:
        layers = self.bus.call("store", Remember(role="compactor"), Remembered).layers
        text = joined(
            tagged("decisions", layers.get("decisions", "")[:DECISION_CHARACTERS]),
            tagged("earlier_summary", earlier),
            tagged("conversation", "\n".join(pieces)),
            "Write the summary now.",
        )
        reply = side_call(self.bus, id, "compactor", order.job, system, text)
        if reply.truncated or not reply.text.strip():
            reason = "The summary was cut off, or empty. Try another model for the compactor."
            raise Refused(Failure(kind="model", reason=reason))
        return reply.text.strip()
