"""Reads Markdown that starts with YAML between two `---` lines: specialists and skills."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from persistence.errors import ConfigError
from persistence.text import decode

FILE_BYTES = 256 * 2**10  # Keeps a stranger's file from filling memory.
FENCED = re.compile(r"(\s*---[ \t]*\n)(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
KEY = re.compile(r"([\w-]+)[ \t]*:")
PLAIN = re.compile(r"""([\w-]+)[ \t]*:\s+([^\s"'\[{|>&*!#].*?)(?:\s+#.*)?\s*""")
LOOSE = re.compile(r"^([\w-]+)[ \t]*:(?: *[>|][+-]?$)?(.*(?:\n[ \t-].*)*)", re.MULTILINE)

IsPrivate = Callable[[str], bool]  # Of a path with its links resolved.


@dataclass(frozen=True)
class Document:
    path: Path
    fields: dict[str, Any]  # Keys are in lower case. Every scalar is a string, and none is empty.
    lines: dict[str, int]  # Of each key.
    body: str

    def fault(self, key: str, advice: str) -> ConfigError:
        return ConfigError(f"{self.path}:{self.lines.get(key, 1)}: {advice}")


def entries(folder: Path) -> list[Path]:
    """Without what editors and file managers leave about."""
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise ConfigError(f"{folder}: {error.strerror}. Make it a folder you can read.") from error
    return [folder / name for name in sorted(names) if not name.startswith((".", "~"))]


def read_document(path: Path, is_private: IsPrivate | None = None) -> Document:
    """`is_private` is for a project's file, which could be a link to the user's credentials."""
    text = _text(path, is_private)
    if not (fenced := FENCED.match(text)):
        cure = "Start it with `key: value` lines between two `---` lines."
        raise ConfigError(f"{path}:1: it has no frontmatter. {cure}")
    head, first = fenced[2], fenced[1].count("\n") + 1
    lines: dict[str, int] = {}
    for number, line in enumerate(head.split("\n"), first):
        if (key := KEY.match(line)) and lines.setdefault(key[1].lower(), number) != number:
            raise ConfigError(f"{path}:{number}: `{key[1]}` is given twice. Remove one.")
    fields = {key.lower(): value for key, value in _parse(path, head, first).items() if value}
    return Document(path, fields, lines, text[fenced.end() :].strip())


def read_loosely(path: Path, is_private: IsPrivate | None = None) -> Document:
    """For commands, whose frontmatter is optional and often no YAML: `argument-hint: [a] [b]`."""
    text = _text(path, is_private)
    if not ((fenced := FENCED.match(text)) and (pairs := LOOSE.findall(fenced[2]))):
        return Document(path, {}, {}, text.strip())
    values = ((key.lower(), " ".join(value.split())) for key, value in pairs)
    fields = {key: re.sub(r"""^(["'])(.*)\1$""", r"\2", value) for key, value in values if value}
    return Document(path, fields, {}, text[fenced.end() :].strip())


def _text(path: Path, is_private: IsPrivate | None) -> str:
    if is_private and is_private(os.path.realpath(path)):
        raise ConfigError(f"{path}:1: it links to a private place. Put the file itself here.")
    try:
        if not path.is_file():  # Opening a pipe could block for ever.
            raise ConfigError(f"{path}:1: it is not a file. Mend the link, or remove it.")
        with path.open("rb") as file:
            raw = file.read(FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}:1: {error.strerror}. Make it a file you can read.") from error
    if len(raw) > FILE_BYTES:
        raise ConfigError(f"{path}:1: it is over {FILE_BYTES >> 10} KiB. Shorten it.")
    if (text := decode(raw)) is None:
        raise ConfigError(f"{path}:1: it is not text. Save it as UTF-8.")
    return text.plain


def _parse(path: Path, head: str, first: int) -> dict[str, Any]:
    # Plain lines spare the first request PyYAML's import, and a description may then hold ": ".
    written = [line for line in head.split("\n") if line.strip() and not line.startswith("#")]
    plain = [found for line in written if (found := PLAIN.fullmatch(line))]
    if len(plain) == len(written):
        return {found[1]: found[2] for found in plain}
    import yaml

    cure = "Check the indentation (spaces, not tabs), and put a value that holds `: ` in quotes."
    try:
        fields = yaml.load(head, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = first + (error.problem_mark.line if error.problem_mark else 0)
        raise ConfigError(f"{path}:{line}: {error.problem}. {cure}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise ConfigError(f"{path}:{first}: it is not readable YAML. {cure}") from error
    if not isinstance(fields, dict):
        raise ConfigError(f"{path}:{first}: write the frontmatter as `key: value` lines.")
    return fields
