"""What a confined command may do with each place, on any system."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from bus.messages.policy import Confinement
from persistence.errors import ConfigError
from persistence.layout import Project, home
from persistence.settings.project_file import build_settings
from toolchain.parts import parts_of
from toolchain.paths import SUBMODULE
from toolchain.plugins import blaming
from tools.sandbox.places import CACHES, MOVED_CACHES, credential_places

Access = Literal["read", "write", "hidden", "socket", "device"]
View = dict[Path, Access]  # Links are resolved. The deepest entry decides; all else can be read.
# The sandbox has its own of these, as it has of /tmp, and no language may bring back the real ones.
SYSTEM = tuple(map(Path, ("/proc", "/dev", "/run")))


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def view_of(root: Path, confinement: Confinement, copy: Path | None = None) -> View:
    """Also makes the folders that a command could not make for itself."""
    grants, build_root = confinement.grants, Project(root).build_root
    checkout = Project(root).origin.root
    view: View = {}

    def give(access: Access, *paths: Path) -> None:
        view.update({real(path): access for path in paths if os.path.exists(path)})

    def granted(names: list[str]) -> list[Path]:
        return [checkout / os.path.expanduser(name) for name in names]

    # In the project, a command could put a link in the place of one of these.
    shown, caches = _language_places(checkout)
    wider = [*_caches(), *caches, *granted(grants.writable)]
    wider = [path for path in wider if not _within(path, root, checkout)]
    give("read", *shown)
    give("write", *wider, *filter(None, [copy]))
    give("read", checkout)  # A worktree borrows its git objects, and reads its build settings.
    give("read" if confinement.read_only else "write", root)
    if real(build_root) == build_root:  # As a link, it could open any folder.
        build_root.mkdir(parents=True, exist_ok=True)
        give("write", build_root)
    protected = [root / ".air"]
    for entry in _git_entries(root):
        if not confinement.read_only:  # A folder with an entry of its own cannot be swapped.
            give("write", *(folder for folder in entry.parents if root in folder.parents))
        protected += [entry, entry.with_name(".gitmodules"), *_git_folders(entry)]
    # These may be links, which must not bring a secret into sight.
    if checkout != root:
        protected = [path for path in protected if _within(real(path), root)]
    secrets = [place for place in map(real, secret_places(root)) if not _within(root, place)]
    give("read", *(path for path in protected if not _within(real(path), *secrets)))
    give("read", *_ccache_settings())
    give("hidden", *secret_places(root))
    give("read", *granted(confinement.readable))
    give("socket", *granted(grants.sockets))
    give("device", *granted(grants.devices))
    return view


def secret_places(root: Path) -> list[Path]:
    user, project = Path.home(), Project(root)
    own = dict.fromkeys((project.local, project.origin.local))
    return [*own, home(), *credential_places(user)]


def _language_places(checkout: Path) -> tuple[list[Path], list[Path]]:
    """To read and to write. A link in the project must not bring a secret into sight."""
    try:
        parts = parts_of(checkout, build_settings(Project(checkout)))
    except ConfigError:  # A build reports it, and other commands need not wait for the cure.
        parts = []
    secrets = list(map(real, secret_places(checkout)))

    def safe(paths: Iterable[Path]) -> list[Path]:
        return [path for path in paths if not _within(real(path), *secrets, checkout)]

    folders = [(part.language, checkout / part.folder) for part in parts]
    with blaming():
        shown = safe(path for language, folder in folders for path in language.readable(folder))
        caches = safe(path for language, folder in folders for path in language.writable(folder))
    return [
        path for path in shown if not _within(real(path), *SYSTEM) and real(path).parents[1:]
    ], caches


def _within(path: Path, *folders: Path) -> bool:
    return any(Path(os.path.normpath(path)).is_relative_to(folder) for folder in folders)


def _caches() -> list[Path]:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    wanted = [usual / name for name in ("ccache", "sccache", "vcpkg") if shutil.which(name)]
    if shutil.which("distcc"):
        wanted += [Path.home() / name for name in CACHES if name.startswith(".distcc/")]
    for variable, parts in MOVED_CACHES.items():
        if os.path.isabs(folder := os.environ.get(variable, "")):
            wanted += [Path(folder, part) for part in parts]
    for cache in wanted:
        with suppress(OSError):  # Then the tool could not make it outside either.
            cache.mkdir(parents=True, exist_ok=True)
    return [*wanted, *(Path.home() / name for name in CACHES)]


def _ccache_settings() -> list[Path]:
    """In these two folders ccache looks for settings, which can name a program to run."""
    folders = filter(None, [os.environ.get("CCACHE_DIR"), Path.home() / ".ccache"])
    files = [Path(folder, "ccache.conf") for folder in folders if os.access(folder, os.W_OK)]
    for file in files:
        if not file.exists():
            file.touch()
    return files


def _git_entries(folder: Path) -> list[Path]:
    """The `.git` of a checkout and of its submodules."""
    entries = [folder / ".git"] if (folder / ".git").exists() else []
    for name in SUBMODULE.findall(_text(folder / ".gitmodules")):
        submodule = real(folder / name)
        if folder in submodule.parents and not _within(submodule, folder / ".air", folder / ".git"):
            entries += _git_entries(submodule)
    return entries


def _git_folders(entry: Path) -> list[Path]:
    """Where a `.git` that is a file points."""
    own = entry.parent / _text(entry).removeprefix("gitdir:").strip()
    common = own / _text(own / "commondir").strip()
    return [place for place in (own, common) if entry.is_file() and (place / "HEAD").is_file()]


def _text(file: Path) -> str:
    return os.fsdecode(file.read_bytes()) if os.path.isfile(file) else ""
