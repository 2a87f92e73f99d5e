"""A conversation with a model: its durable steps, its live output and the gateway's commands."""

from typing import Any, Literal

from bus.messages.base import AnyMessage, Command, Data, Event, Failure
from bus.messages.evidence import Artifact

Block = dict[str, Any]  # An Anthropic content block.
SIDE_ROLES = ("utility", "compactor", "miner", "curator")  # Front ends do not show their steps.


class ToolSpec(Data):
    name: str
    description: str
    input_schema: dict[str, Any]


class Usage(Data):
    requests: int = 0
    input_tokens: int = 0  # The whole prompt; the next two are shares of it.
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0  # US dollars.
    unpriced_requests: int = 0  # Those of models whose price is unknown; `cost` leaves them out.

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + getattr(other, name) for name, value in self})

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Budget(Data):
    """For one request of the user's, over every role."""

    tokens: int | None = None
    dollars: float | None = None


class Image(Data):
    """Its bytes are the artifact with this hash."""

    name: str
    hash: str
    media_type: str
    width: int
    height: int

    @property
    def caption(self) -> str:
        """Outlasts the image in a conversation, and lets a model `read` it again."""
        return f"[Image {self.name}, {self.width}x{self.height}, artifact:{self.hash[:12]}]"


class ToolOutput(Data):
    text: str  # All that the model is shown; never empty.
    is_error: bool = False
    seen: dict[str, str] = {}  # Path -> hash, of the files whose content the model now knows.
    diff: str = ""  # An edit's unified diff, for people.
    exit_code: int | None = None  # A shell command's.
    artifact: Artifact | None = None
    signatures: list[str] | None = None  # Of a build or test run: its errors, in order.
    images: list[Image] = []
    background: dict[str, str] = {}  # Address -> the command now running there, or "" if it ended.


class Step(Event):
    stream = "step"
    conversation: str


class Told(Data):
    """What a text holds of the assembled context."""

    rules: dict[str, str]  # Every rule file that holds from here on, with its hash.
    sizes: dict[str, int]  # Characters, by layer.


class Condensed(Data):
    cut: int  # The model is shown `preface` in place of the turns before this position.
    preface: str
    summary: str  # The compactor's share of it.
    told: Told


class Shrunk(Data):
    how: Literal["compacted", "trimmed"]
    before: int  # Tokens, as estimated.
    after: int


class EpochOpened(Step):
    """A new prompt and tool set. Earlier messages stay, without their signed thinking."""

    epoch: int
    role: str
    system: str
    tools: list[ToolSpec]
    rewound_to: int | None = None  # The earlier turns from this position on are left out.
    condensed: Condensed | None = None
    trimmed_to: int = 0  # Long tool results before this position are shortened.
    shrunk: Shrunk | None = None  # If it was opened to make room.

    @property
    def cut(self) -> int:
        return self.condensed.cut if self.condensed else 0


class Turn(Step):
    """A step that adds a message. Positions count from 0 and run on through every epoch."""

    position: int


class MessageAdded(Turn):
    """From the user or the runtime to the model."""

    text: str
    source: str = ""  # What it reports, so that nothing is reported twice.
    pinned: bool = False  # The user's words, or a task: no summary replaces it.
    told: Told | None = None
    images: list[Image] = []
    seen: dict[str, str] = {}  # The files that it shows whole, as in `ToolOutput`.


class ModelReplied(Turn):
    job: str
    role: str
    model: str  # PROVIDER/MODEL
    content: list[Block]  # Never empty.
    truncated: bool = False  # It ran out of output tokens.
    broken_calls: dict[str, str] = {}  # Id -> why the call must not run, in words for the model.
    usage: Usage
    window: int = 0  # The model's context window, where known.
    unseen: list[int] = []  # The positions of the images that this model has just refused.

    @property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.content if block["type"] == "text")

    @property
    def calls(self) -> list[Block]:
        return [block for block in self.content if block["type"] == "tool_use"]


class ModelRetried(Step):
    """A passing fault. What was streamed for this reply so far is void."""

    job: str
    role: str
    attempt: int
    attempts: int
    reason: str
    wait: float
    usage: Usage = Usage()  # What the failed try was billed, as far as the service said.


class ModelRefused(Step):
    """There will be no reply at `position`, and a restart does not ask for it again."""

    position: int
    failure: Failure


class ToolStarted(Step):
    call: str
    name: str
    subject: str  # The path, pattern or command.
    unknown_effects: bool = False  # As a shell command has. Earlier test runs then prove nothing.


class EditIntended(Step):
    """Written before a file is replaced, so that a crash can be settled by looking at the file."""

    call: str
    path: str
    before: str  # Empty for a new file.
    after: str


class ToolFinished(Turn):
    call: str
    name: str
    output: ToolOutput


class HookRan(Step):
    """Written before hooks run, so that a restart knows of them."""

    key: str  # The call or the job, and the moment.
    settled: bool = False  # Of those at a job's end: written again, with what came of them.


class BackgroundEnded(Step):
    """The last of its background commands is over. Tests that ran before prove nothing now."""


class Delta(Event):
    stream = "live"
    conversation: str
    position: int
    kind: Literal["text", "thinking", "output"]  # The last is a running command's.
    text: str
    continues: bool = False  # Some of the reply's text has been sent before.


class Ask(Command):
    """For the reply at `position`. Answered with `ModelReplied`, once that is in the journal."""

    conversation: str
    job: str
    role: str
    task: str = ""
    tier: str = ""  # `fast` or `deep`, in place of the role's.
    why: str = ""  # What has moved it there, if the user should know.
    resumes: int = 0  # How often the job's budget has been changed.
    epoch: int
    since: int = 0  # That epoch's cut.
    position: int
    news: list[AnyMessage]  # The `EpochOpened` and `Turn`s since the last reply, all stored.


class ChooseModel(Command):
    model: str  # PROVIDER/MODEL; replaces `default` for the rest of the session.


class ModelChosen(Event):
    stream = "job"
    model: str


class Notice(Event):
    """Something that the user should know, in one line."""

    stream = "job"
    text: str
