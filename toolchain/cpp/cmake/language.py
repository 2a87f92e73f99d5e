"""Reads CMake's language as far as its commands and their arguments. Nothing is evaluated."""

import re
from collections.abc import Iterator

TOKEN = re.compile(
    r"""
      \#\[(?P<hidden>=*)\[.*?\](?P=hidden)\] | \#[^\n]*
    | \[(?P<level>=*)\[(?P<bracketed>.*?)\](?P=level)\]
    | "(?P<quoted>(?:\\.|[^"\\])*)"
    | ^[ \t]*(?P<leading>\w+)[ \t]*\(
    | (?P<bare>(?:\\.|[^\s()\#"\\])+)
    | (?P<paren>[()])
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
CONDITIONS = ("if", "elseif", "while")


def commands(text: str) -> Iterator[tuple[str, list[str]]]:
    """A command that lacks its `)` ends where the next begins: broken files are read too."""
    name, depth = "", 0
    arguments: list[str] = []
    for token in TOKEN.finditer(text):
        if token["leading"] and not (depth and name in CONDITIONS):
            if depth:
                yield name, arguments
            name, arguments, depth = token["leading"].lower(), [], 1
        elif not depth:
            continue
        elif token["leading"] or token["paren"]:
            depth += -1 if token["paren"] == ")" else 1
            if not depth:
                yield name, arguments
        elif token["bracketed"] is not None:
            arguments.append(token["bracketed"])
        elif (word := token["bare"] or token["quoted"]) is not None:
            arguments.append(re.sub(r"\\([^\w;])", r"\1", word))
    if depth:
        yield name, arguments
