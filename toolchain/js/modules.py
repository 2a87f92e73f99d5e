"""Gives a copy of the project the checkout's packages, and its own workspace members."""

import os
from pathlib import Path

from toolchain.suites.files import own_files

MODULES = "node_modules"


def link_modules(checkout: Path, copy: Path) -> None:
    """A folder of links: tools write caches into it, and a member's link must stay in the copy."""
    checkout, copy = _tops(checkout, copy)
    for path in own_files(copy):
        folder = Path(path).parent / MODULES
        if Path(path).name == "package.json" and (checkout / folder).is_dir():
            _link(checkout, copy, folder)


def _tops(checkout: Path, copy: Path) -> tuple[Path, Path]:
    """A member of a workspace uses the packages at its top."""
    tops = checkout, copy
    while copy.name == checkout.name and copy != copy.parent:
        if (copy / "package.json").exists():
            tops = checkout, copy
        checkout, copy = checkout.parent, copy.parent
    return tops


def _link(checkout: Path, copy: Path, folder: Path) -> None:
    if (copy / folder).is_symlink():
        return
    (copy / folder).mkdir(exist_ok=True)
    for entry in (checkout / folder).iterdir():
        link, target = copy / folder / entry.name, Path(os.path.realpath(entry))
        if entry.name == ".bin" or entry.name.startswith("@"):
            _link(checkout, copy, folder / entry.name)
        elif not os.path.lexists(link) and _is_shared(entry.name):
            own = target.is_relative_to(checkout) and MODULES not in target.parts
            link.symlink_to(copy / target.relative_to(checkout) if own else target)


def _is_shared(name: str) -> bool:
    """Other hidden entries are caches of what the checkout's sources compiled to."""
    return not name.startswith(".") or name in (".pnpm", ".prisma", ".yarn-state.yml")
