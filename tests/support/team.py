"""A project of independent modules, each with one bug, and a scripted team that mends them."""

from tests.support.projects import call, does, edits, finish
from tests.support.standin.model_server import Reply

CMAKE = """\
cmake_minimum_required(VERSION 3.16)
project(modules C)
enable_testing()
foreach(name {names})
  add_executable(${{name}} src/${{name}}.c tests/${{name}}_test.c)
  add_test(NAME ${{name}} COMMAND ${{name}})
endforeach()
"""
SOURCE = "int value(void) {\n    return 0;\n}\n"
TEST = "int value(void);\nint main(void) { return value() != 1; }\n"


def modules(names):
    files = {"CMakeLists.txt": CMAKE.format(names=" ".join(names))}
    for name in names:
        files |= {f"src/{name}.c": SOURCE, f"tests/{name}_test.c": TEST}
    return files


def part(name, **more):
    return {"id": name, "goal": f"Mend {name}.", "write_area": [f"src/{name}.c"]} | more


def plans(*parts):
    return does(call("plan", tasks=list(parts)))


def module_of(request):
    return request.task.rpartition(".")[2]


def mends(request):
    return does(*edits(f"src/{module_of(request)}.c", "0", "1"), finish("completed"))


def team(*scheduler, scope="plan"):
    return {
        "main": [does(call("delegate", goal="Mend them.", scope=scope)), Reply("Mended.")],
        "scheduler": list(scheduler),
        "executor": mends,
        "reviewer": lambda _: does(finish("approved")),
        "architect": lambda _: does(finish("approved")),
    }
