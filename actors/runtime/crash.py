"""How a supervised process ends on an error."""

import logging
import os
from typing import NoReturn

from bus.client import Refused
from bus.line import Line
from bus.messages.cluster import Exiting
from persistence.errors import ConfigError, StorageError
from tools.masking import mask

log = logging.getLogger(__name__)


def crash(line: Line, error: Exception) -> NoReturn:
    """The traceback goes to the logs, and one line to the supervisor."""
    log.error("crashed with %s: %s", type(error).__name__, error, exc_info=error)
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
