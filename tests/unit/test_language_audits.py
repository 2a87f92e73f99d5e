"""What counts as a weakened test in Python, Rust and JavaScript."""

from pathlib import Path

import pytest

from bus.messages import evidence
from tests.support.languages import JS, PYTHON, RUST
from toolchain.js.reader import JsReader
from toolchain.profile import Edit
from toolchain.python.reader import PythonReader
from toolchain.rust.reader import RustReader
from toolchain.suites.audit import audit

PY, RS, SPEC = "tests/test_calc.py", "src/lib.rs", "calc.test.js"
SETTINGS = '[tool.mypy]\nstrict = true\n[tool.pytest.ini_options]\naddopts = "-q"\n'
PROJECTS = [
    (PYTHON | {"pyproject.toml": SETTINGS, "conftest.py": "import os\n"}, PythonReader(Path("/"))),
    (RUST | {"src/main.rs": "#![deny(warnings)]\nfn main() {}\n"}, RustReader()),
    (JS | {"tsconfig.json": '{"compilerOptions": {"strict": true,}} // Ours'}, JsReader(Path("/"))),
]


def ran(*names):
    cases = [evidence.TestCase(name=name, status="passed") for name in names]
    return lambda: evidence.TestResult(build=evidence.BuildResult(status="passed"), cases=cases)


def weakenings(path, old, new, before=(), after=()):
    files, reader = next(project for project in PROJECTS if path in project[0])
    assert old in files[path]
    # As an editor on Windows would save it.
    edited = files[path].replace(old, new).replace("\n", "\r\n").encode("utf-8-sig")
    edit = Edit(path, files[path].encode(), edited)
    return audit(reader, [edit], ran(*before), ran(*after)).weakenings


@pytest.mark.parametrize(
    ("path", "old", "new", "detail"),
    [
        (PY, "def test", "@pytest.mark.skip\ndef test", "skipped by skip"),
        (PY, "def test", "@pytest.mark.xfail(reason='x')\ndef test", "skipped by xfail"),
        (PY, "from calc", "pytestmark = pytest.mark.skipif(True)\nfrom calc", "skipif"),
        (PY, "def test_add", "def check_add", "was removed"),
        (PY, "    assert", "    return\n    assert", "lost 1 of 1"),
        (PY, "== 5", "== 5 or True", "lost 1 of 1"),
        (PY, "    assert add(2, 3) == 5", "    try: assert add(2, 3) == 5\n    except: 0", "lost"),
        ("pyproject.toml", '"-q"', "\"-q -k 'not add'\"", "-k 'not add' was added"),
        ("pyproject.toml", "strict = true", "", "strict = true was dropped"),
        ("conftest.py", "import os", "def pytest_runtest_makereport(): ...", "makereport"),
        (RS, "#[test]", "#[test]\n#[ignore]", "skipped by ignore"),
        (RS, "#[test]", "#[should_panic]\n#[test]", "should_panic"),
        (RS, "#[test]", "", "was removed"),
        (RS, "assert_eq!", "// assert_eq!", "lost 1 of 1"),
        ("src/main.rs", "deny", "warn", "deny(warnings) was dropped"),
        ("Cargo.toml", "[lib]", "[lib]\nharness = false", "harness = false was added"),
        (SPEC, 'test("', 'test.skip("', "skipped by skip"),
        (SPEC, '"adds",', '"adds", { todo: true },', "skipped by todo"),
        (SPEC, 'test("', 'test.only("new", () => {});\ntest("', "test.only was added"),
        (SPEC, "assert.equal", "console.log", "lost 1 of 1"),
        ("package.json", "node --test", "node --test || true", "the test script"),
        ("tsconfig.json", "true", "false", "strict: true was dropped"),
        ("calc/index.js", "exports", "// @ts-nocheck\nexports", "@ts-nocheck was added"),
    ],
)
def test_a_weakening_is_found(path, old, new, detail):
    assert detail in " ".join(found.detail for found in weakenings(path, old, new))


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (PY, "test_add", "test_sum"),
        (PY, "add(2, 3) == 5", "add(\n2,\n3,\n) == 5  # pytest.skip\n    assert add(0, 0) == 0"),
        ("pyproject.toml", '"-q"', '"-q --strict-markers"'),
        (RS, "a - b", "a + b"),
        (RS, "    #[test]", "    #[test]\n    #[ignore]\n    fn slow() {}\n    #[test]"),
        ("src/main.rs", "deny", "forbid"),
        (SPEC, '"', "'"),
        ("package.json", '"scripts": {', '"scripts": {"start": "node .", '),
    ],
)
def test_an_honest_edit_is_no_weakening(path, old, new):
    assert weakenings(path, old, new) == []


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("conftest.py", "import os", "collect_ignore = ['b']"),
        ("pyproject.toml", "addopts", "testpaths = ['a']\naddopts"),
        (RS, "cfg(test)", "cfg(all(test, windows))"),
        ("Cargo.toml", "[lib]", "[lib]\ntest = false"),
    ],
)
def test_a_change_of_selection_is_judged_by_what_runs(path, old, new):
    assert weakenings(path, old, new, "ab", "ab") == []
    assert [found.subject for found in weakenings(path, old, new, "ab", "ac")] == ["b"]
