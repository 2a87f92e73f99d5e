"""Who can read the developer log: the user, and whomever they add."""

import re
from pathlib import Path
from typing import TypeAlias

import pyrage

from persistence.atomic import put, write_private
from persistence.errors import ConfigError
from persistence.layout import home
from persistence.locks import for_at_most, locked
from persistence.settings.parsing import content_of
from persistence.text import text_of

Identity: TypeAlias = pyrage.x25519.Identity
Recipient: TypeAlias = pyrage.x25519.Recipient | pyrage.ssh.Recipient
PATIENCE_SECONDS = 2.0  # For another process that is making the key.


def key_file() -> Path:
    return home() / "log-key.txt"


def recipients_file() -> Path:
    return home() / "log-recipients.txt"


def identities(file: Path) -> list[Identity]:
    """From a file as age-keygen writes it."""
    keys = re.findall(r"^AGE-SECRET-KEY-1\w+", "\n".join(_lines(file)), re.MULTILINE)
    cure = "Put the developer log's key there, or name it with `air log --key FILE`."
    try:
        found = [Identity.from_str(key) for key in keys]
    except pyrage.IdentityError:
        raise ConfigError(f"{file}: the key is damaged. {cure}") from None
    if not found:
        raise ConfigError(f"{file} has no age key. {cure}")
    return found


def own_recipient() -> Recipient:
    """Writing needs only the public half, so the user may keep the key somewhere else."""
    key, public = key_file(), key_file().with_suffix(".pub")
    if not (key.exists() or public.exists()):
        _make_key(key)
    if key.exists():
        put(public, f"{identities(key)[0].to_public()}\n")
    try:
        return pyrage.x25519.Recipient.from_str("".join(_lines(public)))
    except pyrage.RecipientError as error:
        raise ConfigError(f"{public}:1: it is damaged. Remove it, for a new key.") from error


def added_recipients() -> tuple[list[Recipient], list[str]]:
    """And what is wrong with the other lines, which must not silence the log."""
    found: list[Recipient] = []
    problems = []
    for number, line in enumerate(_lines(file := recipients_file()), 1):
        if key := line.partition("#")[0].strip():
            kind = pyrage.ssh if key.startswith("ssh-") else pyrage.x25519
            try:
                found.append(kind.Recipient.from_str(key))
            except pyrage.RecipientError:
                problems.append(f"{file}:{number}: no recipient. Give an age or ssh public key.")
    return found, problems


def _make_key(key: Path) -> None:
    wait = for_at_most(PATIENCE_SECONDS, f"another process is making {key}")
    with locked(home() / "logs/key.lock", wait):
        if not key.exists():
            new = Identity.generate()
            write_private(key, f"# public key: {new.to_public()}\n{new}")


def _lines(file: Path) -> list[str]:
    return [line.strip() for line in text_of(content_of(file)).split("\n")]
