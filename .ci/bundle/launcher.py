"""The tarball's two programs: `air`, and `air-python`, which is its `sys.executable`.

`air-python` takes `-m MODULE`, `-c TEXT` or a file, as Python does. So the rest of air starts its
processes in one way, bundled or not.
"""

import os
import runpy
import sys
from importlib import import_module

PYTHON = "air-python"
ISOLATING = set("EIPS")  # Options that a bundle obeys anyway.


def restore_environment() -> None:
    """Compilers and commands must not load the bundle's libraries. Our loader has read the path."""
    os.environ.pop("LD_LIBRARY_PATH", None)
    if (users := os.environ.pop("LD_LIBRARY_PATH_ORIG", None)) is not None:
        os.environ["LD_LIBRARY_PATH"] = users
    for name in [name for name in os.environ if name.startswith("_PYI_")]:
        del os.environ[name]  # Without them, each bundled child sets its own path again.


def act_as_python(words: list[str]) -> None:
    match words:
        case ["-m", module, *arguments]:
            sys.argv = [module, *arguments]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case ["-c", text, *arguments]:
            sys.argv = ["-c", *arguments]
            exec(text, {"__name__": "__main__"})
        case ["-X", "utf8", *rest]:
            act_as_python(rest)
        case [option, *rest] if option.startswith("-") and set(option[1:]) <= ISOLATING:
            act_as_python(rest)
        case [file, *_] if not file.startswith("-"):
            sys.argv = words
            runpy.run_path(file, run_name="__main__")
        case _:
            sys.exit(f"{PYTHON} takes -m MODULE, -c TEXT or a file. The program to run is `air`.")


def main() -> None:
    restore_environment()
    del sys.frozen  # Every library lies as pip put it, and needs no special case.
    folder, program = os.path.split(sys.executable)
    sys.executable = os.path.join(folder, PYTHON)
    if program == PYTHON:
        act_as_python(sys.argv[1:])
    else:
        import_module("ui.entry").main()


main()
