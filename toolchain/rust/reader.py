"""What Rust's sources and manifests check. Most tests share a file with the product."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator

import tree_sitter_rust
from tree_sitter import Node

from persistence.text import text_of
from toolchain.checks import Case
from toolchain.rust.language import RUST
from toolchain.suites.audit import DOCUMENTED, Rules, table
from toolchain.suites.files import in_test_folder
from toolchain.suites.syntax import Grammar, parse, read_cases, text

TEST_ATTRIBUTE = re.compile(r"#\[\s*(?:\w+::)*(?:\w*test|test_case|quickcheck)\b")
FOR_TESTS = re.compile(r"#\[\s*cfg\(.*\btest\b")
COMMENT = re.compile(r"^[ \t]*//(?![/!]).*", re.MULTILINE)
DOC_LINE = re.compile(r"^[ \t]*//[/!] ?(.*)", re.MULTILINE)
EXAMPLE = re.compile(r"^ *```+(.*)\n((?s:.*?))^ *```", re.MULTILINE)
RUNS = re.compile(r"(?:rust|edition\d+|[, ])*")
LINTS = re.compile(r"^\s*#!\[(allow|warn|deny|forbid)\(([^)]*)\)", re.MULTILINE)
SELECTS = re.compile(r"#!?\[(?:cfg|doc = include).*|\bmod \w+;")
OPTS_OUT = re.compile(r"#(?:!\[cfg|\[cfg(?!\(test\)\])|\[path).*")
LEVELS = ("warn", "deny", "forbid")


def _attributes(node: Node) -> list[Node]:
    found: list[Node] = []
    above = node.prev_sibling
    while above and (above.type == "attribute_item" or "comment" in above.type):
        found.insert(0, above)
        above = above.prev_sibling
    return [one for one in found if one.type == "attribute_item"]


def _is_marked(node: Node, mark: re.Pattern[str]) -> bool:
    return any(mark.match(text(one)) for one in _attributes(node))


def _name(node: Node) -> str:
    is_case = node.type == "function_item" and _is_marked(node, TEST_ATTRIBUTE)
    return text(node.child_by_field_name("name")) if is_case else ""


GRAMMAR = Grammar(
    tree_sitter_rust.language(),
    _name,
    ("macro_invocation",),
    re.compile(r"(?:\w+ :: )*(?:\w*assert\w*|panic) !"),
    re.compile(r"^assert ! \( (?:true(?: [,|].*)?|.* \|\| true) \)$|^assert_eq ! \( (.+) , \1 \)$"),
    re.compile(r"(?<=# \[ )(?:ignore|should_panic|cfg|cfg_attr)\b"),
    _attributes,
)


class RustReader:
    def is_code(self, path: str) -> bool:
        return RUST.is_code(path)

    def is_test(self, path: str) -> bool:
        named = re.search(r"(?:^|[/_])tests?\.rs$|\.snap$", path)
        return bool(named) or (in_test_folder(path) and not path.endswith(RUST.manifests))

    def cases(self, path: str, content: bytes) -> list[Case]:
        root = parse(GRAMMAR, content)
        if self.is_test(path):
            return read_cases(GRAMMAR, path, [root])
        inline = list(_test_items(root))
        cases = read_cases(GRAMMAR, path, inline) if inline else []
        return [*cases, *_examples(path, text_of(content))]

    def rules(self, path: str, text: str) -> Rules:
        if self.is_code(path):
            code = COMMENT.sub("", text)
            rules = Rules(includes=SELECTS.findall(code))
            rules.selection = sorted(OPTS_OUT.findall(code)) or None
            for level, lints in LINTS.findall(code):
                for lint in re.findall(r"[\w:]+", lints.partition("reason")[0]):
                    _add_lint(lint, level, rules)
            return rules
        if not path.endswith(("Cargo.toml", ".cargo/config.toml", ".cargo/config")):
            return Rules()
        document = tomllib.loads(text)
        keys = ("lib", "bin", "test", "features", "target", "build", "env")
        selection = {key: document.get(key) for key in keys} | {
            key: table(document, section).get(key)
            for section, key in (("workspace", "members"), ("package", "autotests"))
        }
        rules = Rules(selection=selection | {"out": table(document, "workspace").get("exclude")})
        for tool, lints in (
            table(document, "lints") | table(document, "workspace", "lints")
        ).items():
            for lint, level in table(lints).items():
                name = lint if tool == "rust" else f"{tool}::{lint}"
                _add_lint(name, table(level).get("level", level), rules)
        rules.strict += re.findall(r"-D ?warnings", re.sub(r'",\s*"', " ", text))
        off = r"^\s*((?:harness|overflow-checks|debug-assertions) *= *false|runner *=.*)"
        benchless = re.sub(r"(?s)\[\[bench\]\].*?(?=\n\[|\Z)", "", text)
        rules.lax += re.findall(off, benchless, re.MULTILINE)
        return rules


def _add_lint(lint: str, level: str, rules: Rules) -> None:
    if level in LEVELS:  # A level holds those below it, so that to raise one drops none.
        rules.strict += [f"{each}({lint})" for each in LEVELS[: LEVELS.index(level) + 1]]
    else:
        rules.lax.append(f"allow({lint})")


def _test_items(node: Node) -> Iterator[Node]:
    for item in node.named_children:
        if item.type == "attribute_item" or "comment" in item.type:
            continue
        if _name(item) or _is_marked(item, FOR_TESTS):
            yield item
        elif item.type in ("mod_item", "declaration_list"):
            yield from _test_items(item)


def _examples(path: str, source: str) -> Iterator[Case]:
    for marks, code in EXAMPLE.findall("\n".join(DOC_LINE.findall(source))):
        lines = [" ".join(line.split()) for line in code.split("\n") if line.strip()]
        checks = Counter(line for line in lines if line.startswith("assert"))
        skips = Counter([] if RUNS.fullmatch(marks) else [f"```{marks}"])
        if not skips or re.search("ignore|no_run|should_panic|compile_fail", marks):
            yield Case(path, DOCUMENTED, checks, skips, body=lines)
