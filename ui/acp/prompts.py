"""An editor's content blocks, as one message of the user's."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from acp import schema

from actors.context.prompts import joined, tagged
from bus.messages.policy import Policy
from persistence.errors import ConfigError
from persistence.images import BadImage, Picture, fit
from persistence.text import printable
from ui.images import MOST_IMAGES, forbidden, pictures_for, refuse_if_too_many
from ui.terms import refuse_if_too_long

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)


@dataclass(frozen=True)
class Embedded:
    uri: str
    content: str
    is_image: bool = False  # Its content is then base64.


@dataclass(frozen=True)
class Prompt:
    words: str  # With the name of each resource where the user put it.
    embedded: Sequence[Embedded] = ()


def read_prompt(blocks: list[Block], root: Path) -> Prompt:
    words, embedded = "", []
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                part = block.text
            case schema.ImageContentBlock():
                part = "[image]"
                embedded.append(Embedded(block.uri or "", block.data, is_image=True))
            case schema.ResourceContentBlock():
                part = _name(block.uri, root)
            case schema.EmbeddedResourceContentBlock(resource=resource):
                part = _name(resource.uri, root)
                if isinstance(resource, schema.TextResourceContents):
                    embedded.append(Embedded(resource.uri, resource.text))
                elif (resource.mime_type or "").startswith("image/"):
                    embedded.append(Embedded(resource.uri, resource.blob, is_image=True))
            case _:
                raise ConfigError(f"air takes no {block.type} in a prompt. Say it in words.")
        touching = words[-1:].strip() and part[:1].strip()
        words += f" {part}" if touching else part
    return Prompt(words, embedded)


def contents(
    prompt: Prompt, root: Path, policy: Policy, note: Callable[[str], None]
) -> tuple[str, list[Picture]]:
    """An editor may embed the open file unasked, so a rule against reading it holds here too."""
    texts, images = [prompt.words], []
    for each in prompt.embedded:
        if (file := _file(each.uri)) and (refusal := forbidden(file, root, policy)):
            note(refusal)
        elif each.is_image:
            images.append(each)
        else:
            texts.append(tagged("attached", f"{_name(each.uri, root)}\n{each.content}"))
    refuse_if_too_long(text := printable(joined(*texts)))
    refuse_if_too_many(images)
    named = pictures_for(printable(prompt.words), [root], note, (), policy)
    distinct = {each.image.hash: each for each in (*map(_picture, images), *named)}
    return text, list(distinct.values())[:MOST_IMAGES]


def _picture(image: Embedded) -> Picture:
    name = printable(file.name) if (file := _file(image.uri)) else "image"
    try:
        return fit(base64.b64decode(image.content), name)
    except BadImage as error:
        raise ConfigError(str(error)) from error
    except ValueError as error:
        raise ConfigError(f"The data of {name} is not base64. Attach it again.") from error


def _file(uri: str) -> Path | None:
    if not uri.startswith("file:"):
        return None
    return Path(unquote(urlsplit(uri).path).replace("\0", "")).resolve()


def _name(uri: str, root: Path) -> str:
    """A file of the project goes by its relative path, which holds in a worktree too."""
    if (file := _file(uri)) is None:
        return uri
    name, lines = (
        file.relative_to(root) if file.is_relative_to(root) else file,
        urlsplit(uri).fragment,
    )
    return f"@{name}#{lines}" if lines else f"@{name}"
