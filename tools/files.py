"""How the tools find, load and replace a file."""

import difflib
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bus.messages.conversation import EditIntended, ToolOutput
from persistence.errors import StorageError
from persistence.listing import list_files
from persistence.text import Text, decode, printable
from tools.tool import ToolError, Workspace

FILE_BYTES = 16 * 2**20  # Keeps a data file from filling memory; SQLite's amalgamation fits.
ADDRESSES = ("artifact:", "history:", "memory:", "shell:", "skill:")  # They are read like files.


class TooBig(ToolError):
    pass


@contextmanager
def faults_explained() -> Iterator[None]:
    """Tells the model of the system's refusals."""
    try:
        yield
    except (OSError, StorageError) as error:
        raise ToolError(printable(str(error))) from error


def locate(workspace: Workspace, path: str) -> Path:
    """Absolute, with links resolved."""
    if "\0" in path:
        raise ToolError("A path cannot hold a NUL character.")
    return Path(os.path.realpath(os.path.join(workspace.root, os.path.expanduser(path))))


def locate_for_writing(workspace: Workspace, path: str) -> Path:
    if path.startswith(ADDRESSES):
        raise ToolError(f"{path} cannot be changed.")
    return locate(workspace, path)


def name_of(workspace: Workspace, file: Path) -> str:
    """Relative, if it is in the workspace."""
    return printable(str(file).removeprefix(f"{workspace.root}/"))


def digest(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()


def read_bytes(file: Path | str) -> bytes:
    info = os.lstat(file)
    if stat.S_ISDIR(info.st_mode):
        raise ToolError(f"{file} is a folder. List it with glob.")
    if not stat.S_ISREG(info.st_mode):  # Opening a pipe or a device could block for ever.
        raise ToolError(f"{file} is not a regular file.")
    if info.st_size > FILE_BYTES:
        raise TooBig(
            f"{file} has {info.st_size >> 20} MiB, and the limit is {FILE_BYTES >> 20}. "
            "Use shell with head, tail, grep or sed."
        )
    fd = os.open(file, os.O_RDONLY)  # `open` makes twice the system calls, which a search feels.
    try:
        content = os.read(fd, info.st_size + 1)
        if len(content) == info.st_size:
            return content
        with open(fd, "rb", closefd=False) as rest:  # It is growing, or has no size, as in /proc.
            return content + rest.read()
    finally:
        os.close(fd)


def load(workspace: Workspace, file: Path) -> tuple[bytes, Text]:
    try:
        raw = read_bytes(file)
    except FileNotFoundError:
        raise missing(workspace, file) from None
    if (text := decode(raw)) is None:
        raise ToolError(
            f"{name_of(workspace, file)} is a binary file of {len(raw)} bytes. Use shell for it."
        )
    return raw, text


def load_address(workspace: Workspace, address: str) -> str:
    return plain(open_address(workspace, address))


def open_address(workspace: Workspace, address: str) -> bytes:
    if chore := workspace.background.chores.get(address):
        return chore.text().encode()
    if (content := workspace.host.open(address)) is None:
        raise ToolError(f"There is no {address}. Copy the address exactly as it was given.")
    return content


def plain(content: bytes) -> str:
    return Text(content.decode(errors="replace"), "utf_8").plain


def missing(workspace: Workspace, file: Path) -> ToolError:
    """Suggests the same name in another folder, and similar names in this one."""
    listing = list_files(workspace.root, workspace.root, lambda: workspace.host.wait([], 0))
    wanted = os.fsencode(file.name).lower()
    paths = listing.tracked + listing.untracked
    near = [os.fsdecode(path) for path in paths if path.rpartition(b"/")[2].lower() == wanted]
    with suppress(OSError):  # The folder may be missing too.
        similar = difflib.get_close_matches(file.name, os.listdir(file.parent), cutoff=0.7)
        near += [name_of(workspace, file.parent / name) for name in similar]
    near = [path for path in dict.fromkeys(near) if (workspace.root / path).exists()]
    advice = f"Did you mean {', '.join(near[:5])}?" if near else "Find it with glob."
    return ToolError(printable(f"{name_of(workspace, file)} does not exist. {advice}"))


def encoding_note(text: Text) -> str:
    return "" if text.encoding == "utf_8" else f" (encoding: {text.encoding.replace('_', '-')})"


def replace(workspace: Workspace, file: Path, before: bytes | None, after: bytes) -> dict[str, str]:
    """Give a file new content, all at once. Returns what `ToolOutput.seen` should be."""
    name, new_hash = name_of(workspace, file), digest(after)
    old = None if before is None else file.stat()
    if old and not os.access(file, os.W_OK):
        raise ToolError(f"{name} is read-only. If it is meant to change, make it writable first.")
    workspace.host.intend(name, "" if before is None else digest(before), new_hash)
    if old and old.st_nlink > 1:  # A rename would part it from its other names.
        _write(file, "r+b", after)
        return {name: new_hash}
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft(file)
    try:
        draft.unlink(missing_ok=True)
        _write(draft, "xb", after)
        if old:
            with suppress(PermissionError):  # Only root may give a file away.
                os.chown(draft, old.st_uid, old.st_gid)
            shutil.copystat(file, draft)
            os.utime(draft)  # The next build must see it as new.
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    return {name: new_hash}


def settle(workspace: Workspace, intended: EditIntended) -> ToolOutput | None:
    """The result of an edit that a crash cut short, or None if it can simply run again."""
    file = workspace.root / intended.path
    try:
        _draft(file).unlink(missing_ok=True)
        now = digest(read_bytes(file)) if file.exists() else ""
    except (OSError, ToolError):
        now = None
    if now == intended.after:
        return ToolOutput(text=f"Changed {intended.path}.", seen={intended.path: now})
    if now == intended.before:
        return None
    return ToolOutput(
        text=f"The call was cut short, and {intended.path} has neither its old content nor the "
        "intended one. Read it before you change it again.",
        is_error=True,
    )


def _draft(file: Path) -> Path:
    """Its name follows from the file's, so that `settle` can clear it away."""
    return file.with_name(f".air-{digest(os.fsencode(file.name))[:12]}.tmp")


def _write(file: Path, mode: str, content: bytes) -> None:
    with file.open(mode) as target:
        target.write(content)
        target.truncate()
        os.fsync(target.fileno())
