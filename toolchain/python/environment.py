"""The project's own interpreter, and the variables that keep it on the tree under test."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from toolchain.own import own_folder, write_own
from toolchain.profile import Site, Unavailable
from toolchain.python.language import ACTIVE

GUESTS = ("air_check.py", "air_pytest.py", "sitecustomize.py")
FOLDERS = (".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default")
MAKERS = {"uv.lock": "uv sync", "poetry.lock": "poetry install", "pdm.lock": "pdm install"}


class Environment:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.folder = own_folder(site.build_root, "python")
        self.python = self._interpreter()
        for name in GUESTS:
            write_own(self.folder / name, (files("toolchain.python.guest") / name).read_text())

    @property
    def variables(self) -> dict[str, str]:
        root = self._site.root
        # Before any copy of the project that was installed for good.
        source = (root / "src").is_dir() and not (root / "src/__init__.py").exists()
        path = [self.folder, *[root / "src"] * source, os.environ.get("PYTHONPATH")]
        # The whole project's, as one part may import another.
        tree = Path(os.path.commonpath([root, self._site.build_root]))
        checkout = self._site.checkout.resolve().joinpath(os.path.relpath(tree, root))
        return {
            "PATH": os.pathsep.join([str(self.python.parent), *os.get_exec_path()]),
            "PYTHONPATH": os.pathsep.join(str(entry) for entry in path if entry),
            "PYTHONPYCACHEPREFIX": str(self.folder / "bytecode"),
            "PYTHONDONTWRITEBYTECODE": "",
            "HYPOTHESIS_STORAGE_DIRECTORY": str(self.folder / "hypothesis"),
            "COVERAGE_FILE": str(self.folder / "coverage"),
            "AIR_CHECKOUT": os.path.normpath(checkout),
            "AIR_TREE": str(tree),
            "NO_COLOR": "1",
        }

    def lacks(self, package: str) -> str:
        cure = self._maker() or shlex.join([str(self.python), "-m", "pip", "install", package])
        return f"{self.python} has no {package}. Install it, with `{cure}`."

    def _maker(self) -> str:
        return next(
            (cure for lock, cure in MAKERS.items() if (self._site.root / lock).exists()), ""
        )

    def _interpreter(self) -> Path:
        own = Path(sys.prefix).resolve() if sys.prefix != sys.base_prefix else None
        inside = [root / name for root in self._roots() for name in FOLDERS]
        outside = (prefix for prefix in self._outside() if prefix.resolve() != own)
        for prefixes in (inside, outside):
            for prefix in prefixes:
                if os.access(python := prefix / "bin/python3", os.X_OK):
                    return python
        cure = self._maker() or "python3 -m venv .venv && .venv/bin/pip install -e . pytest"
        raise Unavailable(f"The project has no Python environment. Make one, with `{cure}`.")

    def _roots(self) -> Iterator[Path]:
        """A part of a repository may share the environment at its top."""
        yield self._site.root
        checkout = self._site.checkout
        way = [checkout, *checkout.parents]
        top = next((n for n, folder in enumerate(way) if (folder / ".git").exists()), 0)
        yield from way[: top + 1]

    def _outside(self) -> Iterator[Path]:
        site = self._site
        *chosen, conda = (os.environ.get(name) for name in ACTIVE)
        yield from (site.checkout / place for place in chosen if place)
        if (site.checkout / "poetry.lock").exists() and shutil.which("poetry"):
            yield from self._told_by("poetry", "env", "info", "--path")
        if conda:  # Conda's base is active in many shells that have nothing to do with it.
            yield Path(conda)
        for folder in map(Path, filter(os.path.isabs, os.get_exec_path())):
            if folder.name == "shims" and (python := folder / "python3").exists():  # pyenv, asdf.
                yield from self._told_by(str(python), "-Ic", "import sys; print(sys.prefix)")
            elif folder.name == "bin":
                yield folder.parent

    def _told_by(self, *argv: str) -> list[Path]:
        said = bytearray()
        ended = self._site.runner.run(argv, cwd=self._site.checkout, output=said.extend)
        return [] if ended.code else [*map(Path, os.fsdecode(bytes(said)).splitlines()[-1:])]
