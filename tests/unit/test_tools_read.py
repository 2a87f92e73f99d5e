import os

import pytest

from tests.support.host import Bench
from tools.files import FILE_BYTES
from tools.read import PAGE_BYTES
from tools.tool import ToolError


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_lines_are_numbered_and_paged(bench):
    bench.put("a.c", "a\r\n\tb\fc\r\n\r\nd")
    assert bench.call("read", path="a.c").text == "1|a\n2|\tb\fc\n3|\n4|d"
    page = bench.call("read", path="a.c", offset=3, limit=1).text
    assert page == "3|\n[4 lines in all; read on with offset=4]"
    with pytest.raises(ToolError, match="has 4 lines"):
        bench.call("read", path="a.c", offset=5)
    assert bench.call("read", path=str(bench.put("empty", ""))).text == "(empty)"


@pytest.mark.parametrize(
    "content", ["\n" * 10**6, "中" * 10**6, ("中" * 500 + "\n") * 2000], ids=len
)
def test_a_page_is_bounded(bench, content):
    bench.put("a", content)
    text = bench.call("read", path="a", limit=10**9).text
    assert len(text.encode()) < PAGE_BYTES * 1.1
    assert text.endswith("]")


def test_artifacts_are_paged(bench):
    address = bench.host.keep(b"one\ntwo\xff\n", "log").address
    assert bench.call("read", path=address, offset=2).text == "2|two\ufffd"


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("src", "is a folder"),
        ("pipe", "not a regular file"),
        ("huge", "limit is 16"),
        ("a.o", "binary file"),
        ("loop", "not a regular file"),
        ("parser.cpp", r"Did you mean src/Parser\.cpp\?"),
        ("src/Parsr.cpp", r"Did you mean src/Parser\.cpp\?"),
        ("no/where", "Find it with glob"),
        ("a.o/x", "Not a directory"),
        ("a\0", "NUL"),
        ("artifact:12", "no artifact:12"),
    ],
)
def test_what_cannot_be_read(bench, path, words):
    bench.put("src/Parser.cpp", "")
    bench.put("a.o", b"\x7fELF\0\0\0\0")
    os.truncate(bench.put("huge", ""), FILE_BYTES * 100)
    os.mkfifo(bench.root / "pipe")
    (bench.root / "loop").symlink_to("loop")
    with pytest.raises(ToolError, match=words):
        bench.call("read", path=path)
