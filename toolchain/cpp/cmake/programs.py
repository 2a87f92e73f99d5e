"""Finds CMake and what it builds with."""

import os
import shutil
import sys
from dataclasses import dataclass

from toolchain.profile import Unavailable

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


@dataclass(frozen=True)
class Programs:
    cmake: str
    ctest: str
    builder: str
    generator: str

    @classmethod
    def find(cls) -> "Programs":
        cmake, ctest, ninja = located("cmake"), located("ctest"), located("ninja")
        if not (cmake and ctest):
            raise Unavailable("CMake is not installed. Install it: `apt install cmake`.")
        if not (builder := ninja or located("make")):
            raise Unavailable("Neither Ninja nor Make is installed: `apt install ninja-build`.")
        return cls(cmake, ctest, builder, "Ninja" if ninja else "Unix Makefiles")

    @property
    def keep_going(self) -> list[str]:
        return ["-k", "0"] if self.generator == "Ninja" else ["-k"]


def located(*names: str) -> str | None:
    """Beside the interpreter is where PyPI's programs are."""
    folders = (None, os.path.dirname(sys.executable))
    found = (shutil.which(name, path=folder) for folder in folders for name in names)
    return next(filter(None, found), None)
