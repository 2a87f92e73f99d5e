"""How the programs of every build system are found and run."""

import os
import shutil
import sys

# Messages in English, without colour, and free of the options of a `make` that started air.
ENVIRONMENT = {
    "LC_ALL": "C.UTF-8",
    "LANGUAGE": "C",
    "CLICOLOR_FORCE": "0",
    "NINJA_STATUS": "[%f/%t] ",
    "MAKEFLAGS": "",
    "MAKELEVEL": "0",  # If a make started air, the top Makefile would pass for a sub-make.
    "GNUMAKEFLAGS": "--output-sync=target",  # As an option, Make before 4.0 would refuse it.
}


def located(*names: str) -> str | None:
    """Beside the interpreter is where PyPI's programs are."""
    folders = (None, os.path.dirname(sys.executable))
    found = (shutil.which(name, path=folder) for folder in folders for name in names)
    return next(filter(None, found), None)
