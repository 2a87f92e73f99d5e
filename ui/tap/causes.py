"""The chain of causes of one message.

The journal holds events, but an event's cause is often a command. Its id says where it came from:

    CONVERSATION@EPOCH.POSITION    an `ask`, sent after the message before that position
    CONVERSATION@POSITION:build    a build or test run, sent by the tool call at that position
    CLIENT-NUMBER                  any other; the client is known if it has recorded an event
"""

import re
from collections.abc import Iterator

from bus.client import actor_of
from bus.messages.base import Envelope, Message
from bus.messages.builder import BuildFinished, RunBuild, RunTests, TestOtherTree, TestsFinished
from bus.messages.conversation import Ask
from bus.messages.job import Submit, UserSpoke
from bus.messages.store import Fetch, event_id
from persistence.errors import ConfigError
from persistence.layout import Session
from persistence.session.journal import Journal
from ui.journal import stored
from ui.tap.row import Row

EVENT = re.compile(r"e?([0-9]{1,18})")
ASK = re.compile(r"(.+)@[0-9]+\.([0-9]{1,18})")
BUILD = re.compile(r"(.+)@([0-9]{1,18}):build")
NUMBERED = re.compile(r"([0-9a-f]{12})-[0-9]+")
BY_CLIENT = "command > :client || '-' AND command < :client || '.'"  # A range uses the index.

Link = int | Row  # An event is only its `seq` until it is shown, so a long chain stays small.


def why(session: Session, id: str) -> Iterator[Row]:
    """Oldest first, and ending with the message itself."""
    with stored(session) as journal:
        chain = _Causes(journal).chain(id)
        if not chain:
            raise ConfigError(
                f"The journal of session {session.id} knows no message {id!r}. Give a seq from 1 "
                f"to {journal.head}, or an id that `air tap --from-start --full` shows."
            )
        for link in reversed(chain):
            yield Row.of(_event(journal, link)) if isinstance(link, int) else link


def issuer(session: Session, command: str) -> str:
    """Who sent a numbered command; empty if the journal cannot tell."""
    if not (numbered := NUMBERED.fullmatch(command)):
        return ""
    with stored(session) as journal:
        return _Causes(journal).name_of(numbered[1])


def _event(journal: Journal, seq: int) -> Envelope:
    return next(journal.read(Fetch(after=seq - 1)))


def _command_behind(event: Message | None) -> str:
    match event:
        case UserSpoke():
            return Submit.type
        case BuildFinished():
            return RunBuild.type
        case TestsFinished():
            return TestOtherTree.type if event.in_copy else RunTests.type
    return "unknown"


class _Causes:
    """Every step leads to a lower `seq`, so a chain ends; 0 stands for no event."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def chain(self, id: str) -> list[Link]:
        """Newest first; empty for an id that the journal knows nothing of."""
        links: list[Link] = []
        seq = self._event_called(id, self._journal.head + 1)
        if not seq and id:
            effect = self._value("SELECT min(seq) FROM events WHERE cause = :id", id=id)
            command, seq = self._bridge(id, _event(self._journal, effect) if effect else None)
            if not effect and (not seq or NUMBERED.fullmatch(id)):  # Nothing says when it was sent.
                return []
            links.append(command)
        while seq:
            entry = _event(self._journal, seq)
            links.append(seq)
            seq = self._event_called(entry.cause, seq) or self._reply_to(entry.cause, seq)
            if entry.cause and not seq:
                command, seq = self._bridge(entry.cause, entry)
                links.append(command)
        return links

    def name_of(self, client: str) -> str:
        # An actor may record under the id of the command that it serves, or ID/SUFFIX.
        own = "command != cause AND command NOT LIKE '%/%'"
        sql = f"SELECT sender FROM events WHERE {BY_CLIENT} AND {own} LIMIT 1"
        return actor_of(self._journal.db.execute(sql, {"client": client}).get or "")

    def _event_called(self, id: str, before: int) -> int:
        """The event itself, or the last one that the command of this id recorded."""
        if event := EVENT.fullmatch(id):
            return int(event[1]) if int(event[1]) < before else 0
        return self._last("command = :id", before, id=id)

    def _reply_to(self, id: str, before: int) -> int:
        """An asker goes on naming its `ask` as the cause once the reply has come."""
        ask = ASK.fullmatch(id)
        seq = self._message_at(ask[1], int(ask[2])) if ask else 0
        return seq if seq < before else 0

    def _bridge(self, id: str, effect: Envelope | None) -> tuple[Row, int]:
        """The command of this id, and the event that led to it."""
        before = effect.seq if effect else self._journal.head + 1
        kind, sender, seq = _command_behind(effect.message if effect else None), "", 0
        to = actor_of(effect.sender) if effect else "builder"
        if ask := ASK.fullmatch(id):
            kind, to, seq = Ask.type, "gateway", self._message_at(ask[1], int(ask[2]) - 1)
        elif build := BUILD.fullmatch(id):
            end = min(before, self._message_at(build[1], int(build[2])) or before)
            seq = self._last("conversation = :name AND type = 'tool_started'", end, name=build[1])
        elif (numbered := NUMBERED.fullmatch(id)) and (sender := self.name_of(numbered[1])):
            seq = self._last_step_of(numbered[1], sender, before)
        seq = seq if seq < before else 0
        if not sender:
            sender = _event(self._journal, seq).sender if seq else "ui" * (kind == Submit.type)
        return Row(f"command.{kind}", id, event_id(seq) if seq else "", sender, to), seq

    def _last_step_of(self, client: str, name: str, before: int) -> int:
        """In its conversation; for a worker that has none, the start of its attempt."""
        talks = f"conversation IN (SELECT conversation FROM events WHERE {BY_CLIENT})"
        starts = "conversation IS NULL AND type = 'attempt_started' AND body ->> 'attempt' = :name"
        return self._last(talks, before, client=client) or self._last(starts, before, name=name)

    def _message_at(self, conversation: str, position: int) -> int:
        sql = "SELECT seq FROM messages WHERE conversation = :name AND position = :position"
        return self._value(sql, name=conversation, position=position)

    def _last(self, condition: str, before: int, **values: str) -> int:
        sql = f"SELECT seq FROM events WHERE {condition} AND seq < :end ORDER BY seq DESC LIMIT 1"
        return self._value(sql, end=before, **values)

    def _value(self, sql: str, **values: str | int) -> int:
        return int(self._journal.db.execute(sql, values).get or 0)
