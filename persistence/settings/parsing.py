"""YAML and JSON as people save them. Every fault names its file and line."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from persistence.errors import ConfigError
from persistence.text import decode

if TYPE_CHECKING:
    from yaml import Node

Name = Path | str  # Of a file, as a message shows it.
Location = Sequence[int | str]  # Keys and indexes, from the top.

STRING = r'"(?:[^"\\\n]|\\.)*"'
COMMENT = re.compile(rf"{STRING}|(//.*|/\*(?s:.*?)\*/)")
SURPLUS = re.compile(rf"{STRING}|(,(?=\s*[\]}}])|\xa0)")  # A last comma, or a no-break space.
# They look like spaces, and PyYAML takes none for one. A paste from a web page brings the last.
ODD_BLANKS = re.compile(r"(?<=:)\t+|(?<!\t)\t+(?=[ ]*(?:#|$))|\xa0", re.MULTILINE)
QUOTED_WORD = re.compile(r""" ['"][\w!-]\S{3,}['"]""")


def content_of(path: Path) -> bytes:
    """Empty for a missing file."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. Make it a file that you can read.") from error


def parse_yaml(name: Name, content: bytes) -> Any:
    """None for a file that says nothing."""
    text, is_unicode = _text(name, content)
    if not text.strip():
        return None
    import yaml

    loader = None
    try:
        loader = yaml.SafeLoader(ODD_BLANKS.sub(" ", text))
        root = loader.get_single_node()
        for node in _nodes(root, set()):
            _refuse_repeats(name, node)
            if isinstance(node, yaml.ScalarNode) and not (is_unicode or node.value.isascii()):
                raise _not_unicode(name, node.start_mark.line + 1)
        return root and loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cure = "Check the indentation (spaces, not tabs), quotes and brackets."
        # The line may hold a key. The cause quotes it, and the problem may quote a word of it.
        problem = QUOTED_WORD.sub("", error.problem or "")
        raise ConfigError(f"{name}:{line}: {problem}. {cure}") from None
    except yaml.reader.ReaderError as error:
        line = ODD_BLANKS.sub(" ", text).count("\n", 0, error.position) + 1
        raise ConfigError(f"{name}:{line}: there is a control character. Remove it.") from error
    except ValueError as error:  # PyYAML takes 2025-13-45 for a date.
        assert loader
        line = list(loader.recursive_objects)[-1].start_mark.line + 1
        raise ConfigError(f"{name}:{line}: {error}. Put that value in quotes.") from error
    except RecursionError as error:
        raise _too_deep(name) from error


def parse_json(name: Name, content: bytes) -> Any:
    """None for a file that says nothing. It takes comments and trailing commas, as editors do."""
    text, is_unicode = _text(name, content)
    if not (text := _strict(text)).strip():
        return None
    if not is_unicode and (foreign := re.search(r"[^\0-\x7f]", text)):
        raise _not_unicode(name, text.count("\n", 0, foreign.start()) + 1)

    def each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            for node in _nodes(_outline(text), set()):
                _refuse_repeats(name, node)
        return found

    try:
        return json.loads(text, object_pairs_hook=each_once)
    except json.JSONDecodeError as error:
        cure = "Check the commas, double quotes and brackets."
        raise ConfigError(f"{name}:{error.lineno}: not JSON ({error.msg}). {cure}") from error
    except (RecursionError, ValueError) as error:
        raise _too_deep(name) from error


def has_comments(content: bytes) -> bool:
    """Of JSON."""
    return any(COMMENT.findall(_text("", content)[0]))


def place_of(name: Name, content: bytes, location: Location) -> str:
    """FILE:LINE of the deepest part of `location` that the file has."""
    from yaml import MappingNode, SequenceNode

    text = _text(name, content)[0]
    node = _outline(_strict(text) if str(name).endswith(".json") else ODD_BLANKS.sub(" ", text))
    line = 0
    for part in location:
        if isinstance(node, MappingNode):
            for key, value in node.value:
                if key.value == str(part):
                    line, node = key.start_mark.line, value
        elif isinstance(node, SequenceNode) and part in range(len(node.value)):
            node = node.value[part]
            line = node.start_mark.line
    return f"{name}:{line + 1}"


def unknown_key(key: str) -> str:
    return f"unknown key `{key}`. Correct its spelling, or remove it."


def _text(name: Name, content: bytes) -> tuple[str, bool]:
    """And whether it was Unicode. A code page is a guess, and good enough only for comments."""
    if (text := decode(content)) is None:
        raise ConfigError(f"{name}:1: it is not text. Save it as UTF-8.")
    plain = text.plain
    return plain, text.encoding.startswith("utf") and "\ufffd" not in plain


def _strict(text: str) -> str:
    """JSON with the same lines."""
    for pattern in (COMMENT, SURPLUS):
        text = pattern.sub(lambda hit: re.sub(".", " ", hit[0]) if hit[1] else hit[0], text)
    return text


def _outline(text: str) -> "Node | None":
    """For its lines. JSON is YAML too, but for tabs and a few rarities, which then have no line."""
    import yaml

    try:
        root: Node | None = yaml.compose(text.replace("\t", " "), yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError):
        return None
    return root


def _nodes(node: "Node | None", seen: set[int]) -> Iterator["Node"]:
    if node is None or id(node) in seen:  # An alias.
        return
    seen.add(id(node))
    yield node
    for entry in node.value if isinstance(node.value, list) else ():
        for inner in entry if isinstance(entry, tuple) else [entry]:
            yield from _nodes(inner, seen)


def _refuse_repeats(name: Name, node: "Node") -> None:
    """The parsers would silently drop the first, and with it perhaps a list of denials."""
    from yaml import MappingNode

    first: dict[str, int] = {}
    for key, _ in node.value if isinstance(node, MappingNode) else ():
        line, word = key.start_mark.line + 1, str(key.value)
        if word in first:
            raise ConfigError(
                f"{name}:{line}: `{word}` is given on line {first[word]} too. Make the two one."
            )
        first[word] = line


def _not_unicode(name: Name, line: int) -> ConfigError:
    return ConfigError(f"{name}:{line}: this is in some other encoding. Save it as UTF-8.")


def _too_deep(name: Name) -> ConfigError:
    return ConfigError(f"{name}:1: something in it is too deep or too long. Simplify it.")
