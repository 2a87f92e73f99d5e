"""Where a conversation stands, folded from its steps. The messages themselves stay in the store."""

from collections import Counter
from dataclasses import dataclass, field
from posixpath import dirname

from actors.step.conduct import Conduct
from actors.step.room import Room
from bus.messages.base import AnyMessage, Failure, Message
from bus.messages.context import Summarised
from bus.messages.conversation import (
    Block,
    Condensed,
    EditIntended,
    EpochOpened,
    HookRan,
    MessageAdded,
    ModelRefused,
    ModelReplied,
    ToolFinished,
    ToolStarted,
    Turn,
)

NUDGE = "nudge"  # The source of a warning that the model goes in circles.


@dataclass
class Transcript:
    epoch: EpochOpened | None = None
    position: int = 0  # That of the next message.
    reply: ModelReplied | None = None  # The latest.
    news: list[AnyMessage] = field(default_factory=list)  # Epochs and turns since that reply.
    refusal: Failure | None = None  # Of the next reply. It holds until another message comes.
    unanswered: list[Block] = field(default_factory=list)  # Its calls that have no result yet.
    started: set[str] = field(default_factory=set)
    intents: dict[str, EditIntended] = field(default_factory=dict)
    seen: dict[str, str] = field(default_factory=dict)
    reported: set[str] = field(default_factory=set)  # Every `MessageAdded.source`.
    sources: dict[int, str] = field(default_factory=dict)  # By position, less what is rewound.
    turns: int = 0
    turns_by_job: Counter[str] = field(default_factory=Counter)
    tokens: int = 0
    idle_replies: int = 0  # In a row that called no tool, since the runtime last reported.
    conduct: Conduct = field(default_factory=Conduct)
    room: Room = field(default_factory=Room)
    branch: int = 0  # How often it has been rewound.
    first_reply: int = 0  # Its position. Before it there is nothing to summarise.
    pinned: dict[int, str] = field(default_factory=dict)  # By position.
    rules: dict[int, dict[str, str]] = field(default_factory=dict)  # `Told.rules`, by position.
    condensations: list[Condensed] = field(default_factory=list)  # A rewind may go back to one.
    summary: Summarised | None = None  # One that has not taken effect.
    touched: dict[str, int] = field(default_factory=dict)  # Each file, with when it was last seen.
    folders: set[str] = field(default_factory=set)  # Of those files, with all above them.
    background: dict[str, str] = field(default_factory=dict)  # Each `ToolOutput.background`.
    hooks: dict[str, bool] = field(default_factory=dict)  # Each `HookRan` that may still matter.

    @property
    def awaits_reply(self) -> bool:
        return not self.unanswered and any(isinstance(step, Turn) for step in self.news)

    @property
    def cut(self) -> int:
        """The turns before this position have been summarised."""
        return self.epoch.cut if self.epoch else 0

    @property
    def known_rules(self) -> dict[str, str]:
        return self.rules[max(self.rules)] if self.rules else {}

    def apply(self, step: Message) -> None:
        if isinstance(step, Turn):
            self.position, self.refusal = step.position + 1, None
            self.room.add(step)
        match step:
            case EpochOpened():
                self._open(step)
            case ModelRefused():
                self.refusal = step.failure
            case Summarised():
                self.summary = step
            case MessageAdded():
                self.news.append(step)
                self._see(step.seen, step.position)
                if step.pinned:
                    self.pinned[step.position] = step.text
                if step.told:
                    self.rules[step.position] = step.told.rules
                if step.source in self.background:
                    self.background[step.source] = ""
                elif step.source == NUDGE:
                    self.conduct.nudged = True
                elif step.source:
                    self.sources[step.position] = step.source
                    self.reported.add(step.source)
                    self.idle_replies = 0
                    self.conduct.start_over()
            case ModelReplied():
                if step.job not in self.turns_by_job:
                    self.conduct = Conduct()
                self.reply, self.unanswered, self.news = step, step.calls, []
                self.started, self.intents = set(), {}
                self.hooks = {k: v for k, v in self.hooks.items() if k.startswith(f"{step.job}:")}
                self.first_reply = self.first_reply or step.position
                self.turns, self.tokens = self.turns + 1, self.tokens + step.usage.tokens
                self.turns_by_job[step.job] += 1
                self.idle_replies = 0 if self.unanswered else self.idle_replies + 1
            case ToolStarted():
                self.started.add(step.call)
            case HookRan():
                self.hooks[step.key] = step.settled
            case EditIntended():
                self.intents[step.call] = step
            case ToolFinished():
                self.news.append(step)
                self._see(step.output.seen, step.position)
                self.background.update(step.output.background)
                for call in [call for call in self.unanswered if call["id"] == step.call]:
                    self.unanswered.remove(call)
                    self.conduct.note(call, step, ends_round=not self.unanswered)

    def _open(self, epoch: EpochOpened) -> None:
        self.epoch = epoch
        self.room.open(epoch)
        if (end := epoch.rewound_to) is not None:
            for by_position in (self.sources, self.pinned, self.rules):
                for at in [at for at in by_position if at >= end]:
                    del by_position[at]
            self.condensations = [each for each in self.condensations if each.cut <= end]
            self.reply, self.news, self.branch = None, [], self.branch + 1
            self.seen.clear()
        if (condensed := epoch.condensed) and condensed not in self.condensations[-1:]:
            self.condensations.append(condensed)
            self.rules[condensed.cut - 1] = condensed.told.rules
        for path, at in self.touched.items():
            if at < max(epoch.cut, epoch.trimmed_to):  # The model no longer has its content.
                self.seen.pop(path, None)
        self.news.append(epoch)

    def _see(self, seen: dict[str, str], position: int) -> None:
        self.seen.update(seen)
        for path in seen:
            self._touch(path, position)

    def _touch(self, path: str, position: int) -> None:
        self.touched[path] = position
        while not path.startswith("/") and (path := dirname(path)) and path not in self.folders:
            self.folders.add(path)
