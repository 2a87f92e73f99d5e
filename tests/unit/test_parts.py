"""Which parts a project has, and how their names are kept apart."""

from pathlib import Path

import pytest

from persistence.errors import ConfigError
from persistence.settings.project_file import BuildSettings
from tests.support.languages import Bench
from tests.support.projects import lay_out
from toolchain.coverage import changes_by_part
from toolchain.parts import Part, parts_of
from toolchain.rebase import Rebaser

CPP = {"CMakeLists.txt": "", "src/a.cpp": ""}
PACKAGING = {"pyproject.toml": "[build-system]\n[project]\n", "setup.py": "", "gen.py": "print 1"}
PYTEST = {"pyproject.toml": "[project]\n", "tests/test_a.py": "def test_a(): ...\n"}
NPM = {"package.json": '{"scripts": {"test": "echo Go && node --test"}}', "a.js": ""}
SITE = {"package.json": '{"scripts": {"build": "vite", "test": "echo None"}}', "a.js": ""}
CRATE = {"Cargo.toml": "[package]\n", "src/lib.rs": "#[test] fn a() {}"}
IDLE_CRATE = CRATE | {"src/lib.rs": ""}
WORKSPACE = '\ufeff[workspace]\r\nmembers = ["crates/*"]\r\nexclude = ["crates/b"]\r\n'


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (CPP | under("lib", CPP), [""]),
        (under("a", CPP) | under("apps/b", CPP) | under("a/inner", CPP), ["a", "apps/b"]),
        (under("third_party/z", CPP) | under("examples", CPP) | under("tests/x", CPP), []),
        ({".gitignore": "\ufeff/old/\r\n"} | under("old", CPP) | under("new", CPP), ["new"]),
        ({"Makefile": "all:\n"} | under("native", CPP), [""]),
        ({"site/Makefile": "html:\n"}, []),
        (CPP | PACKAGING | {"tests/test_cli.py": "exit(0)"} | under("site", SITE), [""]),
        (CPP | PYTEST | under("web", NPM) | under("docs", NPM), ["", "python", "web"]),
        (PYTEST | under("inner", PYTEST), [""]),
        (PYTEST | {"pytest.ini": "[pytest]\ntestpaths = tests\n"} | under("a", PYTEST), ["", "a"]),
        (PYTEST | {"pytest.ini": "[pytest]\ntestpaths =\n */tests\n"} | under("a", PYTEST), [""]),
        (NPM | under("web", NPM) | under("site", SITE), ["", "web"]),
        (NPM | {"pnpm-workspace.yaml": ""} | under("web", NPM), [""]),
        (CRATE | under("tool", CRATE) | under("fuzz", IDLE_CRATE), ["", "tool"]),
        (
            CRATE | {"Cargo.toml": WORKSPACE} | under("crates/a", CRATE) | under("crates/b", CRATE),
            ["", "crates/b"],
        ),
    ],
)
def test_parts_are_found(tmp_path, files, expected):
    lay_out(tmp_path, files, git=False)

    assert [part.label for part in parts_of(tmp_path, BuildSettings())] == expected


@pytest.mark.parametrize(
    ("files", "path", "vouched"),
    [
        (PYTEST, "pkg/speedups.c", False),
        (PYTEST, "tests/data/sample.c", True),
        (CPP | PACKAGING, "src/a.cpp", True),
        (CPP | PACKAGING, "gen.py", False),
        (CRATE | under("tool", IDLE_CRATE), "tool/src/lib.rs", False),
        (
            CRATE | {"Cargo.toml": 'tool = { path = "tool" }'} | under("tool", IDLE_CRATE),
            "tool/src/lib.rs",
            True,
        ),
    ],
)
def test_tests_vouch_only_for_what_was_built(tmp_path, files, path, vouched):
    site = Bench(tmp_path).site(files)

    assert ("" not in changes_by_part(site, parts_of(tmp_path, site.settings), [path])) == vouched


def test_project_json_replaces_the_search(tmp_path):
    lay_out(tmp_path, CPP | under("examples/one", CPP), git=False)
    settings = BuildSettings(parts={"./examples/one/": ["cpp"], ".": ["cpp"]})

    assert [part.folder for part in parts_of(tmp_path, settings)] == ["", "examples/one"]


@pytest.mark.parametrize(
    ("parts", "fault"),
    [({"..": ["cpp"]}, "outside"), ({".": ["cobol"]}, "installed"), ({"web": ["cpp"]}, "has no")],
)
def test_a_wrong_part_is_named(tmp_path, parts, fault):
    with pytest.raises(ConfigError, match=fault):
        parts_of(tmp_path, BuildSettings(parts=parts))


def test_names_and_filters_reach_only_their_own_part():
    parts = [Part("", "cpp"), Part("my-web", "js", "my-web")]
    root, web = (Rebaser(Path("/none"), part, parts) for part in parts)
    names = [root.name("a"), root.name("my-web:a"), root.name("my-web::a"), web.name("a")]

    assert len(set(names)) == 4
    assert (root.own_names(names), web.own_names(names)) == (["a", "my-web:a", "my-web::a"], ["a"])
    assert [one.own_filter(r"^my\-web:a$|^(b|c)$") for one in (root, web)] == [
        "^(b|c)$",
        "^a$|^(b|c)$",
    ]
    assert [one.own_filter("my-web:") for one in (root, web)] == [None, ""]
