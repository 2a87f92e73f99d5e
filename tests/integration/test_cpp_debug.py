"""Real debuggers and sanitizers, inside the sandbox."""

import hashlib
import re
import shutil
import subprocess

import pytest

from actors.builder.debugging import answer
from actors.builder.workshop import Workshop
from bus.messages.debugging import Investigate
from bus.messages.evidence import Artifact
from bus.messages.policy import Confinement
from persistence.layout import Project
from tests.support import projects
from tests.support.programs import needs
from tests.support.projects import APPROVES, DELEGATES, FIX, call, does, edits, finish
from toolchain.report import render_tests
from tools.runner import plain_wait
from tools.sandbox.runners import sandbox_problem

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason=f"needs bwrap: {sandbox_problem()}")

CMAKE = """\
cmake_minimum_required(VERSION 3.16)
project(faults CXX)
enable_testing()
add_executable(faults main.cpp)
target_link_libraries(faults pthread)
target_compile_options(faults PRIVATE -include sys/wait.h)
foreach(fault null deep assert lock wake freed leak overflow race forks watchdog)
  add_test(NAME ${fault} COMMAND faults ${fault})
endforeach()
set(script sh ${CMAKE_SOURCE_DIR}/run.sh $<TARGET_FILE:faults>)
add_test(NAME script_crash COMMAND ${script} null)
add_test(NAME script_hang COMMAND ${script} wake)
set_tests_properties(lock wake script_hang PROPERTIES TIMEOUT 1)
"""
MAIN = """\
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
int load(int* cell) { int tries = 3; return *cell + tries; }
int dive(int depth) { return dive(depth + 1) + 1; }
pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t ready = PTHREAD_COND_INITIALIZER; long total, counted;
void* enter(void*) { int ticket = 7; pthread_mutex_lock(&gate); return &gate + ticket; }
void await() { pthread_cond_wait(&ready, &gate); }
void lose() { for (int i = 0; i < 9; i++) *new int = i; }
int main(int count, char** words) {
  auto is = [&](const char* fault) { return !strcmp(words[1], fault); };
  pthread_mutex_lock(&gate);
  if (is("null")) return load(nullptr);
  if (is("deep")) return dive(0);
  if (is("assert")) assert(count == 9);
  if (is("wake")) await();
  if (is("leak")) lose();
  if (is("overflow")) printf("%d", count + 2147483647);
  if (is("freed")) { int* cell = new int; delete cell; load(cell); }
  if (is("ask")) { int n; scanf("%d", &n); printf("tty %d, twice %d", isatty(0), 2 * n); }
  if (is("lock")) {
    pthread_t thread;
    for (int i = 0; i < 2; i++) pthread_create(&thread, nullptr, enter, nullptr);
    pthread_join(thread, nullptr);
  }
  auto count_up = [](void*) -> void* { total++; __atomic_store_n(&counted, 1, 0); return 0; };
  if (is("race")) {
    pthread_t thread;
    pthread_create(&thread, nullptr, count_up, nullptr);
    // A relaxed flag orders the two in time without making them safe.
    while (!__atomic_load_n(&counted, __ATOMIC_RELAXED)) {}
    total = 5;
    pthread_join(thread, nullptr);
  }
  if (is("forks")) { int status; if (!fork()) load(nullptr); wait(&status); return status != 0; }
  if (is("watchdog")) {
    pthread_t thread;
    pthread_create(&thread, nullptr, enter, nullptr);
    while (__atomic_load_n(&gate.__data.__lock, __ATOMIC_RELAXED) != 2) {}  // It has a waiter.
    __builtin_abort();
  }
}
"""
SCRIPT = 'folder=$(dirname "$1")\nls "$folder" | wc -l\n"$@"\nexit $?\n'


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    def keep(log, summary):
        return Artifact(hash=hashlib.sha256(log).hexdigest(), size=len(log), summary=summary)

    root = tmp_path_factory.mktemp("debug") / "my 项目"
    projects.lay_out(root, {"CMakeLists.txt": CMAKE, "main.cpp": MAIN, "run.sh": SCRIPT})
    project = Project(root)
    project.locks.mkdir(parents=True, exist_ok=True)
    with Workshop(project, plain_wait, keep, lambda *_: None, Confinement()) as workshop:
        assert workshop.build("").status == "passed"
        yield workshop


@pytest.fixture(params=[pytest.param(name, marks=needs(name)) for name in ("gdb", "lldb")])
def debugger(request, monkeypatch):
    if request.param == "lldb":
        hide(monkeypatch, "gdb")


def hide(monkeypatch, *programs):
    which = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name, **more: None if name in programs else which(name, **more)
    )


def ask(workshop, action, **fields):
    return answer(Investigate(confinement=Confinement(), action=action, **fields), workshop).text


def first_place(text):
    return re.search(r"main\.cpp:\d+", text)[0]


def report(workshop, name):
    return render_tests(workshop.test(name).result)


def test_a_deadlock_gives_every_threads_stack(workshop, debugger):
    text = report(workshop, "lock")
    assert first_place(text) == "main.cpp:10", text
    assert "each of 2 threads waits for a lock in enter" in text and "main.cpp:27: " in text


@needs("gdb")
@pytest.mark.parametrize(
    ("name", "line", "words"),
    [
        ("null", 6, "tries=3"),
        ("deep", 7, "stack overflow"),
        ("assert", 18, "count == 9"),
        ("wake", 11, "waits to be notified"),
    ],
)
def test_a_failure_is_reported_at_its_line(workshop, name, line, words):
    text = report(workshop, name)
    assert first_place(text) == f"main.cpp:{line}" and words in text, text


@needs("gdb")
def test_an_abort_over_a_hang_shows_the_threads_that_wait(workshop):
    text = report(workshop, "watchdog")
    assert "main.cpp:10: [watchdog] meanwhile a thread waits for a lock in enter" in text, text
    assert "counts as one test" in text


def test_no_debugger_names_the_cure(workshop, monkeypatch):
    hide(monkeypatch, "gdb", "lldb")
    assert "Install gdb" in report(workshop, "null")


def test_a_breakpoint_gives_values(workshop, debugger):
    text = ask(
        workshop, "run", test="deep", at="main.cpp:17 if count == 2", expressions=["-count", "no"]
    )
    assert text.startswith("-count = -2\nno = ") and "main.cpp:17: stopped" in text, text


@needs("gdb")
def test_a_core_file_gives_frames_and_locals(workshop, debugger):
    root = workshop.site.root
    program = next(path for path in workshop.site.build_root.rglob("faults") if path.is_file())
    dump = ["gdb", "-nx", "-batch", "-ex", "run", "-ex", "gcore core", "--args", program, "null"]
    subprocess.run(dump, cwd=root, check=True, capture_output=True)
    text = ask(workshop, "core", argv=["faults"], at="core", expressions=["tries + 1"])
    assert "main.cpp:6: crashed with SIGSEGV" in text, text
    assert "tries=3" in text and "tries + 1 = 4" in text, text


def test_sanitizers_find_what_the_tests_pass(workshop):
    text = ask(workshop, "asan", test="freed|leak")
    assert "main.cpp:6: " in text and "heap-use-after-free" in text and "main.cpp:22: freed" in text
    assert "main.cpp:12: " in text and "leak" in text, text
    text = ask(workshop, "ubsan", argv=["faults", "overflow"])
    assert text.startswith("main.cpp:21: runtime error: signed integer overflow"), text
    assert workshop.test("freed|leak|overflow").result.green


def test_a_program_is_typed_to_on_a_terminal(workshop):
    text = ask(workshop, "pty", argv=["faults", "ask"], input="21\n")
    assert text.startswith("Exit code 0.\n21\ntty 1, twice 42"), text


def test_only_the_projects_programs_and_cores_are_opened(workshop):
    assert "has no program" in ask(workshop, "pty", argv=["/bin/true"])
    assert "inside the project" in ask(workshop, "core", argv=["faults"], at="/bin/true")
    assert "just one of" in ask(workshop, "run", test="l")


@needs("gdb")
def test_the_debugger_must_clean_up_and_prove_its_repair(rig):
    projects.lay_out(rig.root, projects.BROKEN)
    probe = "b; // AIR_DEBUG"
    rig.script = {
        "main": DELEGATES,
        "executor": [does(finish("completed"))],
        "debugger": [
            does(call("debug", action="run", at="add if b == 3", print=["a - b"])),
            does(*edits("src/calc.cpp", "b;", probe), finish("fixed")),
            does(*edits("src/calc.cpp", probe, "b;"), finish("fixed")),
            does(*FIX, finish("fixed")),
        ],
        "reviewer": APPROVES,
    }

    assert rig.run("Mend add.")["outcome"] == "verified"

    seen = rig.requests("debugger")[-1].text
    assert "a - b = -1" in seen and "lines first: src/calc.cpp:2" in seen
    assert "it still fails" in seen


def test_tsan_gives_both_sides_of_a_race(workshop):
    text = ask(workshop, "tsan", test="race")
    assert "data race" in text and "main.cpp:29: " in text and "main.cpp:35: " in text, text
    assert "data race" in ask(workshop, "tsan", argv=["faults", "race"])


@needs("gdb")
@pytest.mark.parametrize(
    ("name", "line", "words"),
    [
        ("script_crash", 6, "a child process crashed with SIGSEGV in load"),
        ("script_hang", 11, "waits to be notified"),
        ("forks", 6, "a child process crashed with SIGSEGV in load"),
    ],
)
def test_a_child_process_is_followed(workshop, name, line, words):
    text = report(workshop, name)
    assert first_place(text) == f"main.cpp:{line}" and words in text, text
