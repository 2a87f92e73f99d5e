"""How a supervised process ends on an error."""

import os
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

from bus.client import Refused
from bus.line import Line
from bus.messages.cluster import Exiting
from persistence.errors import ConfigError, StorageError
from tools.masking import mask


def crash(line: Line, error: Exception) -> NoReturn:
    """The traceback goes to the session's log, and one line to the supervisor."""
    with suppress(OSError):  # The log may be on the full disk; the supervisor is still told.
        print(mask("".join(traceback.format_exception(error))), file=sys.stderr, flush=True)
    from persistence.disk import is_disk_fault  # Most actors never need SQLite.

    if isinstance(error, OSError) and is_disk_fault(error):
        error = StorageError(f"Cannot write ({error}). Check the free space and the permissions.")
    kind = error.failure.kind if isinstance(error, Refused) else ""
    storage = isinstance(error, StorageError) or kind == "storage"
    hopeless = storage or isinstance(error, ConfigError) or kind == "config"
    text = str(error) if hopeless else f"{type(error).__name__}: {error}"
    text = " ".join(mask(text).split())[:500]
    if storage and is_disk_fault(error) and "air resume" not in text:
        text += " Then run `air resume`."
    line.send(Exiting(error=text, hopeless=hopeless, storage=storage))
    os._exit(1)
