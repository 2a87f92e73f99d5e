"""How much of its model's window a conversation takes, folded from its steps."""

from dataclasses import dataclass, field, replace

from actors.context.history import TRIMMED_CHARACTERS
from bus.messages.conversation import (
    EpochOpened,
    Image,
    MessageAdded,
    ModelReplied,
    Shrunk,
    ToolFinished,
    Turn,
)

PIXELS_PER_CHARACTER = 225  # A token is about 750 pixels.

Weight = tuple[int, str]  # A turn's characters, and its type.


@dataclass
class Room:
    window: int = 0  # 0 while it is unknown.
    tokens_per_character: float = 0.3  # Until a reply's bill shows it.
    _characters: int = 0
    _weights: dict[int, Weight] = field(default_factory=dict)  # By position, less what is rewound.

    @property
    def tokens(self) -> float:
        return self._characters * self.tokens_per_character

    def open(self, epoch: EpochOpened) -> None:
        if (rewound := epoch.rewound_to) is not None:
            self._weights = {at: weight for at, weight in self._weights.items() if at < rewound}
        self._characters = len(epoch.system) + sum(len(t.model_dump_json()) for t in epoch.tools)
        self._characters += len(epoch.condensed.preface) if epoch.condensed else 0
        for at, (characters, kind) in reversed(self._weights.items()):
            if at < epoch.cut:  # Or folding would go through the whole past at every epoch.
                break
            trimmed = kind == ToolFinished.type and at < epoch.trimmed_to
            self._characters += min(characters, TRIMMED_CHARACTERS) if trimmed else characters

    def shrinking(self, old: EpochOpened, new: EpochOpened) -> Shrunk | None:
        """What opening `new` would gain, if that is its purpose."""
        if new.rewound_to is not None or (new.cut, new.trimmed_to) == (old.cut, old.trimmed_to):
            return None
        (then := replace(self)).open(new)
        before, after = round(self.tokens), round(then.tokens)
        if new.cut != old.cut:
            return Shrunk(how="compacted", before=before, after=after)
        return Shrunk(how="trimmed", before=before, after=after) if after < before else None

    def add(self, turn: Turn) -> None:
        characters = 0
        match turn:
            case MessageAdded():
                characters = len(turn.text) + _characters_of(turn.images)
            case ToolFinished():
                characters = len(turn.output.text) + _characters_of(turn.output.images)
            case ModelReplied():
                characters, self.window = len(turn.text) + len(str(turn.calls)), turn.window
        self._weights[turn.position] = characters, turn.type
        self._characters += characters
        if isinstance(turn, ModelReplied) and turn.usage.input_tokens:
            self.tokens_per_character = turn.usage.tokens / self._characters

    def tail(self, tokens: float) -> int:
        """The earliest reply from which on the turns fit in `tokens`, or else the latest reply."""
        start = 0
        for at, (characters, kind) in reversed(self._weights.items()):
            tokens -= characters * self.tokens_per_character
            if tokens < 0 and start:
                break
            start = at if kind == ModelReplied.type else start
        return start


def _characters_of(images: list[Image]) -> int:
    return sum(image.width * image.height for image in images) // PIXELS_PER_CHARACTER
