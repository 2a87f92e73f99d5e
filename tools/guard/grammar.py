"""Reads a bash script into the simple commands and the redirections that it holds."""

import os
import re
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from tools.guard.wrappers import UNKNOWN, Words, wrapped

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

DEPTH = 100  # Of nesting: keeps a script from overflowing the stack.
FOLDERS = 16  # Each `cd` that may fail doubles the places where a command may run.
HARMLESS_TARGETS = ("/dev/null", "/dev/stdout", "/dev/stderr")
# They set variables or define commands, or evaluate text that can.
STATEFUL = {
    "variable_assignment",
    "declaration_command",
    "unset_command",
    "function_definition",
    "c_style_for_statement",
    "arithmetic_expansion",
    "subscript",
    "expansion",
    "((",
    "[[",
}
# The grammar takes substitutions in these for plain text.
OPAQUE = {"word", "heredoc_body", "heredoc_content", "regex", "extglob_pattern"}


@dataclass(frozen=True)
class Command:
    words: Words  # Without quotes. What only the shell can know is `UNKNOWN`.
    folders: Words  # Where it may run, relative to the script's start.

    @property
    def program(self) -> str:
        name = self.words[0].rpartition("/")[2]
        return UNKNOWN if re.search(r"[*?\0]|\[.+\]", name) else name


@dataclass
class Script:
    commands: list[Command] = field(default_factory=list)  # A wrapper, and then what it runs.
    inputs: list[Command] = field(default_factory=list)  # Redirections, as one word each.
    outputs: list[Command] = field(default_factory=list)
    loops: list[Command] = field(default_factory=list)  # What each `for` runs over.
    plain: bool = True  # Its commands mean what they say: nothing is set or redefined.


def parse(source: str) -> Script:
    """What cannot be read counts as a command that is `UNKNOWN`."""
    reader = _Reader()
    reader.read(source, 0)
    return reader.script


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


class _Reader:
    def __init__(self) -> None:
        self.script = Script()
        self._here: Words = (".",)
        self._visited: Words = (".",)

    def read(self, source: str, depth: int) -> None:
        known = source.replace(UNKNOWN, "${unknown}")
        root = _parser().parse(known.encode(errors="replace")).root_node
        # Bash joins a word that a line end splits, and the grammar does not.
        if root.has_error or re.search(r"\0|\S\\\n\S", source):
            self._add((UNKNOWN,), depth)
        self._visit(root, depth)

    def _visit(self, node: "Node", depth: int) -> None:
        kind = node.type
        if depth > DEPTH:
            return self._add((UNKNOWN,), depth)
        if kind in STATEFUL or (kind == "for_statement" and _sets_environment(node)):
            self.script.plain = False
        if kind == "command":
            self._command(node, depth)
        elif kind == "for_statement":
            values = tuple(map(_word, node.children_by_field_name("value")))
            self.script.loops.append(Command(values, self._here))
        elif kind == "file_redirect":
            self._redirect(node)
        elif kind == "||":
            self._here = self._visited
        elif kind == "command_substitution" and "\\`" in (text := _text(node)) and text[0] == "`":
            self.read(text[1:-1].replace("\\`", "`"), depth + 1)
        elif kind in OPAQUE and not _is_quoted_document(node):
            self._substitutions(node, depth)
        for child in node.children:
            self._visit(child, depth + 1)
        if kind == "list" and node.parent and node.parent.type != "list":
            self._here = self._visited

    def _substitutions(self, node: "Node", depth: int) -> None:
        text = re.sub(r"\\.", "", _text(node))
        for inner in re.findall(r"`([^`]*)`", text):
            self.read(inner, depth + 1)
        if "$(" in text and not node.children:
            self.read(text[text.index("$(") :], depth + 1)

    def _command(self, node: "Node", depth: int) -> None:
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        words = tuple(map(_word, [*parts, *_stray_arguments(node)])) or (UNKNOWN,)
        self._add(words, depth)
        if words[0] in ("cd", "pushd"):
            target = words[-1] if words[1:] and words[-1] != "-" else UNKNOWN
            there = tuple(os.path.join(folder, target) for folder in self._here)
            self._visited = (*self._visited, *there) if len(there) < FOLDERS else (UNKNOWN,)
            self._here = there if node.parent and node.parent.type == "list" else self._visited

    def _add(self, words: Words, depth: int) -> None:
        command = Command(words, self._here)
        self.script.commands.append(command)
        for inner in wrapped(command.program, words[1:]):
            if depth > DEPTH:
                self.script.commands.append(Command((UNKNOWN,), self._here))
            elif isinstance(inner, str):
                self.read(inner, depth + 1)
            else:
                self._add(inner, depth + 1)

    def _redirect(self, node: "Node") -> None:
        operator = next((child.type for child in node.children if not child.is_named), ">")
        for target in map(_word, node.children_by_field_name("destination")[:1]):
            duplicates = operator.endswith("&") and (target.isdigit() or target == "-")
            if not duplicates and target not in HARMLESS_TARGETS:
                files = self.script.inputs if operator == "<" else self.script.outputs
                files.append(Command((target,), self._here))


def _stray_arguments(command: "Node") -> list["Node"]:
    """The grammar gives the words after a redirection to that, and not to their command."""
    node, stray = command, []
    while parent := node.parent:
        if parent.type == "redirected_statement":
            for redirect in parent.children_by_field_name("redirect"):
                stray += redirect.children_by_field_name("argument")
                for each in (redirect, *redirect.children_by_field_name("redirect")):
                    stray += each.children_by_field_name("destination")[1:]
        elif parent.type not in ("list", "pipeline", "negated_command") or node.next_sibling:
            break
        node = parent
    return stray


def _sets_environment(loop: "Node") -> bool:
    return not all(_text(name).islower() for name in loop.children_by_field_name("variable"))


def _is_quoted_document(node: "Node") -> bool:
    siblings = node.parent.children if node.type == "heredoc_body" and node.parent else []
    return any(s.type == "heredoc_start" and re.search(r"['\"\\]", _text(s)) for s in siblings)


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _word(node: "Node") -> str:
    text = _text(node)
    match node.type:
        case "word" | "number":
            return UNKNOWN if "`" in text else re.sub(r"\\(.)", r"\1", text)
        case "raw_string":
            return text[1:-1]
        case "string":
            return _quoted(node)
        case "ansi_c_string" if "\\" not in text:
            return text[2:-1]
        case "command_name" | "concatenation":
            return re.sub(r"\{[^{},]*(,|\.\.)[^{}]*\}", UNKNOWN, "".join(map(_word, node.children)))
        case "simple_expansion" | "expansion" if text in ("$HOME", "${HOME}"):
            return os.path.expanduser("~")
    return UNKNOWN


def _quoted(node: "Node") -> str:
    raw, start = bytearray(node.text or b""), node.start_byte
    for part in reversed(node.named_children):
        if part.type != "string_content":
            begin = raw.find(_text(part).lstrip().encode(), part.start_byte - start)
            raw[begin : part.end_byte - start] = os.fsencode(_word(part))
    return re.sub(r'\\([$`"\\])|\\\n', r"\1", raw[1:-1].decode(errors="replace"))
