"""Air's own files in a build folder, to which sandboxed commands can write too."""

from pathlib import Path

from persistence.atomic import write_whole


def write_own(path: Path, text: str) -> None:
    """Into a folder where a build may have left a link under that name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, text.encode(errors="surrogateescape"))


def own_folder(build_root: Path, name: str) -> Path:
    """Any link on the way there is removed."""
    folder = build_root
    for part in name.split("/"):
        if (folder := folder / part).is_symlink():
            folder.unlink()
    folder.mkdir(parents=True, exist_ok=True)
    return folder
