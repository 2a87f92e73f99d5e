"""What a process writes to air.log and the developer log, always masked."""

import logging
import os
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from types import TracebackType
from typing import Any

from persistence import logs
from persistence.errors import ConfigError, StorageError
from tools.masking import mask

TEXT_CHARACTERS = 16_000  # Of a longer traceback, both ends are kept.
REPEATS = 10  # From one line of code in a minute: a flood must not push all else out.

log = logging.getLogger(__name__)


def open_logs(process: str, session: str = "", *, echo: bool = True) -> None:
    """Nothing is opened, or imported, until there is something to write.

    With `echo`, warnings also go to standard error, which in a cluster is the session's log.
    """
    logging.root.handlers = [_Logbook(process, session, echo)]
    logging.getLogger("actors").setLevel(logging.INFO)  # The libraries log every request.
    if echo:
        sys.excepthook = _log_uncaught
        threading.excepthook = lambda it: _log_uncaught(it.exc_type, it.exc_value, None)


def record(process: str, session: str, level: str, text: str, **more: Any) -> dict[str, Any]:
    who = {"process": process, "pid": os.getpid(), "session": session}
    return {"time": time.time(), **who, "level": level, "text": _cut(mask(text)), **more}


def seal(records: Sequence[dict[str, Any]]) -> None:
    """A log that cannot be written must not end the work; `air doctor` says why it cannot."""
    with suppress(OSError, ImportError, ConfigError, StorageError):  # Even an import needs a file.
        from persistence import developer_log

        developer_log.write(records)


def _log_uncaught(kind: type, error: BaseException | None, _: TracebackType | None) -> None:
    log.error("crashed with %s: %s", kind.__name__, error, exc_info=error)


def _cut(text: str) -> str:
    half = TEXT_CHARACTERS // 2
    return text if len(text) <= TEXT_CHARACTERS else f"{text[:half]}\n[cut]\n{text[-half:]}"


class _Logbook(logging.Handler):
    def __init__(self, process: str, session: str, echo: bool) -> None:
        super().__init__()
        self._process, self._session, self._echo = process, session, echo
        self._minute, self._seen = 0, Counter[tuple[str, int]]()

    def emit(self, entry: logging.LogRecord) -> None:
        if (minute := int(entry.created // 60)) != self._minute:
            self._minute, self._seen = minute, Counter()
        self._seen[place := (entry.name, entry.lineno)] += 1
        if self._seen[place] > REPEATS:
            return
        text = mask(entry.getMessage())
        text += " (more like this are left out for a minute)" * (self._seen[place] == REPEATS)
        error = entry.exc_info and entry.exc_info[1]
        stack = _cut(mask("".join(traceback.format_exception(error)))) if error else ""
        if entry.levelno >= logging.WARNING:
            with suppress(OSError):  # As in `seal`.
                logs.append(f"{self._session} {self._process}", text)
            with suppress(OSError):
                if self._echo:
                    print(f"{self._process}: {text}\n{stack}".strip(), file=sys.stderr, flush=True)
        seal([record(self._process, self._session, entry.levelname, text, traceback=stack)])
