"""Python, with pytest."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING

from toolchain.cpp.files import HEADERS, UNITS
from toolchain.language import Language, Trial
from toolchain.parts import has_file, mentions

if TYPE_CHECKING:
    from toolchain.profile import Analyzer, Profile, Site

SIGNS = (b"[project", b"[build-system", b"tool.poetry", b"pytest", b"[metadata", b"[options")
ACTIVE = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX")
TEST_FILE = re.compile(r"(?:test_.*|.*_test|tests?|conftest)\.py")
CASE = re.compile(rb"\bdef test")
OTHER_TESTS = re.compile(rb"python_(?:files|functions)|--doctest")
TEST_PATHS = re.compile(rb"testpaths\s*=\s*(\[[^]]*|.*(?:\n[ \t]+\S.*)*)")


class Python(Language):
    title = "Python"
    manifests = (
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "pytest.ini",
        "tox.ini",
        "requirements.txt",
    )
    suffixes = frozenset({".py", ".pyi"})
    configuration = ("*requirements*.txt", "pytest.toml", "*ruff.toml", "*mypy.ini")
    interfaces = ("*.pyi",)
    unbuilt = UNITS | HEADERS | {".pyx", ".pxd", ".pxi", ".rs", ".f90"}

    def is_present(self, folder: Path) -> bool:
        files = [folder / name for name in self.manifests if (folder / name).is_file()]
        if any(file.name in ("setup.py", "pytest.ini") for file in files):
            return True
        # Many projects list requirements only for their documentation or their scripts.
        tests = (folder.glob(f"{place}test_*.py") for place in ("", "tests/", "test/"))
        settings = (file.read_bytes() for file in files if file.suffix != ".txt")
        return any(sign in text for text in settings for sign in SIGNS) or any(map(any, tests))

    def has_tests(self, folder: Path) -> bool:
        """A script that CTest starts may be named like a test, and have no case."""
        return any(mentions(folder / name, OTHER_TESTS) for name in self.manifests) or has_file(
            folder, lambda at, name: bool(TEST_FILE.fullmatch(name)) and mentions(at / name, CASE)
        )

    def includes(self, folder: Path, inner: Path) -> bool:
        """pytest looks everywhere, unless `testpaths` says where."""
        files = (folder / name for name in self.manifests if (folder / name).is_file())
        named = b" ".join(one for file in files for one in TEST_PATHS.findall(file.read_bytes()))
        places = re.findall(r"""[^\s"',[]+""", os.fsdecode(named))
        found = (path for place in places for path in glob(place, root_dir=folder, recursive=True))
        reached = (
            (folder / path).is_relative_to(inner) or inner.is_relative_to(folder / path)
            for path in found
        )
        return not places or any(reached) or not self.has_tests(inner)

    def describe(self, folder: Path) -> str:
        return "Python; `build` checks the syntax, `test` runs pytest in the project's environment."

    def profile(self, site: Site) -> Profile:
        from toolchain.python.profile import PythonProfile

        return PythonProfile(site)

    def analyzers(self, site: Site) -> Sequence[Analyzer]:
        from toolchain.python.analyzers import Mypy, Ruff

        return Ruff(), Mypy()

    def trials(self, site: Site) -> Sequence[Trial]:
        from toolchain.python.environment import Environment

        environment = Environment(site)
        python, path = str(environment.python), f"PATH={environment.variables['PATH']}"
        pytest = [python, "-Bc", "import pytest; print(pytest.__version__)"]
        return [
            Trial("pytest", pytest, environment.lacks("pytest")),
            *(
                Trial(name, ["env", path, name, "--version"], environment.lacks(name), needed=False)
                for name in (analyzer.name for analyzer in self.analyzers(site))
            ),
        ]

    def readable(self, folder: Path) -> Sequence[Path]:
        return [Path(place) for name in ACTIVE if os.path.isabs(place := os.getenv(name, ""))]


PYTHON = Python()
