"""Air's own files in a build folder, to which sandboxed commands can write too."""

from pathlib import Path


def write_own(path: Path, text: str) -> None:
    """Into a folder where a build may have left a link under that name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(text)


def own_folder(build_root: Path, name: str) -> Path:
    folder = build_root / name
    if folder.is_symlink():
        folder.unlink()
    folder.mkdir(parents=True, exist_ok=True)
    return folder
