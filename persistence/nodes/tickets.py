"""The keys of standing nodes: what home keeps of each, and the ticket that the node holds."""

import base64
import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, PositiveFloat

from persistence.errors import ConfigError
from persistence.layout import home
from persistence.settings.validation import read_yaml

PREFIX = "air-ticket-"
Key = Annotated[str, Field(pattern=r"^[0-9A-Za-z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}$", repr=False)]


class Ticket(BaseModel, frozen=True):
    name: str
    address: str
    home_key: Key
    secret: Key

    def as_text(self) -> str:
        return PREFIX + base64.urlsafe_b64encode(self.model_dump_json().encode()).decode()

    @classmethod
    def parse(cls, text: bytes) -> Self:
        try:
            packed = text.strip().removeprefix(PREFIX.encode())
            ticket = cls.model_validate_json(base64.urlsafe_b64decode(packed))
        except ValueError:  # Its text would show the secret.
            raise ConfigError("That is not a whole ticket from `air node ticket`.") from None
        host_and_port(ticket.address)
        return ticket


class Admission(BaseModel, frozen=True):
    """Each node has a port and a key of home's to itself, so its ticket opens no other's."""

    listen: str
    patience: PositiveFloat
    node_key: Key
    secret: Key


def host_and_port(address: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|(\w[\w.-]*)):(\d{1,5})", address, re.ASCII)
    if not found or not 0 < int(found[3]) < 2**16:
        raise ConfigError(f"{address!r} is not an address. Write HOST:PORT, as in laptop:7450.")
    return found[1] or found[2], int(found[3])


def admission_file(name: str) -> Path:
    return home() / "tickets" / f"{name}.json"


def ticket_file(name: str) -> Path:
    return admission_file(name).with_suffix(".ticket")


def admissions() -> dict[str, Admission]:
    files = sorted((home() / "tickets").glob("*.json"))
    return {file.stem: read_yaml(file, Admission) for file in files}
