"""Reads test cases, their assertions and what switches them off, with a tree-sitter grammar."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tree_sitter import Language, Node, Parser

from persistence.text import text_of
from toolchain.checks import Case

BLOCKS = ("block", "statement_block")
CONSTANT = r"""(?:[Tt]rue|\d+|"[^"]*"|'[^']*')"""
NEVER = re.compile(r"\(* ?(?:[Ff]alse|0|None) ?\)*")


@dataclass(frozen=True)
class Grammar:
    language: object
    name_of: Callable[[Node], str]  # Empty for a node that is no case.
    assertions: tuple[str, ...]  # The types of node that may be one,
    assertion: re.Pattern[str]  # and how its tokens then begin.
    vacuous: re.Pattern[str]  # One that cannot fail.
    skip: re.Pattern[str]
    heading: Callable[[Node], list[Node]] = lambda _: []  # What stands before a case for it.


def parse(grammar: Grammar, content: bytes) -> Node:
    return Parser(Language(grammar.language)).parse(text_of(content).encode()).root_node


def read_cases(grammar: Grammar, path: str, roots: list[Node]) -> list[Case]:
    """The last stands for all that is outside a case."""
    cases, outside = [], Case(path, "")
    waiting = [(root, outside, True) for root in reversed(roots)]
    while waiting:
        node, case, counts = waiting.pop()
        inner = _live(node)
        if name := grammar.name_of(node):
            cases.append(case := Case(path, name))
            inner = [*grammar.heading(node), *inner]
        elif counts and node.type in grammar.assertions:
            if grammar.assertion.match(text := " ".join(tokens(node))):
                case.checks.update([] if grammar.vacuous.search(text) else [text])
                case.body.append(text)
                continue
        elif node.type == "attribute_item" and case is outside:
            continue  # It is the heading of a case, or else of no concern.
        elif _is_token(node):
            case.body += tokens(node)
            continue
        caught = any(child.type in ("except_clause", "catch_clause") for child in inner)
        waiting += [
            (child, case, counts and not (caught and child.type in BLOCKS))
            for child in reversed(inner)
        ]
    for case in (*cases, outside):
        code = " ".join(w for w in case.body if w[-1] not in '"`' and w not in case.checks)
        case.skips.update(found.replace(" ", "") for found in grammar.skip.findall(code))
    return [*cases, outside]


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def tokens(node: Node) -> Iterator[str]:
    """Layout, comments, the kind of quotes and separators do not show."""
    waiting = [node]
    while waiting:
        if not _is_token(node := waiting.pop()):
            waiting += reversed(node.children)
        elif "comment" not in node.type and (word := text(node)) not in ("", ";"):
            last = word == "," and text(node.next_sibling) in (")", "]", "}")
            if not last:
                yield word.replace("'", '"')


def _is_token(node: Node) -> bool:
    return not node.children or "string" in node.type or "comment" in node.type


def _live(node: Node) -> list[Node]:
    """Without the body of `if false`, and what follows a `return`."""
    children = node.children
    if node.type.startswith("if_") and NEVER.fullmatch(text(node.child_by_field_name("condition"))):
        return [child for child in children if child != node.child_by_field_name("consequence")]
    if node.type in BLOCKS:
        for index, child in enumerate(children):
            if re.match(rb"return\b", child.text or b""):
                return children[: index + 1]
    return children
