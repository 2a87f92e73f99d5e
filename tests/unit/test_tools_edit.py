import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from persistence.text import Text, with_lf
from tests.support.host import Bench
from tools.files import settle
from tools.splice import narrowed, spliced
from tools.tool import ToolError


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "project")


def edited(bench, content, old, new, **more):
    file = bench.put("a.c", content)
    bench.call("read", path="a.c")
    bench.call("edit", path="a.c", old_string=old, new_string=new, **more)
    return file.read_bytes()


@pytest.mark.parametrize(
    ("encoding", "comment"),
    [
        ("gbk", "计算两个数的和"),
        ("cp1251", "Привет, мир"),
        ("cp1252", "Größe – “café”"),
        ("cp932", "二つの数の合計を計算する"),
        ("utf-16", "中文 😀"),
        ("utf-16-be", "中文"),
        ("utf-32", "中文"),
        ("utf-8-sig", "中文，"),
    ],
)
def test_text_is_read_and_written_in_the_files_encoding(bench, encoding, comment):
    code = "int other();\r\n" * 300
    source = f"int a = 1;\r\n{code}// {comment}\r\n{code}int z;"
    result = edited(bench, source.encode(encoding), "int a = 1;", f"// {comment}\nint a = 2;")
    assert result == f"// {comment}\r\n{source.replace('1', '2')}".encode(encoding)
    assert bench.call("read", path="a.c").text.startswith(f"1|// {comment}\n2|int a = 2;\n")


@pytest.mark.parametrize("junk", [b"\xff\xfe\x81", b"\xe4\xb8\xad\xe6\x96 \x81\x8d", b"\x87\x90"])
def test_bytes_that_are_not_text_survive(bench, junk):
    assert edited(bench, b"a; //%s\nb;\n" % junk, "b;", "c;") == b"a; //%s\nc;\n" % junk


def test_the_mark_for_a_bad_byte_is_never_written(bench):
    source = b"\xef\xbb\xbfa \xff b\n"
    assert edited(bench, source, "a \ufffd b", "a \ufffd c") == source.replace(b"b\n", b"c\n")
    with pytest.raises(ToolError, match="separate edits"):
        edited(bench, source, "a \ufffd b", "x \ufffd y")


def test_text_that_the_encoding_cannot_hold_is_refused(bench):
    source = "a; // 计算两个数的和\n".encode("gbk")
    with pytest.raises(ToolError, match="gbk, which cannot hold '😀'"):
        edited(bench, source, "a;", "😀;")
    assert (bench.root / "a.c").read_bytes() == source
    assert "(encoding: gbk)" in bench.call("read", path="a.c").text


@pytest.mark.parametrize(
    ("source", "old", "new", "result"),
    [
        ("a\r\nb\nc\r\n", "a\nb\nc", "a\nB\nc", "a\r\nB\nc\r\n"),
        ("a\r\nb\nc\r\n", "a\nb\nc", "A\nB\nC", "A\r\nB\nC\r\n"),
        ("a\r\nb\r\n", "a\r\n", "", "b\r\n"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\nb", "b\n", "c\n", "a\nc"),
        ("a\rb\r", "a\nb", "a\nx\nb", "a\rx\rb\r"),
        ("a\\1 $&\n", "\\1", "\\2", "a\\2 $&\n"),
        # Spaces for tabs.
        ("x:\n\tcc a\n", "    cc a", "    cc b\n    strip", "x:\n\tcc b\n\tstrip\n"),
        ("\tif (a)\n\t\tb;\n", "  if (a)\n    b;", "  if (a)\n      c;", "\tif (a)\n\t\t\tc;\n"),
        ("#define A\t\t1\n", "#define A   1", "#define A   2", "#define A\t\t2\n"),
        ("\ta\n    b\n\tc\n", "    a\n    b\n    c", "    a\n    b\n    d", "\ta\n    b\n\td\n"),
        ("\ta;\n    a;\n", "    a;", "    b;", "\ta;\n    b;\n"),
    ],
)
def test_only_what_is_named_changes(bench, source, old, new, result):
    assert edited(bench, source, old, new) == result.encode()


@pytest.mark.parametrize(
    ("source", "old", "words"),
    [
        ("a;\nb;\na;\n", "a;", "2 times.*replace_all.\n1|a;\n3|a;"),
        ("\ta;\n\t\ta;\n", "    a;", "2 times.*\n1|\ta;\n2|\t\ta;"),
        ("aaa", "aa", "2 times"),
        ("x\n" * 30 + "int total = 0;\n", "int totl = 0;", "closest.*31|int total = 0;"),
        ("a;  \nb;\n", "a;\nb;", "trailing spaces:\n1|a;  \n2|b;"),
        ("a  b\n", "a b", "not in the file"),
        ("a，b\n", "a,b", "not in the file"),
        ("a\nb\n", "1|a\n2|b", "Leave out the NUMBER"),
        ("a\n", "zzz", "Nothing is close"),
        ("a\n", "", "use write"),
        ("new\n", "new", "the same"),
    ],
)
def test_a_bad_edit_says_how_to_mend_it(bench, source, old, words):
    with pytest.raises(ToolError, match=re.compile(words.replace("|", r"\|"), re.DOTALL)):
        edited(bench, source, old, "new")
    assert not bench.host.intended


def test_replace_all_and_its_diff(bench):
    bench.put("a.c", "a\n" + "".join(f"{n}\n" for n in range(10)) + "a\n")
    bench.call("read", path="a.c")
    output = bench.call("edit", path="a.c", old_string="a", new_string="b\nc", replace_all=True)
    assert output.text == "Edited a.c in 2 places."
    assert output.diff == (
        "--- a/a.c\n+++ b/a.c\n@@ -1,4 +1,5 @@\n-a\n+b\n+c\n 0\n 1\n 2\n"
        "@@ -9,4 +10,5 @@\n 7\n 8\n 9\n-a\n+b\n+c\n"
    )


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_mode_and_links_survive(bench, link):
    file = bench.put("real.sh", "one two\n")
    file.chmod(0o751)
    os.utime(file, (1, 1))
    link(file, bench.root / "link.sh")
    bench.call("read", path=str(bench.root / "link.sh"))
    bench.call("edit", path="link.sh", old_string="one ", new_string="")
    assert file.read_text() == "two\n"
    assert file.samefile(bench.root / "link.sh")
    assert (file.stat().st_mode & 0o777, file.stat().st_mtime > 1) == (0o751, True)
    assert sorted(os.listdir(bench.root)) == ["link.sh", "real.sh"]


def test_a_file_must_be_known_as_it_is(bench):
    bench.put("a.c", "a")
    with pytest.raises(ToolError, match=r"Read a\.c before"):
        bench.call("write", path="a.c", content="b")
    bench.call("read", path="a.c")
    bench.call("edit", path="a.c", old_string="a", new_string="b")
    bench.call("edit", path="./a.c", old_string="b", new_string="c")
    bench.put("a.c", "c, and the user's")
    with pytest.raises(ToolError, match="has changed"):
        bench.call("edit", path="a.c", old_string="c", new_string="d")


def test_write_creates_as_given_and_rewrites_as_found(bench):
    assert bench.call("write", path="新/a.bat", content="a\r\n").text == "Created 新/a.bat."
    assert (bench.root / "新/a.bat").read_bytes() == b"a\r\n"
    file = bench.put("b.c", "\ufeffa\r\nb\nc")
    bench.call("read", path="b.c")
    bench.call("write", path="b.c", content="new\na\nb\nd\n")
    assert file.read_bytes() == "\ufeffnew\r\na\r\nb\nd".encode()


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("a.c/b.c", "File exists"),
        (".", "folder"),
    ],
)
def test_where_nothing_is_written(bench, path, words):
    bench.put("a.c", "")
    with pytest.raises(ToolError, match=words):
        bench.call("write", path=path, content="x")


def test_an_edit_is_settled_by_the_files_hash(bench):
    edited(bench, "a", "a", "b")
    intended = bench.host.intended[0]
    assert settle(bench.workspace, intended).seen == {"a.c": intended.after}
    bench.put("a.c", "a")
    assert settle(bench.workspace, intended) is None
    bench.put("a.c", "other")
    assert settle(bench.workspace, intended).is_error
    bench.call("write", path="new.c", content="")
    (bench.root / "new.c").unlink()
    assert settle(bench.workspace, bench.host.intended[1]) is None


@settings(derandomize=True, max_examples=200, database=None, deadline=None)
@given(
    st.lists(st.sampled_from(["a", "中", "😀", "\n", "\r\n"])).map("".join),
    st.text("a中\n"),
    st.sampled_from(["utf_8", "utf_16_le", "gb18030"]),
    st.data(),
)
def test_a_splice_changes_its_span_and_nothing_else(source, new, encoding, data):
    text = Text(source, encoding)
    units = re.findall("\r\n|.", source, re.DOTALL)
    start, end = sorted(data.draw(st.integers(0, len(units))) for _ in range(2))
    spans = list(narrowed(start, text.plain[start:end], new))
    result = spliced(source.encode(encoding), text, spans).decode(encoding)
    assert with_lf(result) == text.plain[:start] + new + text.plain[end:]
    assert result.startswith("".join(units[:start]))
    assert result.endswith("".join(units[end:]))
