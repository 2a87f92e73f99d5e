"""What `make --dry-run --trace` says that it would do."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from toolchain.cpp.files import UNITS
from toolchain.cpp.shell import Command, commands, lines_of
from toolchain.cpp.system import Target
from toolchain.paths import suffix

STEP = re.compile(r"(<builtin>|.+?)(?::\d+)?: (?:update )?target '(.+?)' (?:due to|does not exist)")
FOLDER = re.compile(r"g?make(?:\[\d+\])?: (Entering|Leaving) directory '(.*)'")
REMARK = re.compile(r"g?make(?:\[\d+\])?: |\S+:\d+: ")
COMPILER = re.compile(r"(?:^|[-/])(?:g?cc|[cg]\+\+|clang(?:\+\+)?|nvcc|ic[p]?[cx])(?:-[\d.]+)?$")
ARCHIVER = re.compile(r"(?:^|[-/])ar$")


@dataclass(frozen=True)
class Product:
    """An object, a library or a program."""

    path: str
    command: Command
    argv: list[str]  # From the compiler's name on, so with no launcher.

    @property
    def sources(self) -> list[str]:
        return [word for word in self.argv[1:] if suffix(word) in UNITS and word[0] != "-"]


class Rehearsal:
    def __init__(self, root: Path, text: str) -> None:
        self.products: dict[str, Product] = {}
        self.others: list[Command] = []
        self.steps: list[str] = []  # The targets that have a recipe.
        self.goals: list[str] = []  # Those of them in the top Makefile that are products.
        self.makefiles: set[str] = set()
        folders = ["."]
        for line in lines_of(text):
            if match := FOLDER.match(line):
                entered = os.path.relpath(match[2], root)
                folders = [*folders, entered] if match[1] == "Entering" else folders[:-1] or ["."]
            elif match := STEP.match(line):
                self.steps.append(os.path.normpath(os.path.join(folders[-1], match[2])))
                self.goals += [match[2]] if folders[-1] == "." else []
                self.makefiles.add(os.path.normpath(os.path.join(folders[-1], match[1])))
            elif not REMARK.match(line):
                self._read(
                    line.replace(f"{root}/", f"{os.path.relpath('.', folders[-1])}/"), folders
                )
        self.goals = [goal for goal in self.goals if os.path.normpath(goal) in self.products]

    def targets(self) -> dict[str, Target]:
        """Libraries and programs, each with the sources of its objects."""
        used = {path for product in self.products.values() for path in self._inputs(product)}
        return {
            path: self._target(product)
            for path, product in self.products.items()
            if not ("-c" in product.argv and path in used)
        }

    def _read(self, line: str, folders: list[str]) -> None:
        for command in commands(line, folders[-1]):
            if product := _product(command):
                self.products[product.path] = product
            else:
                self.others.append(command)

    def _inputs(self, product: Product) -> Iterator[str]:
        for word in product.argv[1:]:
            if (path := product.command.path(word)) in self.products and path != product.path:
                yield path

    def _target(self, product: Product) -> Target:
        inputs = [self.products[path] for path in self._inputs(product)]
        objects = [one for one in inputs if "-c" in one.argv]
        sources = {
            one.command.path(source): [word for word in one.argv if word.startswith("-")]
            for one in (product, *objects)
            for source in one.sources
        }
        return Target(sources, [one.path for one in inputs if one not in objects])


def _product(command: Command) -> Product | None:
    if command.is_housekeeping:
        return None
    argv = command.argv
    if ARCHIVER.search(argv[0]) and len(argv) > 2:
        return Product(command.path(argv[2]), command, argv)
    if (start := next((n for n, w in enumerate(argv) if COMPILER.search(w)), None)) is None:
        return None
    argv = argv[start:]
    stems = [Path(word).stem for word in argv if suffix(word) in UNITS]
    default = f"{stems[0]}.o" if stems and "-c" in argv else "a.out"
    output = argv[argv.index("-o") + 1] if "-o" in argv[:-1] else default
    return Product(command.path(output), command, argv)
