"""What JavaScript's and TypeScript's sources and settings check."""

import re
from dataclasses import replace
from pathlib import Path, PurePosixPath

import json5
import tree_sitter_typescript
from tree_sitter import Node

from persistence.text import read_text
from toolchain.checks import Case
from toolchain.js.language import JS
from toolchain.js.package import Package
from toolchain.suites.audit import Rules, table
from toolchain.suites.files import in_test_folder
from toolchain.suites.syntax import CONSTANT, Grammar, parse, read_cases, text

TEST_FILE = re.compile(r"(?:.*[._-](?:test|spec)(?:-d)?|test(?:-.*)?)\.[cm]?[jt]sx?(?:\.snap)?")
RUNNER_FILE = re.compile(r"(?:vitest|jest|ava)\.(?:config|workspace|setup)\..*|\.mocharc.*")
CASE = re.compile(r"(?:[xf]?it|x?test|t\.test)\b(?!\.(?:describe|extend|before|after))")
MUTE = re.compile(
    r"(?<=//)\s*@ts-(?:nocheck|ignore)|\b(?:describe|suite|it|test)(?:\.\w+)*\.only\b"
)
FOCUS = re.compile(r"\bonly: *true|(?<![\w.])f(?:it|describe)(?=\([\"'`])")
LENIENT = re.compile(
    r"\b(?:testNamePattern|passWithNoTests|dangerouslyIgnoreUnhandledErrors|retry|retries|f?grep"
    r"|testPathIgnorePatterns|ignore)[\"']?\s*:\s*(?!false|0)(?:\[[^\]]*\]|[^,}\n]+)"
)
STRICT = (
    "strict",
    "noImplicit",
    "noUnused",
    "noUnchecked",
    "noFallthrough",
    "exactOptional",
    "alwaysStrict",
    "useUnknownIn",
    "checkJs",
    "noEmitOnError",
    "noPropertyAccess",
)
LAX = ("noCheck", "allowUnreachableCode", "allowUnusedLabels", "suppress")


def _name(node: Node) -> str:
    if node.type != "call_expression" or not CASE.match(text(node.child_by_field_name("function"))):
        return ""
    if node.parent and node.parent.child_by_field_name("function") == node:
        return ""  # The first half of `test.each(rows)(title, body)`.
    arguments = node.child_by_field_name("arguments")
    title = next(iter(arguments.named_children), None) if arguments else None
    return text(title).strip("\"'`")


TSX = Grammar(
    tree_sitter_typescript.language_tsx(),
    _name,
    ("call_expression",),
    re.compile(
        r"(?:t \. )?(?:expect|assert)\w* |\w+ \. should |(?:ok|throws|rejects|\w*[eE]qual) \("
        r"|t \. (?:is|not|true|false|truthy|falsy|like|ok|same|throws\w*|\w*[eE]qual) \("
    ),
    re.compile(
        rf"^(?:assert(?: \. ok)?|ok) \( (?!0){CONSTANT} [,)]|^expect \( {CONSTANT} \)|\|\| true \)"
        r"|^expect \( (.+) \) \. to(?:Be|Equal) \( \1 \)$|[eE]qual \( (.+) , \2 \)$"
        r"|^expect \( [^()]*(?:\([^()]*\)[^()]*)* \)$"
    ),
    re.compile(
        r"(?<=\. )(?:skip(?:If)?|todo|runIf|fails|failing)(?= [(.])"
        r"|\b(?:skip|todo)(?= : (?!false))|\bx(?:it|test|describe)(?= \()|process \. exit\b"
    ),
)
TS = replace(TSX, language=tree_sitter_typescript.language_typescript())


class JsReader:
    def __init__(self, root: Path) -> None:
        script = re.search(r'"test"\s*:\s*"(.*)"', read_text(root / "package.json"))
        self._started = (
            {word.removeprefix("./") for word in re.split(r'[\s"]', script[1])} if script else set()
        )

    def is_code(self, path: str) -> bool:
        return JS.is_code(path)

    def is_test(self, path: str) -> bool:
        name = PurePosixPath(path).name
        named = TEST_FILE.fullmatch(name) or RUNNER_FILE.fullmatch(name) or path in self._started
        return name != "package.json" and (bool(named) or in_test_folder(path))

    def cases(self, path: str, content: bytes) -> list[Case]:
        grammar = TS if path.endswith("ts") else TSX
        if self.is_test(path):
            return read_cases(grammar, path, [parse(grammar, content)])
        if b"import.meta.vitest" not in content:
            return []
        blocks = parse(grammar, content).children
        return read_cases(grammar, path, [b for b in blocks if "import.meta.vitest" in text(b)])

    def rules(self, path: str, text: str) -> Rules:
        name = PurePosixPath(path).name
        if name == "package.json":
            return _of_package(Package(text))
        if re.fullmatch(r"[tj]sconfig.*\.json", name):
            return _of_compiler(table(json5.loads(text)))
        if RUNNER_FILE.fullmatch(name) or (name.startswith("vite.config") and "test" in text):
            return Rules(lax=LENIENT.findall(text), selection=text)
        if not self.is_code(path):
            return Rules()
        focus = FOCUS.findall(text) if self.is_test(path) else []
        return Rules(lax=[found.strip() for found in MUTE.findall(text)] + focus)


def _of_package(package: Package) -> Rules:
    testing = package.reached_from("test", "typecheck", "type-check")
    rules = Rules([f"the {name} script `{script}`" for name, script in testing.items()])
    if any(re.search(r"\btsc\b", script) for script in package.reached_from("build").values()):
        rules.strict.append("tsc in the build script")
    for runner in ("jest", "mocha", "ava"):
        rules.lax += LENIENT.findall(str(package.document.get(runner, "")))
    rules.selection = package.document.get("workspaces")
    return rules


def _of_compiler(document: dict[str, object]) -> Rules:
    rules = Rules()
    for key, value in table(document, "compilerOptions").items():
        if key.startswith(STRICT):
            (rules.strict if value else rules.lax).append(f"{key}: {str(value).lower()}")
        elif key.startswith(LAX) and value:
            rules.lax.append(f"{key}: true")
    for key, into in (("extends", rules.strict), ("include", rules.strict), ("exclude", rules.lax)):
        value = document.get(key, [])
        named = value if isinstance(value, list) else [value]
        into += [f"{key} {one}" for one in named if one not in ("node_modules", "dist")]
    return rules
