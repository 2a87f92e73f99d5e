"""The logs of a command's own process."""

import logging
import os
from contextlib import suppress

from actors.runtime.logbook import open_logs, record, seal
from bus.timings import timings
from persistence.errors import ConfigError
from persistence.secrets import secret_variables
from persistence.settings.models import saved_keys
from tools import masking

log = logging.getLogger(__name__)


def learn_keys() -> None:
    masking.learn(secret_variables(os.environ))
    with suppress(ConfigError):  # Then nothing has read a key from it.
        masking.learn({key.strip(): name for name, key in saved_keys().items()})


def log_timings(session: str = "") -> None:
    seal([record("ui", session, "INFO", "done", timings=timings())])


def log_failure(command: str, error: BaseException, text: str = "") -> None:
    """`text` is what the user was told, if it was no crash."""
    learn_keys()
    open_logs(f"air {command}", echo=False)
    log.error("%s", text or f"crashed with {type(error).__name__}: {error}", exc_info=error)
