"""What one test source checks: its cases, their assertions, and what switches them off."""

import re

from toolchain.checks import Case
from toolchain.cpp.audit.tokens import Token, closing, live_tokens, preprocessed, statement_end
from toolchain.paths import words

CASE = re.compile(r"(?!\w*SUITE)[A-Z_]*(?:TEST|SCENARIO)[A-Z_]*")
CHECK_WORDS = frozenset({"assert", "expect", "require", "check", "verify", "test", "fail"})
CHECK_MACRO = re.compile(r"Q(?:VERIFY|COMPARE)\w*|ADD_FAILURE\w*|INSTANTIATE_\w+|abort")
STATEMENT_FOLLOWS = frozenset({";", "{", "}", ")", ":", "::", "else", "do"})
SKIP = re.compile(
    r"\b(?:GTEST_SKIP|Q?SKIP)(?= \()|\bDISABLED_"
    r"|\[(?:\.[^\]]*|!(?:hide|mayfail|shouldfail))\](?=.*\")"
    r"|(?<=:: )(?:skip|may_fail|should_fail|expected_failures|disabled)(?= \((?! false))"
    r"|\bGTEST_FLAG(?:_SET)? \( filter|\bFLAGS_gtest_filter"
)
CONSTANT = re.compile(r"(?:(?:true|false|nullptr|\d[\w.]*|\"[^\"]*\"|[^\w\s\"]+) ?)*")
ALWAYS = re.compile(r"\|\| (?:true|1)(?: \)| ,|$)|^(?:true|1) \|\||^(.+) (?:[=<>]=|,) \1$")
DEFINE = re.compile(r"#define (\w+) ?\(([^)]*)\)(.*)")


def read_cases(path: str, content: bytes) -> list[Case]:
    tokens = live_tokens(content)
    cases, outside = [], []
    index = 0
    while index < len(tokens):
        if (body := _body(tokens, index)) and CASE.fullmatch(tokens[index].text):
            end = closing(tokens, body) + 1
            header = tokens[index + 2 : body - 1]
            cases.append(_case(path, _name(header), header, tokens[body:end]))
            index = end
        else:
            outside.append(tokens[index])
            index += 1
    return [*cases, _case(path, "", [], outside)]


def case_starts(text: str) -> list[Token]:
    tokens = preprocessed(text)
    return [t for index, t in enumerate(tokens) if CASE.fullmatch(t.text) and _body(tokens, index)]


def _body(tokens: list[Token], index: int) -> int:
    """Where the body starts, if `name(...) {` is at `index`; otherwise 0."""
    if not _called(tokens, index) or not (
        tokens[index].text.isupper() or tokens[index].text == "main"
    ):
        return 0
    after = closing(tokens, index + 1) + 1
    return after if after < len(tokens) and tokens[after].text == "{" else 0


def _called(tokens: list[Token], index: int) -> bool:
    return index + 1 < len(tokens) and tokens[index + 1].text == "("


def _name(header: list[Token]) -> str:
    """`Suite.Case` of names, or the title in quotes; tags and decorators are no part of it."""
    texts = [token.text for token in header]
    if texts and texts[0].startswith('"'):
        return texts[0]
    named = "".join(texts).partition("*")[0].split(",")[:2]
    return ".".join(named).replace("DISABLED_", "") or "unnamed"


def _case(path: str, name: str, header: list[Token], tokens: list[Token]) -> Case:
    case = Case(path, name, body=[token.text for token in tokens])
    code = " ".join(text for text in case.body if text[0] not in '"#' and not text.endswith('"'))
    case.skips.update(SKIP.findall(f"{code} {_text(header)}"))
    main_end = 0
    for index, token in enumerate(tokens):
        if token.text == "main" and (body := _body(tokens, index)):
            main_end = closing(tokens, body)
        if check := _assertion(tokens, index) or (index < main_end and _verdict(tokens, index)):
            case.checks[check] += 1
            case.guards |= token.guards
        elif (define := DEFINE.match(token.text)) and _ignores_its_arguments(define):
            case.skips[f"an empty {define[1]}"] += 1
    return case


def _is_check(name: str) -> bool:
    return bool(words(name) & CHECK_WORDS or CHECK_MACRO.fullmatch(name))


def _assertion(tokens: list[Token], index: int) -> str:
    """A call that is a statement of its own, unless it cannot fail."""
    name = tokens[index].text
    if not (_called(tokens, index) and name.isidentifier() and _is_check(name)):
        return ""
    before = tokens[index - 1].text if index else ";"
    if before not in STATEMENT_FOLLOWS and before[0] != "#":
        return ""
    arguments = _text(tokens[index + 2 : closing(tokens, index + 1)])
    constant = arguments and CONSTANT.fullmatch(arguments)
    always_fails = "fail" in words(name) or (
        arguments.startswith(("false", "0")) and "FALSE" not in name and "EQ" not in name
    )
    if (constant and not always_fails) or ALWAYS.search(arguments):
        return ""
    return f"{name}({arguments})"


def _verdict(tokens: list[Token], index: int) -> str:
    """A way for `main` to end in failure: that is how a test without a framework asserts."""
    if tokens[index].text not in ("return", "exit", "throw"):
        return ""
    statement = _text(tokens[index : statement_end(tokens, index)])
    passes = re.fullmatch(r"(?:return|exit)[ (]*(?:0|EXIT_SUCCESS)?[ )]*", statement)
    return "" if passes else statement


def _ignores_its_arguments(define: re.Match[str]) -> bool:
    body = re.sub(r"\( ?void ?\) ?\(?\w+\)?", "", define[3])
    parameters = re.findall(r"\w+", define[2].replace("...", "__VA_ARGS__"))
    unused = parameters and not set(parameters) & set(re.findall(r"\w+", body))
    return bool(unused) and _is_check(define[1])


def _text(tokens: list[Token]) -> str:
    return " ".join(token.text for token in tokens)
