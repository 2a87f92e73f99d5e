"""Runs a short command on a node, for its one answer."""

import json
import os
import subprocess
from typing import IO, Any

from persistence.errors import StorageError

MARK = "air-answer "  # Tells the answer from what a login script prints.
LAST_WORDS = 600


class NoAnswer(StorageError):
    def __init__(self, said: str, code: int | None = None) -> None:
        super().__init__(said)
        self.code = code


def answer_of(command: list[str], given: IO[bytes] | None = None, wait: float | None = None) -> Any:
    idle, held = os.pipe()  # A bridge takes the end of its input for the end of the connection.
    try:
        done = subprocess.run(command, stdin=given or idle, capture_output=True, timeout=wait)
    except subprocess.TimeoutExpired as error:
        raise NoAnswer(f"No answer came within {wait:g} s.") from error
    except OSError as error:
        raise NoAnswer(f"Cannot run {command[0]}: {error.strerror}.") from error
    finally:
        os.close(idle)
        os.close(held)
    answer = done.stdout.decode(errors="replace").partition(MARK)[2].partition("\n")[0]
    try:
        return json.loads(answer)
    except ValueError as error:
        said = " ".join(done.stderr.decode(errors="replace").split())[-LAST_WORDS:]
        raise NoAnswer(said or f"It ended with {done.returncode}.", done.returncode) from error
