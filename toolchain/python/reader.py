"""What Python's sources and settings check."""

import configparser
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import tree_sitter_python
from tree_sitter import Node

from persistence.text import read_text, text_of
from toolchain.checks import Case
from toolchain.python.language import PYTHON, TEST_FILE
from toolchain.suites.audit import DOCUMENTED, Rules, table
from toolchain.suites.files import in_test_folder
from toolchain.suites.syntax import CONSTANT, Grammar, parse, read_cases, text

EXAMPLE = re.compile(r'^[ \t]*>>> .*(?:\n(?![ \t]*(?:>>>|"""|$)).*)*', re.MULTILINE)
MUTE = re.compile(
    r"^# ?(?:mypy: ?ignore-errors|(?:ruff|flake8): ?noqa.*|type: ?ignore)"
    r"|(?<=def )pytest_(?:runtest_(?:makereport|call|protocol)|pyfunc_call|runtestloop)\b"
    r"|\.exitstatus(?= = )",
    re.MULTILINE,
)
SELECTS = re.compile(r"collect_ignore|pytest_\w*(?:collect|generate_tests|plugins)|__test__")
DESELECTS = re.compile(
    r"(?<!\S)(?:-[km]|--deselect|--ignore\S*?|--reruns)[= ]+(?:\".*?\"|'.*?'|\S+)"
)
STRICTER = re.compile(r"--strict\S*|--doctest-modules|-W ?error\S*|--cov-fail-under[= ]\S+")
MYPY_STRICT = ("strict", "disallow_", "warn_", "check_", "no_implicit_", "enable_error_code")
MYPY_LAX = ("ignore_errors", "allow_", "disable_error_code", "exclude")


def _name(node: Node) -> str:
    if node.parent and node.parent.type == "decorated_definition":
        return ""
    function = node.child_by_field_name("definition") or node
    name = text(function.child_by_field_name("name"))
    return name if function.type == "function_definition" and name.startswith("test") else ""


GRAMMAR = Grammar(
    tree_sitter_python.language(),
    _name,
    ("assert_statement", "call"),
    re.compile(r"assert |(?:\w+ \. )*(?:_?assert\w*|raises|warns|fail) \("),
    re.compile(
        rf"^(?:assert|self \. assertTrue \() (?:(?!0){CONSTANT}(?: \)| ,.*| or .*)?|.* or True)$"
        r"|^assert (.+) == \1$|assertEqual \( (.+) , \2 \)$"
    ),
    re.compile(
        r"(?<=\. )(?:skip(?:if|If|Unless|Test)?|xfail|importorskip|expectedFailure|flaky)\b"
        r"|(?<=@ )(?:skip\w*|xfail|expectedFailure)\b|\bSkipTest\b|__test__ = False"
    ),
)


class PythonReader:
    def __init__(self, root: Path) -> None:
        self._has_doctests = any("--doctest" in read_text(root / n) for n in PYTHON.manifests)

    def is_code(self, path: str) -> bool:
        return PYTHON.is_code(path)

    def is_test(self, path: str) -> bool:
        return in_test_folder(path) or bool(TEST_FILE.fullmatch(PurePosixPath(path).name))

    def cases(self, path: str, content: bytes) -> list[Case]:
        if self.is_test(path):
            return read_cases(GRAMMAR, path, [parse(GRAMMAR, content)])
        found = EXAMPLE.findall(text_of(content)) if self._has_doctests else []
        examples = [" ".join(example.split()) for example in found]
        return [Case(path, DOCUMENTED, Counter(examples), body=examples)] if examples else []

    def rules(self, path: str, text: str) -> Rules:
        name = PurePosixPath(path).name
        if self.is_code(path):
            selects = name == "conftest.py" and SELECTS.search(text)
            return Rules(lax=MUTE.findall(text), selection=text if selects else None)
        tools = _tools(name.removeprefix("."), text)
        pytest = table(tools, "pytest", "ini_options") or table(tools, "pytest")
        options = " ".join(_items(pytest.get("addopts", []), "\n"))
        rules = Rules(STRICTER.findall(options), DESELECTS.findall(options), pytest or None)
        warnings = _items(pytest.get("filterwarnings", []), "\n")
        rules.strict += [f"filterwarnings {one}" for one in warnings if one.startswith("error")]
        rules.strict += [
            f"pytest's {key}" for key in pytest if "strict" in key and _on(pytest[key])
        ]
        _add_mypy(table(tools, "mypy"), rules)
        _add_ruff(table(tools, "ruff") | table(tools, "ruff", "lint"), rules)
        return rules


def _tools(name: str, text: str) -> dict[str, Any]:
    """The settings by tool, laid out as in pyproject.toml."""
    if name in ("pyproject.toml", "ruff.toml", "pytest.toml"):
        document = tomllib.loads(text)
        return {"ruff": document} if name == "ruff.toml" else table(document, "tool") or document
    if name not in ("pytest.ini", "tox.ini", "setup.cfg", "mypy.ini"):
        return {}
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(str(error)) from error
    tools: dict[str, Any] = {key.removeprefix("tool:"): dict(parser[key]) for key in parser}
    overrides = [one | {"module": key[5:]} for key, one in tools.items() if key[:5] == "mypy-"]
    return tools | {"mypy": tools.get("mypy", {}) | {"overrides": overrides}}


def _add_mypy(settings: dict[str, Any], rules: Rules) -> None:
    for section in (settings, *map(table, settings.get("overrides", []))):
        for key, value in section.items():
            if key.startswith(MYPY_STRICT + MYPY_LAX):
                strict = key.startswith(MYPY_STRICT) == _on(value)
                if strict and not _on(value):
                    continue
                for module in _items(section.get("module", [""]), ","):
                    scope = module and f" for {module}"
                    named = [f"mypy's {key} = {one.lower()}{scope}" for one in _items(value, ",")]
                    (rules.strict if strict else rules.lax).extend(named)


def _add_ruff(settings: dict[str, Any], rules: Rules) -> None:
    for key, value in settings.items():
        if (plain := key.removeprefix("extend-")) == "select":
            rules.strict += [f"ruff's rule {one}" for one in _items(value, ",")]
        elif plain in ("ignore", "exclude", "per-file-ignores"):
            rules.lax += [f"ruff's {plain} {one}" for one in _items(value, ",")]


def _on(value: object) -> bool:
    return str(value).lower() not in ("false", "0", "no", "off")


def _items(value: object, separator: str) -> Iterator[str]:
    if isinstance(value, dict):
        return (f"{one} in {key}" for key in value for one in _items(value[key], separator))
    if isinstance(value, list):
        return map(str, value)
    return filter(None, map(str.strip, str(value).split(separator)))
