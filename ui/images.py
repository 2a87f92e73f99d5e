"""The images that go with a message of the user's."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bus.client import Client
from bus.messages.conversation import Image
from bus.messages.evidence import Artifact
from bus.messages.policy import Policy
from persistence.errors import ConfigError
from persistence.images import FILE_BYTES, SUFFIXES, BadImage, Picture, fit
from persistence.text import printable
from tools.guard.paths import path_ruling

MOST_IMAGES = 20
LONGEST_PATH = 400
ENDING = re.compile(rf"(?:{'|'.join(map(re.escape, SUFFIXES))})(?![A-Za-z0-9_/-]|\.\w)", re.I)
BEGINNING = re.compile(r"""^|(?<=[\s@"'`(\[<=:,]|[^\x00-\x7f])""")


def pictures_for(
    text: str,
    folders: Sequence[Path],
    note: Callable[[str], None],
    given: Iterable[Path] = (),
    policy: Policy | None = None,
) -> list[Picture]:
    """Those `given` must be sound. One that `text` only names is left out with a note if not."""
    files = {file.resolve(): True for file in given}
    refuse_if_too_many(files)
    for file in named_in(text, folders):
        if policy and (refusal := forbidden(file.resolve(), Path(policy.project), policy)):
            note(refusal)
        else:
            files.setdefault(file.resolve(), False)
    if len(files) > MOST_IMAGES:
        note(f"Only the first {MOST_IMAGES} images are attached.")
    pictures = []
    for file, is_given in list(files.items())[:MOST_IMAGES]:
        try:
            with file.open("rb") as source:
                pictures.append(fit(source.read(FILE_BYTES + 1), printable(file.name)))
        except (BadImage, OSError) as error:
            if is_given:
                raise ConfigError(str(error)) from error
            note(f"Not attached: {error}")
    return pictures


def refuse_if_too_many(images: Sized) -> None:
    if len(images) > MOST_IMAGES:
        raise ConfigError(f"A message takes {MOST_IMAGES} images at most. Leave some out.")


def forbidden(file: Path, root: Path, policy: Policy) -> str:
    """Why it cannot be attached; empty if it can."""
    denied = path_ruling(policy, "read", root, str(file)) == "deny"
    return f"Not attached: a rule in permissions.yaml forbids reading {file}." * denied


def attach(bus: Client, pictures: Sequence[Picture]) -> list[Image]:
    """Store them, and return what `Submit.images` takes."""
    for picture in pictures:
        bus.call("store", picture.keep, Artifact)
    return [picture.image for picture in pictures]


def named_in(text: str, folders: Sequence[Path]) -> Iterator[Path]:
    """A path may hold spaces, so each is the longest stretch before a suffix that is a file."""
    for ending in ENDING.finditer(text):
        line = text[max(0, ending.start() - LONGEST_PATH) : ending.end()].rpartition("\n")[2]
        files = (
            os.path.join(folder, os.path.expanduser(spelling))
            for start in BEGINNING.finditer(line)
            for spelling in _spellings(line[start.start() :])
            for folder in folders
        )
        if file := next(filter(os.path.isfile, files), None):
            yield Path(file)


def _spellings(written: str) -> Iterable[str]:
    """Terminals write a dragged file with backslashes, in quotes or as a URL."""
    if written.startswith("file:///"):
        return [unquote(urlsplit(written).path)]
    if written.startswith("//") or "\0" in written:  # The first is the rest of a web address.
        return []
    return {written: None, re.sub(r"\\(.)", r"\1", written.replace("'\\''", "'")): None}
