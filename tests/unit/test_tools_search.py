import os
import subprocess

import pytest

from bus.messages.policy import Policy, Rule
from tests.support.host import Bench
from tools import files, patterns, search
from tools.host import Interrupted
from tools.tool import ToolError

SOURCES = ["a.cpp", "nested/n.h", "src/b.cpp", "src/deep/源 c.h"]
SKIPPED = ["src/x.o", "out/y.cpp", "build/CMakeCache.txt", "build/z.cpp", ".air/shared/s.cpp"]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture(params=["repository", "plain folder"])
def project(bench, request):
    bench.put(".gitignore", "*.o\nout/\n")
    for name in SOURCES + SKIPPED:
        bench.put(name, "needle\n")
    for folder in ["nested", "."][: 1 + (request.param == "repository")]:
        subprocess.run(["git", "init", "-q"], cwd=bench.root / folder, check=True)
    return bench


def test_glob(project):
    def found(pattern, path=""):
        return project.call("glob", pattern=pattern, path=path).text.split("\n")

    assert found("*.{cpp,h,o}") == SOURCES
    assert found("**/*") == [".gitignore", *SOURCES]
    assert found("src/*") == found(f"{project.root}/src/*.cpp") == ["src/b.cpp"]
    assert found("*", "src") == found("src/") == SOURCES[2:]
    assert found("./*.cpp") == found("[!b].CPP") == ["a.cpp"]
    assert found("out/*.cpp") == ["out/y.cpp"]
    assert found("nowhere/*") == ["No files match."]


def test_grep(project):
    def found(**where):
        return project.call("grep", pattern="needle", **where).text.split("\n")

    assert found() == [f"{name}:1:needle" for name in SOURCES]
    assert found(path="src", glob="*.cpp") == ["src/b.cpp:1:needle"]
    assert found(path="src/x.o") == ["src/x.o:1:needle"]
    assert not (project.root / ".air/local").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize("pattern", [r"(?i)\bINT\b|zzz", r"^\s*int", r"[[:alpha:]]\d", "的和$"])
def test_grep_sees_what_read_sees(bench, encoding, pattern):
    bench.put("a.c", "\r\nint a1; // 计算两个数的和\r\n".encode(encoding))
    assert bench.call("grep", pattern=pattern).text == "a.c:2:int a1; // 计算两个数的和"


def test_grep_in_an_artifact_shows_the_match_in_a_long_line(bench):
    address = bench.host.keep(b"x" * 9000 + b"error" + b"y" * 9000, "log").address
    text = bench.call("grep", pattern="error", path=address).text
    assert text == f"{address}:1:…{'x' * 50}error{'y' * 145}…"


def test_what_is_left_out_is_named(bench):
    for number in range(205):
        bench.put(f"{number:03}.c", "a\n" * 60)
    assert bench.call("glob", pattern="*").text.endswith("199.c\n[5 more; narrow the pattern]")
    *shown, more, stopped = bench.call("grep", pattern="a").text.split("\n")
    assert shown[-1] == "001.c:40:a"
    assert more.startswith("[More matches: 001.c (20), 002.c (60),")
    assert stopped.startswith("[Stopped at 031.c")


def test_odd_files_do_not_stop_a_search(bench):
    bench.put("a.o", b"a\0\0\0")
    bench.put(os.fsdecode(b"\xff.c"), "a")
    os.truncate(bench.put("huge", ""), files.FILE_BYTES + 1)
    os.mkfifo(bench.root / "pipe")
    (bench.root / "link").symlink_to("pipe")
    assert bench.call("grep", pattern="a").text == (
        "\ufffd.c:1:a\n[1 too big or unreadable, not searched: huge]"
    )


@pytest.mark.parametrize(
    ("pattern", "words"),
    [("f(", "literal"), ("(a|aa)+$", "too slow"), ("(a{9999}){9999}", "too large")],
)
def test_a_bad_pattern_is_refused(bench, monkeypatch, pattern, words):
    monkeypatch.setattr(patterns, "MATCH_SECONDS", 0.02)
    bench.put("a", "a" * 60 + "!")
    with pytest.raises(ToolError, match=words):
        bench.call("grep", pattern=pattern)


def test_a_long_search_can_be_interrupted_and_has_an_end(bench, monkeypatch):
    def interrupt(fds, timeout):
        raise Interrupted

    bench.put("a", "a")
    monkeypatch.setattr(search, "PULSE_SECONDS", 0)
    monkeypatch.setattr(search, "SEARCH_SECONDS", 0)
    assert "was ended after 0 s" in bench.call("grep", pattern="a").text
    bench.host.wait = interrupt
    with pytest.raises(Interrupted):
        bench.call("grep", pattern="a")


def test_grep_shows_the_lines_after_a_match_on_request(tmp_path):
    bench = Bench(tmp_path)
    (bench.root / "a.cpp").write_text("int f() {\n  return 1;\n}\nint x;\n")

    found = bench.call("grep", pattern=r"f\(", after=2).text

    assert found == "a.cpp:1:int f() {\n2|  return 1;\n3|}"
    assert not bench.call("edit", path="a.cpp", old_string="1", new_string="2").is_error


def test_a_search_of_a_folder_leaves_out_what_may_not_be_read(tmp_path):
    bench = Bench(tmp_path)
    bench.host.policy = Policy(rules=[Rule(action="deny", tool="read", pattern="customers/")])
    bench.put("customers/a.txt", "needle")
    bench.put("b.txt", "needle")

    assert bench.call("grep", pattern="needle").text == "b.txt:1:needle"
