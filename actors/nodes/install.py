"""Puts this very air on a node, with the libraries that a node needs."""

import importlib.util
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path
from typing import IO

from actors.nodes import unpack
from actors.nodes.one_shot import answer_of
from persistence.errors import StorageError
from persistence.nodes.machines import PACKAGES, Node, version

TOP = Path(__file__).parents[2]
ONLY_AT_HOME = {"anthropic", "openai", "genai-prices", "textual"}
PYTHONS = ("python3", *(f"python3.{minor}" for minor in range(16, 10, -1)), "python")
NO_PYTHON = "Python 3.11 or later is missing there. Install it, or put it on the PATH."

Platform = dict[str, str]  # As `unpack.describe` gives it.


def install(node: Node, say: Callable[[str], None]) -> tuple[str, bool]:
    """Its path there, and whether it is new."""
    found = answer_of(_step(node, "look"))
    if found["ready"]:
        return found["air"], False
    with tempfile.TemporaryFile() as file:
        _pack(file, found["platform"], say)
        say(f"Sending {file.tell() / 1e6:.0f} MB.")
        file.seek(0)
        return answer_of(_step(node, "unpack"), file)["air"], True


def _step(node: Node, step: str) -> list[str]:
    fits = '"$python" -c "import sys; sys.exit(sys.version_info < (3, 11))" 2>/dev/null </dev/null'
    run = shlex.join(["-I", "-c", Path(unpack.__file__).read_text(), step, version()])
    search = f'for python in {" ".join(PYTHONS)}; do {fits} && exec "$python" {run}; done'
    return node.running(f"{search}; echo {shlex.quote(NO_PYTHON)} >&2; exit 1")


def _pack(file: IO[bytes], theirs: Platform, say: Callable[[str], None]) -> None:
    libraries = _libraries()
    with (
        tempfile.TemporaryDirectory() as fetched,
        tarfile.open(fileobj=file, mode="w:gz", compresslevel=3, dereference=True) as archive,
    ):
        for package in PACKAGES:
            archive.add(TOP / package, package, filter=_without_caches)
        own = metadata.distribution("aircoding")
        for name in ("METADATA", "entry_points.txt"):  # The second names the built-in plugins.
            content = (own.read_text(name) or "").encode()
            entry = tarfile.TarInfo(f"aircoding-{own.version}.dist-info/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
        if runs_ours(theirs, unpack.describe()):
            for path in (path for library in libraries for path in library.files or ()):
                if path.parts[0] != ".." and path.suffix != ".pyc":
                    archive.add(str(path.locate()), str(path))
        else:
            say(f"Getting wheels for Python {theirs['python']} on {theirs['machine']}.")
            # Our version of a library may need a newer Python than theirs.
            _fetch([f"{each.name}<={each.version}" for each in libraries], theirs, fetched)
            for name in os.listdir(fetched):
                archive.add(Path(fetched, name), name)


def _without_caches(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if entry.name.endswith("/__pycache__") else entry


def _libraries() -> list[metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    wanted = [name for name in _names(_own_needs()) if name not in ONLY_AT_HOME]
    for name in wanted:
        if name not in found:
            found[name] = metadata.distribution(name)
            wanted += _names(metadata.requires(name) or [])
    return list(found.values())


def _own_needs() -> list[str]:
    if (checkout := TOP / "pyproject.toml").exists():  # An editable install's metadata goes stale.
        project = tomllib.loads(checkout.read_text()).get("project", {})
        if project.get("name") == "aircoding":
            return list(project["dependencies"])
    return metadata.requires("aircoding") or []


def _names(requirements: list[str]) -> Iterator[str]:
    """A requirement with a condition counts if it is installed here."""
    for requirement in requirements:
        needed = re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")
        condition = requirement.partition(";")[2]
        if not condition or ("extra" not in condition and any(metadata.distributions(name=needed))):
            yield needed


def runs_ours(theirs: Platform, ours: Platform) -> bool:
    alike = all(theirs[key] == ours[key] for key in ("python", "abi", "system", "machine"))
    return alike and _release(theirs) >= _release(ours) and bool(_release(ours))


def _release(platform: Platform) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", platform["release"])[:2]]


def wheel_tags(platform: Platform) -> list[str]:
    machine, release = platform["machine"], _release(platform)
    if platform["system"] == "darwin":
        return [f"macosx_{release[0]}_0_{machine}"]
    if not release:
        return [f"musllinux_1_{minor}_{machine}" for minor in (2, 1)]
    # pip does not work out that a newer glibc runs the wheels of an older one.
    tags = [f"manylinux_2_{minor}_{machine}" for minor in range(release[1], 16, -1)]
    return [*tags, f"manylinux2014_{machine}"]


def _fetch(pins: list[str], theirs: Platform, folder: str) -> None:
    if importlib.util.find_spec("pip"):
        pip = [sys.executable, "-P", "-m", "pip"]
    elif other := shutil.which("pip3") or shutil.which("pip"):
        pip = [other]
    else:
        raise StorageError("Its platform differs from this one, so pip is needed here. Install it.")
    options = ["--quiet", "--no-deps", "--no-compile", "--only-binary=:all:", f"--target={folder}"]
    options += [f"--python-version={theirs['python']}", "--implementation=cp"]
    options += [f"--platform={tag}" for tag in wheel_tags(theirs)]
    done = subprocess.run([*pip, "install", *options, *pins], capture_output=True, text=True)
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if line.startswith("ERROR")]
        raise StorageError(f"pip found no wheels for it. {(errors or [done.stderr])[-1]}")
