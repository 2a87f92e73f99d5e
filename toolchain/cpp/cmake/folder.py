"""Air's build folder: what it was configured from, and whether that still holds."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from bus.messages.base import Data
from persistence.text import read_text
from toolchain.cpp.cmake.cache import read_cache
from toolchain.cpp.cmake.language import commands
from toolchain.cpp.cmake.plan import QUERIES, is_script
from toolchain.cpp.cmake.programs import Programs
from toolchain.cpp.files import HEADERS, UNITS
from toolchain.own import own_folder, write_own
from toolchain.paths import suffix

STAMP = "air-stamp.json"
# CMake reads these once, into its cache.
CACHED_VARIABLES = re.compile(
    r"CC|CXX|CUDACXX|(?:C|CXX|CUDA|LD)FLAGS|CMAKE_(?!BUILD_PARALLEL_LEVEL)\w+|PKG_CONFIG_PATH"
)


class Stamp(Data):
    identity: str  # Another place, compiler or generator: nothing in the folder is of use.
    inputs: dict[str, int] = {}  # With their times. Empty until a configure run has succeeded.
    defaults: str = ""  # A changed default takes effect only in a new cache.
    globbed: list[str] = []  # The suffixes of the files that the project may glob for.
    listing: str = ""
    test_targets: list[str] = []
    shared: bool = False  # Whether its objects may serve other copies of the project.


class Folder:
    def __init__(self, root: Path, path: Path, programs: Programs, choices: object) -> None:
        self._root, self._path = root, path
        self._file = path / STAMP
        variables = sorted(
            item for item in os.environ.items() if CACHED_VARIABLES.fullmatch(item[0])
        )
        self._identity = _digest((root, path, programs, variables, choices))
        self.stamp = Stamp(identity="")
        with suppress(FileNotFoundError, ValidationError):  # A new folder, or a damaged one.
            self.stamp = Stamp.model_validate_json(self._file.read_bytes())

    def is_current(self) -> bool:
        stamp = self.stamp
        return (
            stamp.identity == self._identity
            and bool(stamp.inputs)
            and stamp.inputs == self._times(stamp.inputs)
            and stamp.listing == self._listing(stamp.globbed)
        )

    def prepare(self) -> None:
        """Removes whatever would make the next configure run differ from one in a new folder."""
        if self.stamp.identity != self._identity and self._path.exists():
            self._empty()
        if not self.stamp.inputs or self.stamp.defaults != self._defaults(self.stamp.inputs):
            self.forget_cache()
        # CMake leaves this behind when enable_testing() goes.
        (self._path / "CTestTestfile.cmake").unlink(missing_ok=True)
        queries = own_folder(self._path, ".cmake/api/v1/query")
        for query in QUERIES:
            write_own(queries / query, "")
        self._write(Stamp(identity=self._identity))

    def forget_cache(self) -> None:
        """The objects stay, and are built again only if their commands change."""
        (self._path / "CMakeCache.txt").unlink(missing_ok=True)

    def record(self, inputs: Iterable[str], test_targets: Iterable[str], shared: bool) -> None:
        cache, names = read_cache(self._path), ("CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER")
        compilers = [cache[name].value for name in names if name in cache]
        own = [str(self._path / "CMakeCache.txt"), str(self._path / "CMakeFiles/cmake.check_cache")]
        times = self._times([*inputs, *own, *compilers])
        globbed = self._globbed(times)
        self._write(
            Stamp(
                identity=self._identity,
                inputs=times,
                defaults=self._defaults(times),
                globbed=globbed,
                listing=self._listing(globbed),
                test_targets=sorted(test_targets),
                shared=shared,
            )
        )

    def remove_probes(self) -> bool:
        """Deletes the sources that identify the compiler. True if a recursive glob took them in."""
        probes = list(self._path.glob("CMakeFiles/*/CompilerId*"))
        probes = [probe for probe in probes if probe.resolve().is_relative_to(self._path.resolve())]
        for probe in probes:
            shutil.rmtree(probe)
        return bool(probes) and "/CompilerId" in read_text(self._path / "compile_commands.json")

    def _empty(self) -> None:
        """Other trees of air's, such as a sanitizer's, may be inside, and stay."""
        for entry in self._path.iterdir():
            if entry.is_symlink() or not entry.is_dir():
                entry.unlink()
            elif not any(entry.glob(f"**/{STAMP}")):
                shutil.rmtree(entry)

    def _write(self, stamp: Stamp) -> None:
        self.stamp = stamp
        write_own(self._file, stamp.model_dump_json())

    def _times(self, paths: Iterable[str]) -> dict[str, int]:
        files = {path: self._root / path for path in paths}
        return {
            path: file.stat().st_mtime_ns if file.exists() else 0 for path, file in files.items()
        }

    def _commands(self, paths: Iterable[str]) -> list[tuple[str, list[str]]]:
        scripts = (read_text(self._root / path) for path in sorted(paths) if is_script(path))
        return [command for script in scripts for command in commands(script)]

    def _defaults(self, paths: Iterable[str]) -> str:
        found = self._commands(paths)
        return _digest(
            [words for name, words in found if "option" in name.split("_") or "CACHE" in words]
        )

    def _globbed(self, paths: Iterable[str]) -> list[str]:
        globs = [
            " ".join(words)
            for name, words in self._commands(paths)
            if name == "aux_source_directory" or {"GLOB", "GLOB_RECURSE"} & set(words[:1])
        ]
        named = re.findall(r"\*[\w-]*(\.\w+)", " ".join(globs).lower())
        return sorted({*UNITS, *HEADERS, *named}) if globs else []

    def _listing(self, suffixes: list[str]) -> str:
        if not suffixes:
            return ""
        found = []
        for folder, folders, files in os.walk(self._root):
            if "CMakeCache.txt" in files and folder != str(self._root):
                folders.clear()
                continue
            folders[:] = [name for name in folders if not name.startswith(".")]
            found += [(folder, name) for name in files if suffix(name) in suffixes]
        return _digest(sorted(found))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
