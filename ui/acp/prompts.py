"""An editor's content blocks, as one message of the user's."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from acp import schema

from actors.context.prompts import joined, tagged
from persistence.errors import ConfigError
from persistence.text import printable
from ui.launch import PROMPT_CHARACTERS

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)


@dataclass(frozen=True)
class Prompt:
    words: str  # With the name of each resource where the user put it.
    attached: str = ""  # The text of the embedded ones.

    @property
    def text(self) -> str:
        return joined(self.words, self.attached)


def read_prompt(blocks: list[Block], root: Path) -> Prompt:
    words, attached = "", []
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                part = block.text
            case schema.ResourceContentBlock():
                part = _name(block.uri, root)
            case schema.EmbeddedResourceContentBlock():
                part = _name(block.resource.uri, root)
                if isinstance(block.resource, schema.TextResourceContents):
                    attached.append(tagged("attached", f"{part}\n{block.resource.text}"))
            case _:
                raise ConfigError(f"air takes no {block.type} in a prompt. Say it in words.")
        touching = words[-1:].strip() and part[:1].strip()
        words += f" {part}" if touching else part
    prompt = Prompt(printable(words), printable(joined(*attached)))
    if len(prompt.text) > PROMPT_CHARACTERS:
        raise ConfigError("That is too long for any model. Put it in a file and name that.")
    return prompt


def _name(uri: str, root: Path) -> str:
    """A file of the project goes by its relative path, which holds in a worktree too."""
    if not uri.startswith("file:"):
        return uri
    parts = urlsplit(uri)
    path = Path(unquote(parts.path).replace("\0", "")).resolve()
    name = path.relative_to(root) if path.is_relative_to(root) else path
    return f"@{name}#{parts.fragment}".removesuffix("#")
