"""Where a conversation stands, folded from its steps. The messages themselves stay in the store."""

from collections import Counter
from dataclasses import dataclass, field

from bus.messages.base import Message
from bus.messages.conversation import (
    Block,
    EditIntended,
    EpochOpened,
    MessageAdded,
    ModelReplied,
    ToolFinished,
    ToolStarted,
    Turn,
)


@dataclass
class Transcript:
    epoch: EpochOpened | None = None
    position: int = 0  # That of the next message.
    reply: ModelReplied | None = None  # The latest.
    news: list[EpochOpened | Turn] = field(default_factory=list)  # Since that reply.
    unanswered: list[Block] = field(default_factory=list)  # Its calls that have no result yet.
    started: set[str] = field(default_factory=set)
    intents: dict[str, EditIntended] = field(default_factory=dict)
    seen: dict[str, str] = field(default_factory=dict)
    reported: set[str] = field(default_factory=set)  # Every `MessageAdded.source`.
    sources: dict[int, str] = field(default_factory=dict)  # By position, less what is rewound.
    turns: int = 0
    turns_by_job: Counter[str] = field(default_factory=Counter)
    tokens: int = 0
    # Both count since the runtime last reported something, and so within one attempt.
    idle_replies: int = 0  # Replies in a row that called no tool.
    failures: list[ToolFinished] = field(default_factory=list)  # Red builds and tests in a row.

    @property
    def awaits_reply(self) -> bool:
        return not self.unanswered and any(isinstance(step, Turn) for step in self.news)

    def apply(self, step: Message) -> None:
        if isinstance(step, Turn):
            self.position = step.position + 1
        match step:
            case EpochOpened():
                self.epoch = step
                if (cut := step.rewound_to) is not None:
                    self.sources = {at: source for at, source in self.sources.items() if at < cut}
                    self.reply, self.news = None, []
                    self.seen.clear()
                self.news.append(step)
            case MessageAdded():
                self.news.append(step)
                if step.source:
                    self.sources[step.position] = step.source
                    self.reported.add(step.source)
                    self.idle_replies, self.failures = 0, []
            case ModelReplied():
                self.reply, self.unanswered, self.news = step, step.calls, []
                self.started, self.intents = set(), {}
                self.turns, self.tokens = self.turns + 1, self.tokens + step.usage.tokens
                self.turns_by_job[step.job] += 1
                self.idle_replies = 0 if self.unanswered else self.idle_replies + 1
            case ToolStarted():
                self.started.add(step.call)
            case EditIntended():
                self.intents[step.call] = step
            case ToolFinished():
                self.news.append(step)
                self.unanswered = [call for call in self.unanswered if call["id"] != step.call]
                self.seen.update(step.output.seen)
                if step.output.signatures:
                    self.failures.append(step)
                elif step.output.signatures is not None:
                    # A green build says nothing of a test that keeps failing.
                    cleared = {"build", step.name}
                    self.failures = [run for run in self.failures if run.name not in cleared]
