"""One line of the doctor's report."""

import re
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from persistence.errors import ConfigError, StorageError
from tools.masking import mask
from ui.inert import one_line

Status = Literal["ok", "warn", "fail"]  # Only what air needs for a job can fail.
TEXT_CHARACTERS = 700
HIDDEN = "[masked:value]"
IN_ADDRESS = re.compile(r"(?<=://)[^\s/]+(?=@)|(?<=[\w/][?&])[\w.-]+=[^\s\"'\\]+")


def redact(text: str) -> str:
    """People paste the report, and an address may carry a password or a key."""
    return IN_ADDRESS.sub(HIDDEN, mask(text))


class Check(NamedTuple):
    name: str
    status: Status
    found: str
    cure: str = ""

    def shown(self) -> "Check":
        found, cure = (one_line(redact(t), TEXT_CHARACTERS) for t in (self.found, self.cure))
        return Check(one_line(self.name), self.status, found, cure)


def fault(name: str, status: Status, text: str) -> Check:
    """From one of air's errors, whose first sentence is the fault and whose rest is the cure."""
    found, _, cure = text.partition(". ")
    return Check(name, status, found, cure)


def attempt(name: str, checks: Callable[[], Iterable[Check]]) -> list[Check]:
    """One part that cannot be examined must not hide the others."""
    found = []
    try:
        for check in checks():
            found.append(check)
    except (ConfigError, StorageError) as error:
        found.append(fault(name, "fail", str(error)))
    except OSError as error:
        found.append(Check(name, "fail", str(error), "Check the permissions and the free space."))
    return found
