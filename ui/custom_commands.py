"""Slash commands that users write in Markdown, for every front end: listing and expansion."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from actors.stages.names import split
from bus.messages.policy import Policy
from persistence.errors import ConfigError
from persistence.layout import Project, home
from persistence.settings.frontmatter import Document, IsPrivate, entries, read_loosely

if TYPE_CHECKING:
    from tools.guard.verdicts import Confirm
    from tools.host import Wait

CALL = re.compile(r"\s*/([\w.:-]+)(?:\s+(.*?))?\s*", re.DOTALL)
PLACEHOLDER = r"\$ARGUMENTS\[(?P<index>\d{1,2})\]|\$(?P<number>\d)(?!\d)|\$(?P<name>[^\W\d]\w*)"
PARTS = re.compile(
    r"^```![ \t]*\n(?P<block>.*?)\n```[ \t]*$|(?<![^\s(\"'])!`(?P<line>[^`\n]+)`",
    re.DOTALL | re.MULTILINE,
)
MENTION = re.compile(r'(?<![A-Za-z0-9_])@(?:"([^"\n]+)"|([^\s"`]+))')
WORD = re.compile(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""")  # "don't" is a word.
DEPTH = 4  # Of sub-folders; it also ends a loop of links.
HINT_CHARACTERS = 80


@dataclass(frozen=True)
class CustomCommand:
    name: str
    document: Document
    users_own: bool  # It is not from the project.

    @property
    def description(self) -> str:
        first = self.document.body.partition("\n")[0].lstrip("# ")[:HINT_CHARACTERS]
        return str(self.document.fields.get("description", first))

    @property
    def hint(self) -> str:
        """What arguments it takes."""
        return str(self.document.fields.get("argument-hint", ""))


@dataclass
class Catalog:
    commands: dict[str, CustomCommand] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)  # By the name that the file would have.

    def called_by(self, text: str) -> tuple[CustomCommand, str] | None:
        """The command that the text names, and its arguments. `a:b` also answers to `b`."""
        if split(text)[0] or not (call := CALL.fullmatch(text)):
            return None
        name, names = call[1].lower(), [*self.commands, *self.problems]
        if name not in names:
            name = re.sub(r"^(project|user):", "", name)  # Another front end may need the prefix.
        if name not in names:
            if not (fitting := [each for each in names if each.endswith(f":{name}")]):
                return None
            if fitting[1:]:
                raise ConfigError(f"/{name} is ambiguous. Use /{' or /'.join(fitting)}.")
            name = fitting[0]
        if name in self.problems:
            raise ConfigError(self.problems[name])
        return self.commands[name], call[2] or ""


def find_commands(project: Project, taken: Collection[str] = ()) -> Catalog:
    """The later place wins a name. One that a stage has, or that is `taken`, gets a prefix."""
    catalog = Catalog()
    places = (
        (Path.home() / ".claude/commands", True),
        (home() / "commands", True),
        (project.root / ".claude/commands", False),
        (project.shared / "commands", False),
    )
    for place, users_own in places:
        for file in _files(place, catalog):
            parts = file.relative_to(place).with_suffix("").parts
            name = re.sub(r"[^\w.:-]+", "-", ":".join(parts)).lower()
            if name in taken or split(f"/{name}")[0]:
                name = f"{'user' if users_own else 'project'}:{name}"
            catalog.commands.pop(name, None)
            catalog.problems.pop(name, None)
            try:
                document = read_loosely(file, None if users_own else _privacy(project))
                if not document.body:
                    raise document.fault("", "it has no prompt. Write one.")
                catalog.commands[name] = CustomCommand(name, document, users_own)
            except ConfigError as error:
                catalog.problems[name] = str(error)
    return catalog


def expand(text: str, project: Project, policy: Policy, confirm: "Confirm | None" = None) -> str:
    """The prompt that the text stands for, which is the text itself if it names no command.

    It may run commands, and so block. Without `confirm`, the guard's questions are denials.
    """
    called = find_commands(project).called_by(text) if CALL.fullmatch(text) else None
    return prompt_of(*called, project, policy, confirm) if called else text


def prompt_of(
    command: CustomCommand,
    arguments: str,
    project: Project,
    policy: Policy,
    confirm: "Confirm | None" = None,
    wait: "Wait | None" = None,
) -> str:
    """Neither arguments nor output are searched for more commands to run."""
    from tools.runner import plain_wait
    from ui.gathering import Gatherer  # The guard is kept off the way to the first frame.

    body, filler = command.document.body, _Filler(command.document, arguments)
    if PARTS.search(body) and not (command.users_own or policy.project_trusted):
        raise ConfigError(
            f"/{command.name} runs shell commands, and this project is not trusted. "
            f"Read {command.document.path}, then run `air trust`."
        )
    pieces, prose, end = [], [], 0
    with Gatherer(
        command.document.path, project.root, policy, confirm, wait or plain_wait
    ) as gatherer:
        for part in PARTS.finditer(body):
            prose.append(filler.fill(body[end : part.start()]))
            pieces += [prose[-1], gatherer.output_of(filler.fill(part["block"] or part["line"]))]
            end = part.end()
        prose.append(filler.fill(body[end:]))
        pieces.append(prose[-1])
        if arguments and not filler.used:
            prose.append(arguments)
            pieces.append(f"\n\nARGUMENTS: {arguments}")
        mentions = (a or b.rstrip(".,;:!?)") for a, b in MENTION.findall("\n".join(prose)))
        pieces += map(gatherer.attachment, dict.fromkeys(mentions))
    return "".join(pieces)


class _Filler:
    """Puts the arguments in. Other agents count `$1` from 1 or from 0; a `$0` shows which."""

    def __init__(self, document: Document, arguments: str) -> None:
        self._words = ["".join(groups) for groups in WORD.findall(arguments)]
        names = re.findall(r"\w+", document.fields.get("arguments", ""))
        self._named = dict.fromkeys(names, "") | dict(zip(names, self._words, strict=False))
        self._named["ARGUMENTS"] = arguments
        self._first = 0 if re.search(r"\$0(?!\.?\d)|\$ARGUMENTS\[", document.body) else 1
        self.used = False

    def fill(self, text: str) -> str:
        return re.sub(PLACEHOLDER, self._value, text)

    def _value(self, found: re.Match[str]) -> str:
        if found["name"]:
            value = self._named.get(found["name"])
        else:
            index = int(found["index"] or int(found["number"]) - self._first)
            value = self._words[index] if 0 <= index < len(self._words) else None
        self.used |= value is not None
        return found[0] if value is None else value


def _files(folder: Path, catalog: Catalog, depth: int = DEPTH) -> Iterator[Path]:
    try:
        found = entries(folder)
    except ConfigError as error:
        catalog.problems[str(folder)], found = str(error), []
    for entry in found:
        if entry.is_dir():
            yield from _files(entry, catalog, depth - 1) if depth else ()
        elif entry.suffix.lower() == ".md":
            yield entry


def _privacy(project: Project) -> IsPrivate:
    from tools.guard.paths import is_private

    return lambda file: is_private(project.root, file)
