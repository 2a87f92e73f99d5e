"""Where a conversation stands, folded from its steps. The messages themselves stay in the store."""

from collections import Counter
from dataclasses import dataclass, field

from actors.step.conduct import Conduct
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

NUDGE = "nudge"  # The source of a warning that the model goes in circles.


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
    idle_replies: int = 0  # In a row that called no tool, since the runtime last reported.
    conduct: Conduct = field(default_factory=Conduct)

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
                if step.source == NUDGE:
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
                self.turns, self.tokens = self.turns + 1, self.tokens + step.usage.tokens
                self.turns_by_job[step.job] += 1
                self.idle_replies = 0 if self.unanswered else self.idle_replies + 1
            case ToolStarted():
                self.started.add(step.call)
            case EditIntended():
                self.intents[step.call] = step
            case ToolFinished():
                self.news.append(step)
                self.seen.update(step.output.seen)
                for call in [call for call in self.unanswered if call["id"] == step.call]:
                    self.unanswered.remove(call)
                    self.conduct.note(call, step, ends_round=not self.unanswered)
