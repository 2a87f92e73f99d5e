"""Keeps a conversation's steps in the journal and its transcript alike."""

from collections.abc import Iterator

from actors.bases.member import Member
from actors.step.bookmark import Bookmark
from actors.step.transcript import Transcript
from bus.client import Refused
from bus.messages.base import Event, Message
from bus.messages.conversation import Ask, ModelReplied, Step
from bus.messages.store import Fetch, Record, Recorded


class Recorder:
    def __init__(self, actor: Member, conversation: str, bookmark: Bookmark | None) -> None:
        self._actor, self.conversation = actor, conversation
        self.transcript = self._from_bookmark(bookmark) or _fold(Transcript(), self._steps())
        self.held: list[Step] = []  # In neither yet. They go with the next commit.
        self._deferred: list[Event] = []  # In the transcript, but not yet in the journal.

    def commit(self, *events: Event, defer: bool = False) -> None:
        """What is deferred leaves with the next commit or request, which saves a round trip."""
        # An edit that was cut short before its write is made again, with the same intent.
        new = (event for event in events if event not in self.transcript.intents.values())
        batch, self.held = [*self.held, *new], []
        self._deferred += batch
        if not defer:
            self.flush()
        for event in batch:
            if isinstance(event, Step):
                self.transcript.apply(event)

    def flush(self) -> None:
        batch, self._deferred = self._deferred, []
        if batch:
            self._actor.commit(*batch)

    def reopen(self, **changes: object) -> None:
        """Open the next epoch, which differs from this one in those fields."""
        old = self.transcript.epoch
        assert old, "equip comes first"
        new = old.model_copy(update={"epoch": old.epoch + 1, "rewound_to": None, **changes})
        self.commit(new.model_copy(update={"shrunk": self.transcript.room.shrinking(old, new)}))

    def request(self, ask: Ask, id: str) -> ModelReplied:
        """The gateway records the reply. What is deferred travels beside the request."""
        batch, self._deferred = self._deferred, []
        if batch:
            recording = self._actor.bus.send("store", Record(events=[*batch]))
            try:
                return self._actor.request("gateway", ask, ModelReplied, id)
            except Refused as refused:
                if refused.failure.kind != "conflict":  # Or else it has overtaken the record.
                    raise
            finally:
                self._actor.bus.await_answer(recording, Recorded)
        return self._actor.request("gateway", ask, ModelReplied, id)

    def catch_up(self) -> None:
        """With a reply that the gateway has recorded and not handed over."""
        steps = self._steps(since=self.transcript.position)
        _fold(self.transcript, (step for step in steps if isinstance(step, ModelReplied)))

    def _from_bookmark(self, bookmark: Bookmark | None) -> Transcript | None:
        """None if the journal lacks its reply, as it may after a power cut."""
        if not (bookmark and (marked := bookmark.load()) and marked.reply):
            return None
        steps = self._steps(since=marked.reply.position)
        return _fold(marked, steps) if marked.reply in steps else None  # `in` reads up to it.

    def _steps(self, since: int = 0) -> Iterator[Message]:
        query = Fetch(conversation=self.conversation, since=since)
        return (entry.message for entry in self._actor.bus.fetch(query))


def _fold(transcript: Transcript, steps: Iterator[Message]) -> Transcript:
    for step in steps:
        transcript.apply(step)
    return transcript
