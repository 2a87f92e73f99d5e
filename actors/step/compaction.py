"""Keeps a conversation within its window: has its past summarised, and trims as a last resort."""

import math
from collections.abc import Callable

from actors.bases.member import Member
from actors.context.assembly import Context, users_words
from actors.context.prompts import joined, prompt, tagged
from actors.step.recorder import Recorder
from bus.client import Pending
from bus.messages.base import Failure
from bus.messages.cluster import StartActor
from bus.messages.context import Compact, Summarised
from bus.messages.conversation import Condensed, Notice
from tools.host import Interrupted

# Shares of the window.
BEGIN_AT = 0.7
WAIT_AT = 0.9
MOST_TOKENS = 200_000  # Beyond this a model reads worse, and each step costs too much.
# Shares of the size at which compaction begins.
TAIL = 0.15  # The latest turns, which stay as they are.
USERS_WORDS = 0.2
PAUSE = 0.08  # The growth between two tries, so that none fires at every step.
USELESS_TRIES = 2


class Compaction:
    def __init__(self, actor: Member, recorder: Recorder, context: Callable[[], Context]) -> None:
        self._actor, self._context, self._reopen = actor, context, recorder.reopen
        self._conversation, self._transcript = recorder.conversation, recorder.transcript
        self._room = self._transcript.room
        self._pending: Pending | None = None
        self._not_before = 0.0
        self._useless = 0
        self._failures = 0  # In the id, or a second try would be given the first one's answer.
        self._true_windows: dict[int, float] = {}  # What overflows show, by the stated window.
        self._overflow: tuple[int, int] | None = None  # The replies until then, and their window.

    @property
    def _window(self) -> float:
        return self._true_windows.get(self._room.window, self._room.window or math.inf)

    @property
    def _limit(self) -> float:
        return min(BEGIN_AT * self._window, MOST_TOKENS)

    @property
    def is_due(self) -> bool:
        return self._room.tokens >= self._limit

    @property
    def is_under_way(self) -> bool:
        return self._pending is not None

    def before_asking(self, job: str) -> None:
        """Waits only if the conversation has outrun its summary."""
        self._settle_overflow()
        self.take_summary()
        if self._pending is None and self._room.tokens >= max(self._limit, self._not_before):
            if self._useless >= USELESS_TRIES:
                self._trim()
            else:
                self.begin(job, self._room.tail(TAIL * self._limit))
        if self._pending and self._room.tokens >= WAIT_AT * self._window:
            if not self._await_summary() or self._room.tokens < WAIT_AT * self._window:
                return
            # What came meanwhile, or the tail, is too much by itself.
            if self.begin(job, self._room.tail(0)):
                self._await_summary()
            if self._room.tokens >= WAIT_AT * self._window:
                self._trim()

    def after_overflow(self, job: str) -> bool:
        """False if nothing more can be done."""
        room, transcript = self._room, self._transcript
        self._true_windows[room.window] = min(self._window, room.tokens)
        self._overflow = transcript.turns, room.window
        if (self._pending or self.begin(job, room.tail(0))) and self._await_summary():
            return True
        if self._trim():
            return True
        return (
            bool(transcript.reply)
            and self.begin(job, transcript.position)
            and self._await_summary()
        )

    def begin(self, job: str, cut: int) -> bool:
        """False if there is nothing new before `cut`."""
        epoch = self._transcript.epoch
        if self._pending is None and epoch and cut > max(epoch.cut, self._transcript.first_reply):
            order = Compact(
                conversation=self._conversation,
                job=job,
                branch=self._transcript.branch,
                since=epoch.cut,
                cut=cut,
                earlier=epoch.condensed.summary if epoch.condensed else "",
                characters=int(self._limit / self._room.tokens_per_character),
            )
            self._actor.bus.send("supervisor", StartActor(name="compactor", role="compactor"))
            id = f"{self._conversation}@{self._transcript.position}:summary-{order.since}-{cut}"
            id += f"-{self._failures}" if self._failures else ""
            self._pending = self._actor.bus.send("compactor", order, id)
        return self._pending is not None

    def take_summary(self) -> bool:
        """Only between tool rounds. True if a summary has taken effect."""
        transcript = self._transcript
        summary, transcript.summary = transcript.summary, None  # One from before a restart.
        if self._pending and (answer := self._pending.answer):
            self._pending = None
            if isinstance(answer, Failure):
                text = f"{self._conversation} stays whole, as its summary failed. {answer.reason}"
                self._actor.commit(Notice(text=text))
                self._failures += 1
                self._rest()
            elif isinstance(answer, Summarised):
                summary = answer
        epoch = transcript.epoch
        if not (
            summary and epoch and (summary.branch, summary.since) == (transcript.branch, epoch.cut)
        ):
            return False
        self._reopen(condensed=self._condensed(summary))
        self._useless = self._useless + 1 if self._room.tokens >= self._limit else 0
        self._rest()
        return True

    def _settle_overflow(self) -> None:
        """If the next reply states another window, it was not the earlier model that overflowed."""
        if self._overflow and self._transcript.turns > self._overflow[0]:
            if (earlier := self._overflow[1]) != self._room.window:
                size = self._true_windows.pop(earlier)
                self._true_windows[self._room.window] = min(self._window, size)
            self._overflow = None

    def _await_summary(self) -> bool:
        while self._pending and self._pending.answer is None:
            if self._actor.interrupted:
                raise Interrupted
            self._actor.bus.poll()
        return self.take_summary()

    def _condensed(self, summary: Summarised) -> Condensed:
        pinned = self._transcript.pinned
        said = [text for at, text in pinned.items() if at < summary.cut]
        # A worker's task, and the request that Main is at, are never shortened.
        whole = 0 if self._actor.task_id else max(0, len(pinned) - 1)
        budget = int(USERS_WORDS * self._limit / self._room.tokens_per_character)
        latest = (
            said[whole:] if self._actor.task_id else [tagged("user_said", t) for t in said[whole:]]
        )
        words = joined(users_words(said[:whole], budget, "history:"), *latest)
        context = self._context()
        preface = joined(context.text, prompt("step/condensed", words=words, summary=summary.text))
        sizes = context.told.sizes | {"summary": len(preface) - len(context.text)}
        told = context.told.model_copy(update={"sizes": sizes})
        return Condensed(cut=summary.cut, summary=summary.text, preface=preface, told=told)

    def _trim(self) -> bool:
        epoch, position = self._transcript.epoch, self._transcript.position
        before = self._room.tokens
        if epoch and epoch.trimmed_to < position and self._transcript.reply:
            self._reopen(trimmed_to=position)
        if self._room.tokens < self._limit:
            self._useless = 0
        self._rest()
        return self._room.tokens < before

    def _rest(self) -> None:
        self._not_before = self._room.tokens + PAUSE * self._limit
