"""Finds CMake and what it builds with."""

from dataclasses import dataclass

from toolchain.cpp.programs import located
from toolchain.profile import Unavailable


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
