"""The commands in a recipe or a script, as far as its words show them."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from toolchain.cpp.system import Entry

LOOP = re.compile(r"\bfor (\w+) in ([^;]*);\s*do\s(.*?);?\s*done\b")
KEYWORDS = frozenset({"(", "{", "do", "then", "else", "exec", "time"})
HOUSEKEEPING = re.compile(
    r"(?:echo|printf|mkdir|rm|rmdir|cp|mv|ln|touch|chmod|cd|set|export|ranlib|strip|true|exit"
    r"|g?make|fi|done|[:)}])$"
)
ASSIGNMENT = re.compile(r"\w+=")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    folder: str  # Relative to the project.
    unheeded: bool = False  # The line goes on, whatever this command's exit code is.

    @property
    def argv(self) -> list[str]:
        """Without the variables before it, and the redirections and alternatives after it."""
        words = self.words[len(self.env) :]
        end = next((n for n, word in enumerate(words) if word[:1] in tuple("|<>&)")), len(words))
        return list(words[:end])

    @property
    def env(self) -> dict[str, str]:
        end = next((n for n, w in enumerate(self.words) if not ASSIGNMENT.match(w)), None)
        return dict(word.partition("=")[::2] for word in self.words[:end])

    @property
    def is_housekeeping(self) -> bool:
        return not self.argv or bool(HOUSEKEEPING.match(os.path.basename(self.argv[0])))

    def path(self, word: str) -> str:
        return os.path.normpath(os.path.join(self.folder, word))


def commands(line: str, folder: str = ".") -> Iterator[Command]:
    """A loop over plain words gives its commands once for each word."""
    lexer = shlex.shlex(LOOP.sub(_unrolled, line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:  # A quote that goes on in the next line.
        tokens = line.split()
    words: list[str] = []
    for position, token in enumerate([*tokens, "&&"], 1):
        if token not in (";", "&&"):
            words += [token] if words or token not in KEYWORDS else []
        elif words:
            goes_on = token == ";" and position < len(tokens) and "set -e" not in line
            yield Command(tuple(words), folder, goes_on and "||" not in words)
            if words[0] == "cd" and words[1:]:
                folder = os.path.normpath(os.path.join(folder, words[1]))
            words = []


def lines_of(text: str) -> list[str]:
    return re.sub(r"\\\r?\n\s*", " ", text).splitlines()


def entries(found: list[Command], ignored: str = "") -> dict[str, Entry]:
    """Each command as a test. `ignored` lists other ways in which exit codes are set aside."""
    tests = {}
    for command in found:
        if not command.is_housekeeping:
            first, *rest = command.words[len(command.env) :]
            first = command.path(first) if "/" in first else first
            properties = {
                "SKIP_RETURN_CODE": f"{ignored};any" if command.unheeded else ignored,
                "ENVIRONMENT": ";".join(command.words[: len(command.env)]),
            }
            name = " ".join([first, *command.argv[1:]])
            tests[name] = Entry((first, *rest), properties)
    return tests


def _unrolled(loop: re.Match[str]) -> str:
    variable = re.compile(rf"\$(?:{loop[1]}\b|\{{{loop[1]}\}})")
    return " && ".join(word.join(variable.split(loop[3])) for word in loop[2].split()) or ":"
