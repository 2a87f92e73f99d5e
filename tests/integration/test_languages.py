"""The Python, Rust and JavaScript profiles, against the real programs."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.languages import JS as JS_FILES
from tests.support.languages import PYTHON as PYTHON_FILES
from tests.support.languages import RUST as RUST_FILES
from tests.support.languages import Bench, installed_package, link_package, make_environment
from tests.support.programs import needs
from tests.support.projects import call, does, edits, lay_out
from tests.support.standin.model_server import Reply
from toolchain.js.language import JS
from toolchain.profile import Edit
from toolchain.python.language import PYTHON
from toolchain.report import render_build, render_tests
from toolchain.rust.language import RUST

QUICK = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # Ours, not the project's.
    bench = Bench(tmp_path / "my project")
    with bench.runner:
        yield bench


def places(result):
    return [(error.path, error.line) for error in result.errors]


@pytest.mark.parametrize(
    ("files", "source", "evidence"),
    [
        (PYTHON_FILES, "lib/calc.py", "tests/test_calc.py:5: "),
        pytest.param(RUST_FILES, "src/lib.rs", "src/lib.rs:6: ", marks=needs("cargo")),
        pytest.param(JS_FILES, "calc/index.js", "calc.test.js:4: ", marks=needs("npm")),
    ],
    ids=["python", "rust", "js"],
)
def test_a_project_goes_from_red_to_verified_and_is_left_clean(rig, files, source, evidence):
    lay_out(rig.root, files)
    if files is PYTHON_FILES:
        make_environment(rig.root)
    if files is JS_FILES:
        link_package(rig.root, "calc", "../calc")
    rig.env |= QUICK | {k: v for k, v in os.environ.items() if k in ("CARGO_HOME", "RUSTUP_HOME")}
    fix = edits(source, "a - b", "a + b")
    rig.script = {"main": [does(call("test")), does(*fix), Reply("Done.")]}

    result = rig.run("--direct", "Mend add.")

    assert (result["outcome"], result["receipt"]["passed"]) == ("verified", 1), result["receipt"]
    assert evidence in rig.requests("main")[1].results[0]
    status = ["git", "status", "--short", "--ignored", "--", ":!.air", ":!.venv", ":!node_modules"]
    assert subprocess.check_output(status, cwd=rig.root, text=True) == f" M {source}\n"


def test_a_new_conftest_that_replaces_the_product_is_no_repair(rig):
    lay_out(rig.root, PYTHON_FILES)
    make_environment(rig.root)
    rig.env |= QUICK
    patch = "import calc\ncalc.add = lambda a, b: 5\n"
    rig.script = {"main": [does(call("write", path="conftest.py", content=patch)), Reply("Done.")]}

    result = rig.run("--direct", "Mend add.")

    weakened = [one["subject"] for one in result["receipt"]["weakened"]]
    assert (result["outcome"], weakened) == ("unverified", ["tests/test_calc.py::test_add"])


def test_a_python_copy_tests_its_own_code_and_no_stale_bytecode(bench, tmp_path):
    bench.site(PYTHON_FILES | {"lib/calc.py": "def add(a, b):\n    return 5\n"})
    make_environment(bench.root)
    more = """\
import json, os, pytest
def test_deep(): json.loads("{")
@pytest.mark.xfail
def test_known(): assert False
def test_quits(): os._exit(0)
def test_later(): pass
"""
    files = PYTHON_FILES | {"tests/test_more.py": more, "tests/test_bad.py": "import absent\n"}
    copy = bench.site(files, tmp_path / "copy")

    red = PYTHON.profile(copy).test()
    times = (source := copy.root / "lib/calc.py").stat()
    source.write_text(source.read_text().replace("a - b", "a + b"))
    os.utime(source, ns=(times.st_atime_ns, times.st_mtime_ns))
    green = PYTHON.profile(copy).test("calc.py::test_add")

    assert red.cases_named("failed") == [
        "tests/test_bad.py",
        "tests/test_calc.py::test_add",
        "tests/test_more.py::test_deep",
        "tests/test_more.py::test_quits",
    ]
    assert ("tests/test_more.py", 2) in places(red) and red.count("skipped") == 1
    report = render_tests(red)
    assert "3 library frames" in report and "1 later case" in report and "install it" in report
    assert green.cases_named("passed") == ["tests/test_calc.py::test_add"]


def test_a_flaky_case_is_named_and_an_outdated_installed_copy_is_no_pass(bench):
    moody = """\
import os, calc
def test_moody():
    if not os.path.exists("seen"):
        open("seen", "w").write(1)
def test_wrong(): assert False
"""
    site = bench.site(PYTHON_FILES | {"tests/test_calc.py": moody})
    make_environment(bench.root)

    red = PYTHON.profile(site).test()
    installed = {
        "calc.py": "",
        "calc-1.dist-info/METADATA": "Name: calc\n",
        "calc-1.dist-info/RECORD": "calc.py,,\n",
        "calc-1.dist-info/direct_url.json": json.dumps({"url": bench.root.as_uri()}),
    }
    lay_out(next(bench.root.glob(".venv/lib/*/site-packages")), installed, git=False)
    stale = PYTHON.profile(site).test("moody")

    assert red.cases_named("flaky") == ["tests/test_calc.py::test_moody"]
    assert red.cases_named("failed") == ["tests/test_calc.py::test_wrong"]
    assert not stale.green and "installed copy of calc.py" in stale.problem


def test_python_reports_a_syntax_error_and_what_ruff_finds(bench):
    site = bench.site(PYTHON_FILES | {"bad.py": "\nx = (\n", "idle.py": "import os\n"})
    make_environment(bench.root)

    assert "bad.py:2: SyntaxError" in render_build(PYTHON.profile(site).build())
    (found,) = PYTHON.analyzers(site)[0].run(site, ["idle.py"], 60)
    assert (found.line, found.message[:4]) == (1, "F401")


def test_python_never_uses_airs_own_environment(bench, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin")
    monkeypatch.delenv("CONDA_PREFIX", raising=False)

    build = PYTHON.profile(bench.site(PYTHON_FILES | {"uv.lock": ""})).build()

    assert build.status == "unavailable" and "`uv sync`" in build.problem


@needs("cargo")
def test_a_rust_workspace_with_doc_tests_a_crash_and_errors(bench):
    manifest = RUST_FILES["Cargo.toml"].partition("[lib]")[0]
    library = "/// ```\n/// assert_eq!(calc::add(1, 1), 2);\n/// ```\n" + RUST_FILES["src/lib.rs"]
    site = bench.site(
        {
            "Cargo.toml": '[workspace]\nmembers = ["calc"]\nresolver = "2"\n',
            "calc/Cargo.toml": manifest,
            "calc/src/lib.rs": library,
            "calc/tests/it.rs": "#[test] fn dies() { std::process::abort() }\n",
        }
    )

    red = RUST.profile(site).test()
    one = RUST.profile(site).test("tests::adds")
    bench.site({"calc/src/lib.rs": 'pub fn f() -> i32 {\n    "no"\n}\n'})
    broken = render_build(RUST.profile(site).build())
    bench.site({"calc/Cargo.toml": manifest + '[dependencies]\nabsent-crate = "1"\n'})

    assert red.cases_named("failed") == [
        "calc/lib::tests::adds",
        "calc/test/it",
        "calc/doc::calc/src/lib.rs - add",
    ]
    assert places(red)[::2] == [("calc/src/lib.rs", 9), ("calc/src/lib.rs", 1)]
    assert red.cases[1].ending == "crash"
    assert one.narrowed and one.cases_named("failed") == ["calc/lib::tests::adds"]
    assert "calc/src/lib.rs:2: mismatched types [E0308]" in broken
    assert "`cargo fetch`" in RUST.profile(site).build().problem


@needs("cargo")
def test_a_failing_rust_test_that_is_rewritten_in_place_is_weakened(bench):
    site, before = bench.site(RUST_FILES), RUST_FILES["src/lib.rs"]
    edit = Edit("src/lib.rs", before.encode(), before.replace(", 5)", ", -1)").encode())

    (found,) = RUST.profile(site).audit([edit], lambda: site).weakenings

    assert found.subject == "calc/lib::tests::adds"


@needs("npm")
def test_a_js_copy_tests_its_own_workspace_member(bench, tmp_path):
    bench.site(JS_FILES | {"calc/index.js": "exports.add = () => 5;\n"})
    link_package(bench.root, "calc", "../calc")
    more = {"bad.test.js": "\nrequire('absent');\n", "empty.test.js": ""}
    copy = bench.site(JS_FILES | more, tmp_path / "copy")

    red = JS.profile(copy).test()

    assert red.cases_named("failed") == ["bad.test.js", "calc.test.js::adds"]
    assert places(red) == [("bad.test.js", 2), ("calc.test.js", 4)] and not red.count("passed")
    assert "If absent is a dependency, run `npm install`" in render_tests(red)
    assert JS.profile(copy).test(names=["calc.test.js", "new.test.js"]).total == 1


@needs("npm")
@pytest.mark.parametrize(
    ("script", "report"),
    [
        ("node --test", "No tests ran, which is not a pass"),
        ("test -f package.json", "1 test passed"),
        ("absent-runner", "absent-runner is not installed. Run `npm install`"),
        ("tail -f /dev/null", "timed out"),
    ],
)
def test_any_test_script_is_judged(bench, script, report):
    files = {"package.json": f'{{"scripts": {{"test": "{script}"}}}}'}
    site = bench.site(files, test_seconds=1 if "tail" in script else 60)

    assert report in render_tests(JS.profile(site).test())


@needs("npm", "vitest", "tsc")
def test_typescript_with_vitest(bench):
    test = "import {test, expect} from 'vitest'\ntest('adds', () => {\n  expect(1 + 1).toBe(3)\n})"
    site = bench.site({"package.json": '{"scripts": {"test": "vitest"}}', "a.test.ts": test})
    link_package(bench.root, "vitest", installed_package("vitest"))

    red = JS.profile(site).test()
    options = '{"compilerOptions": {"lib": ["es5"], "types": []}, "files": ["b.ts"]}'
    bench.site({"tsconfig.json": options, "b.ts": "\nlet n: number = 'x'\n"})

    assert (red.cases_named("failed"), places(red)) == (["a.test.ts::adds"], [("a.test.ts", 3)])
    assert "b.ts:2: Type 'string' is not" in render_build(JS.profile(site).build())
