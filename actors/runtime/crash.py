"""How a supervised process ends on an error."""

import os
import sys
import traceback
from typing import NoReturn

from bus.client import Refused
from bus.line import Line
from bus.messages.cluster import Exiting
from persistence.errors import ConfigError, StorageError
from tools.masking import mask


def crash(line: Line, error: Exception) -> NoReturn:
    """The traceback goes to the session's log, and one line to the supervisor."""
    print(mask("".join(traceback.format_exception(error))), file=sys.stderr, flush=True)
    hopeless = isinstance(error, ConfigError | StorageError) or (
        isinstance(error, Refused) and error.failure.kind in ("storage", "config")
    )
    text = str(error) if hopeless else f"{type(error).__name__}: {error}"
    line.send(Exiting(error=" ".join(mask(text).split())[:500], hopeless=hopeless))
    os._exit(1)
