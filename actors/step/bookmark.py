"""A folded transcript in a file, so that a restart reads only the steps after it.

It is a cache: the journal says whether it holds, and without it the whole conversation is folded.
"""

import logging
from dataclasses import fields
from functools import cache
from pathlib import Path

import msgpack
from pydantic import TypeAdapter

from actors.step.conduct import Conduct
from actors.step.room import Room
from actors.step.transcript import Transcript
from persistence.atomic import write_whole
from tools.masking import mask_packed

EVERY = 500  # Messages. So many fold in a few hundredths of a second.
# Another version of air may fold other things.
SHAPE = [each.name for kind in (Transcript, Conduct, Room) for each in fields(kind)]

log = logging.getLogger(__name__)


@cache
def _adapter() -> TypeAdapter[Transcript]:
    return TypeAdapter(Transcript)


class Bookmark:
    def __init__(self, path: Path) -> None:
        self._path, self._position = path, 0

    def load(self) -> Transcript | None:
        try:
            shape, state = msgpack.unpackb(self._path.read_bytes())
            transcript = _adapter().validate_python(state) if shape == SHAPE else None
        except FileNotFoundError:
            return None
        except (OSError, ValueError, TypeError) as error:
            log.warning("cannot use %s: %s", self._path, error)
            return None
        self._position = transcript.position if transcript else 0
        return transcript

    def advance(self, transcript: Transcript) -> None:
        """Only straight after a reply, which is how the place is found again."""
        if transcript.position < self._position + EVERY:
            return
        self._position = transcript.position
        state = _adapter().dump_python(transcript, mode="json")
        try:
            write_whole(self._path, mask_packed(msgpack.packb([SHAPE, state])))
        except OSError as error:
            log.warning("cannot write %s: %s", self._path, error)
