"""The `code` tool, with the real clangd in the default sandbox."""

import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from actors.builder import symbols
from actors.builder.workshop import Workshop
from bus.messages.symbols import LookUp
from persistence.layout import Project
from persistence.settings.permissions import load_policy
from tests.support import projects
from tests.support.programs import needs
from tests.support.projects import call, does
from tests.support.standin.model_server import Reply
from toolchain.cpp.clangd import server
from toolchain.cpp.clangd.spots import Name
from tools.runner import plain_wait
from tools.sandbox.runners import build_confinement

pytestmark = needs("clangd")

FILES = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(web CXX)\n"
    "add_library(web router.cpp 用户.cpp)\n",
    "router.h": """\
namespace web { struct Fast;
struct Router {
    int match(int id);
    int match(const char* path);
    virtual int cost() { return 0; }
    bool operator==(const Router&) const { return true; }
};
struct Fast : Router {
    int cost() override { return 1; }
};
}
""",
    "router.cpp": """\
#include "router.h"
int web::Router::match(int id) {
    return id;
}
int web::Router::match(const char* path) { return *path; }
""",
    "用户.cpp": """\
#include "router.h"
int by_id(web::Router r) { return r.match(1); }
/* 按照路径查找用户 */ int by_path(web::Router r) { return r.match("/"); }
int later(web::Router r) { return [&] { return r.match(2); }(); }
""".replace("\n", "\r\n").encode("gbk"),
    "unbuilt.cpp": "int stray() { return 0; }\n",
}


@pytest.fixture
def ask(rig, monkeypatch):
    monkeypatch.setenv("AIR_HOME", str(rig.home))
    projects.lay_out(rig.root, FILES)
    project = Project(rig.root)

    def ask(query, symbol="", **more):
        confinement = build_confinement(load_policy(project))
        with Workshop(project, plain_wait, lambda *_: None, lambda *_: None, confinement) as shop:
            ask.last = symbols.answer(LookUp(query=query, symbol=symbol, **more), shop)
        return ask.last.text

    yield ask
    symbols._shared.stop()


def test_every_query_and_an_edit(ask, rig):
    assert ask("definition", "Router::match").splitlines() == [
        "router.cpp:2: int web::Router::match(int id) {",
        "router.cpp:5: int web::Router::match(const char* path) { return *path; }",
    ]
    for place in ({"path": "router.h", "line": 3}, {"path": "用户.cpp", "line": 2}):
        callers = ask("callers", "match", **place)
        assert "用户.cpp:2: [in by_id]" in callers and "用户.cpp:4:" in callers
        assert "by_path" not in callers
    assert "router.h:9: int cost() override" in ask("overrides", "Router::cost")
    assert "router.h:8: struct Fast" in ask("overrides", "Router")
    assert ask("source", "match", path="router.cpp", line=2).endswith("3|    return id;\n4|}")
    assert list(ask.last.seen) == ["router.cpp"]
    assert ask("definition", "Router::operator==").startswith("router.h:6:")
    assert "no references" in ask("references", "by_path")
    assert "4:   match int (const char *)" in ask("outline", path="router.h")
    assert "use grep: unbuilt.cpp" in ask("definition", "stray")
    assert "not in the compile database" in ask("outline", path="unbuilt.cpp")
    (rig.root / "router.cpp").write_text(FILES["router.cpp"] + "int fresh() { return 0; }\n")
    assert ask("definition", "fresh").startswith("router.cpp:6:")


def test_clangd_ends_when_idle_or_too_big_and_starts_again(ask, rig, monkeypatch):
    def answered():
        return ask("definition", "by_id").startswith("用户.cpp:2:")

    def leftovers():
        return list(rig.root.glob(".air/build/clangd/run-*"))

    assert answered()
    first = symbols._shared._running.server
    assert answered() and symbols._shared._running.server is first

    with monkeypatch.context() as patch:
        patch.setattr(symbols, "IDLE_SECONDS", 0)
        assert first.connection.ended.wait(10)
    assert not leftovers() and not clangds_of(rig.root)
    assert answered() and clangds_of(rig.root)

    with monkeypatch.context() as patch:
        patch.setattr(server, "MEMORY_BYTES", 1000)
        assert answered()
    assert not leftovers() and not clangds_of(rig.root)
    assert answered() and clangds_of(rig.root)


def clangds_of(root):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(FileNotFoundError, ProcessLookupError):  # It has ended meanwhile.
            found += (
                [file] if f"--compile-commands-dir={root}".encode() in file.read_bytes() else []
            )
    return found


def test_what_is_missing_is_stated(ask, rig, monkeypatch):
    monkeypatch.setattr(server, "INDEX_SECONDS", 0)
    monkeypatch.setattr(server, "OPTIONS", ("--background-index=false",))
    assert ask("references", "match").startswith("[The index is unfinished")
    (rig.root / "CMakeLists.txt").unlink()
    assert "no compile database" in ask("references", "match")
    monkeypatch.setattr(server.shutil, "which", lambda _: None)
    assert "clangd is not on PATH" in ask("references", "match")


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("::a::Box<Box<int>>::get(int) const", "a::Box::get"),
        ("bool A::operator <(A)", "A::operator<"),
    ],
)
def test_a_name_as_a_model_writes_it(written, name):
    assert str(Name.parse(written)) == name


def test_overloads_are_grouped_through_air(rig):
    projects.lay_out(rig.root, FILES)
    rig.script = {"main": [does(call("code", query="references", symbol="match")), Reply("Three.")]}

    rig.run("Who calls match?")

    places = [line.partition(": ")[0] for line in rig.requests("main")[1].results[0].splitlines()]
    assert places == [
        "router.cpp:2",
        "  用户.cpp:2",
        "  用户.cpp:4",
        "router.cpp:5",
        "  用户.cpp:3",
    ]
    status = subprocess.run(["git", "status", "--short"], cwd=rig.root, capture_output=True)
    assert status.stdout == b""
    assert list(rig.root.glob(".air/build/clangd/.cache/clangd/index/*.idx"))
