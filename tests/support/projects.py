"""A small C++ project with one bug, and the scripted replies that mend it."""

import subprocess

from tests.support.standin.model_server import Reply, ToolCall

CMAKE = """\
cmake_minimum_required(VERSION 3.16)
project(calc CXX)
add_compile_options(-Wall -Werror)
add_library(calc src/calc.cpp)
enable_testing()
add_executable(calc_test tests/calc_test.cpp)
target_link_libraries(calc_test calc)
add_test(NAME calc_test COMMAND calc_test)
"""
SOURCE = "int add(int a, int b) {\n    return a - b;\n}\n"
TEST = """\
#include <cassert>
int add(int a, int b);
int main() {
    assert(add(2, 0) == 2);
    assert(add(2, 3) == 5);
}
"""
BROKEN = {"CMakeLists.txt": CMAKE, "src/calc.cpp": SOURCE, "tests/calc_test.cpp": TEST}
SOUND = BROKEN | {"src/calc.cpp": SOURCE.replace("a - b", "a + b")}


def lay_out(root, files, git=True):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (
        (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Start"]) if git else ()
    ):
        subprocess.run(["git", *identity, *command], cwd=root, check=True)


def call(name, **arguments):
    return ToolCall(name, arguments)


def does(*calls, text=""):
    return Reply(text, list(calls), thinking="Let me see.")


def edits(path, old, new):
    return [call("read", path=path), call("edit", path=path, old_string=old, new_string=new)]


def finish(status, summary="Done.", **more):
    return call("finish", status=status, summary=summary, **more)


FIX = edits("src/calc.cpp", "a - b", "a + b")
DELEGATES = [does(call("delegate", goal="Mend add.", scope="task")), Reply("It is mended.")]
APPROVES = [does(finish("approved"))]
REPAIR = {
    "main": DELEGATES,
    "executor": [does(call("test")), does(*FIX), does(call("test")), does(finish("completed"))],
    "reviewer": APPROVES,
}
