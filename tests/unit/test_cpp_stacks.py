"""Debuggers' and sanitizers' output, as captured, and the debug tool's arguments."""

import pytest

from actors.debugger.instrumentation import marked_places
from toolchain.cpp.debug.stacks import merged, read_stacks
from toolchain.cpp.output.sanitizer import SanitizerReport
from toolchain.findings import Place, Tree
from tools.debugging import GUIDES, Debug
from tools.tool import ToolError

GDB = """\
#0  0x00007ffff7cd4517 in std::thread::join() () from /lib/x86_64-linux-gnu/libstdc++.so.6
No symbol table info available.
#1  0x0000555555556628 in pay(Account&, std::function<bool (long)> const&) \
(to=@0x7fffffffe340: {mutex = {<std::__mutex_base> = {...}}, balance = 9}) at ./a b.cpp:17
        guard = {_M_device = @0x7fffffffe340}
        gone = <optimized out>
        name = 0x555555556004 "Noor"
"""
LLDB = """\
* thread #1, name = 'a', stop reason = signal SIGSEGV: invalid address (fault address: 0x0)
  * #0 get(p=0x0000000000000000) at ./a b.cpp:9
    #1 __libc_start_main
(lldb) frame select 0
#0 get(p=0x0000000000000000) at ./a b.cpp:9
(lldb) frame variable --no-args --depth 1
(int) k = 3
(N) o = {
  v = 1
}
"""


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "a b.cpp").touch()
    (tmp_path / "build").mkdir()
    return Tree(tmp_path, tmp_path / "build")


def test_gdbs_frames_lose_the_librarys_insides(tree):
    assert read_stacks(GDB, tree)[0].notes() == [
        "in pay(to={mutex = {…}, balance = 9})",
        '  locals: name="Noor"',
        "  stopped inside std::thread::join (1 library frames)",
    ]


def test_lldbs_locals_join_their_frame(tree):
    assert read_stacks(LLDB, tree)[0].notes() == ["in get(p=0x0)", "  locals: k=3"]


def test_equal_threads_merge_and_come_before_one_that_joins(tree):
    busy = "#0  spin () at a b.cpp:2\n"
    text = "".join(f"Thread {n} (LWP):\n{stack}" for n, stack in enumerate([GDB, busy, busy]))
    assert [stack.threads for stack in merged(read_stacks(text, tree))] == [["1", "2"], ["0"]]


def test_llvms_doubled_build_folder_is_resolved(tree):
    report = SanitizerReport(tree, "LeakSanitizer: detected memory leaks")
    report.read("    #1 0x561d624fb53d in lose() ./build/./build/../a b.cpp:1:36")
    assert report.finding.place == Place("a b.cpp", 1)


def test_a_column_after_a_relative_path_is_not_the_line(tree, tmp_path):
    (tmp_path / "b.cpp").touch()
    report = SanitizerReport(tree, "ThreadSanitizer: data race")
    report.read("    #0 main build/../b.cpp:6:5 (r+0xd43f1) (BuildId: 6fba690f)")
    assert report.finding.place == Place("b.cpp", 6)


def test_only_added_markers_count():
    diff = "--- a/x.c\n+++ b/x.c\n@@ -3,3 +3,4 @@\n // AIR_DEBUG\n-// AIR_DEBUG\n+REPAIR_DEBUG\n"
    assert marked_places(f"{diff}+f(); // AIR_DEBUG\n") == ["x.c:5"]


@pytest.mark.parametrize("topic", GUIDES)
def test_a_guide_is_bundled(topic):
    assert Debug(action="guide", at=topic).run(None).text.startswith("# ")


@pytest.mark.parametrize("fields", [{"at": "main\nnext"}, {"print": ["1\n2"]}, {"command": "'"}])
def test_bad_arguments_are_refused(fields):
    with pytest.raises(ToolError):
        Debug(action="run", **fields).run(None)
