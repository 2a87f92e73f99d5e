"""C++ as tokens, without what can never run. Layout, comments and line ends do not show."""

import re
from typing import NamedTuple

from persistence.text import text_of

TOKEN = re.compile(
    r"""
      //(?:\\\n|[^\n])* | /\*.*?(?:\*/|\Z)
    | ^[ \t]*(?P<directive>\#(?:\\\n|/\*.*?\*/|[^\n])*)
    | (?P<text>
          (?:u8|[uUL])?R"(?P<fence>[^(\s]{0,16})\(.*?\)(?P=fence)"
        | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
        | \d[\w.']* | \w+ | :: | -> | \|\| | && | \+\+ | [=!<>+]= | \S
      )
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
COMMENT = re.compile(r"//.*|/\*.*?\*/|\\\n", re.DOTALL)
NEVER = re.compile(r"(?:el)?if \(?(?:0|false)\b(?!.*\|\|)|not if \(?(?:1|true)\)?$")
CLOSERS = {"(": ")", "{": "}", "[": "]"}


class Token(NamedTuple):
    text: str  # A whole directive is one token.
    guards: frozenset[str]  # The conditions of the #if blocks around it.
    line: int


def live_tokens(content: bytes) -> list[Token]:
    return _reachable(preprocessed(text_of(content)))


def closing(tokens: list[Token], start: int) -> int:
    """The index of the bracket that closes the one at `start`, or else of the last token."""
    opener, depth = tokens[start].text, 0
    for index in range(start, len(tokens)):
        depth += (tokens[index].text == opener) - (tokens[index].text == CLOSERS[opener])
        if not depth:
            return index
    return len(tokens) - 1


def statement_end(tokens: list[Token], index: int) -> int:
    while index < len(tokens) - 1 and tokens[index].text != ";":
        index = closing(tokens, index) + 1 if tokens[index].text in CLOSERS else index + 1
    return min(index, len(tokens) - 1)


def preprocessed(text: str) -> list[Token]:
    tokens: list[Token] = []
    conditions: list[str] = []
    guards: frozenset[str] = frozenset()
    dead, line, counted = False, 1, 0
    for match in TOKEN.finditer(text):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        word = match["text"]
        if match["directive"]:
            directive = " ".join(COMMENT.sub(" ", match["directive"][1:]).split())
            word = None if _follow(conditions, directive) else f"#{directive}"
            guards, dead = frozenset(filter(None, conditions)), any(map(NEVER.match, conditions))
        if word and not dead:
            tokens.append(Token(word, guards, line))
    return tokens


def _follow(conditions: list[str], directive: str) -> bool:
    """Whether the directive is a conditional one."""
    if directive.startswith("if"):
        conditions.append(directive)
    elif conditions and directive.startswith(("elif", "else")):
        conditions[-1] = directive if directive.startswith("elif") else f"not {conditions[-1]}"
    elif conditions and directive.startswith("endif"):
        conditions.pop()
    else:
        if conditions and conditions[-1] == directive.replace("define", "ifndef", 1):
            conditions[-1] = ""  # An include guard.
        return False
    return True


def _reachable(tokens: list[Token]) -> list[Token]:
    """Drops the body of `if (false)`, and what follows a `return` in its block."""
    kept: list[Token] = []
    index = 0
    while index < len(tokens):
        word = tokens[index].text
        if word in ("if", "while") and _never(tokens, index):
            body = closing(tokens, index + 1) + 1
            braced = tokens[body].text == "{"
            index = (closing(tokens, body) if braced else statement_end(tokens, body)) + 1
        elif word == "return" and kept and kept[-1].text in (";", "{", "}"):
            end = statement_end(tokens, index) + 1
            kept += tokens[index:end]
            index = _next_reachable(tokens, end, tokens[index].guards)
        else:
            kept.append(tokens[index])
            index += 1
    return kept


def _never(tokens: list[Token], index: int) -> bool:
    ahead = [token.text for token in tokens[index + 1 : index + 5]]
    return (
        len(ahead) == 4
        and ahead[:2] in (["(", "false"], ["(", "0"])
        and ahead[2] in (")", "&&")
        and closing(tokens, index + 1) + 1 < len(tokens)
    )


def _next_reachable(tokens: list[Token], index: int, guards: frozenset[str]) -> int:
    while index < len(tokens):
        token = tokens[index]
        label = [one.text for one in tokens[index + 1 : index + 2]] == [":"]
        if token.text in ("}", "case") or label or token.text[0] == "#" or guards - token.guards:
            break
        index = closing(tokens, index) + 1 if token.text in CLOSERS else index + 1
    return index
