"""Finds the values that are known to be secret. Nothing is guessed from how random it looks."""

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

SECRET_NAME = re.compile(
    r"(^|_)(\w*(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY)|CREDENTIALS?|PASS"
    r"|(API|ACCESS|SECRET|PRIVATE)_?KEY)(_|$)|_(KEY|PWD|PAT|AUTH)$",
    re.IGNORECASE,
)
POINTS_ELSEWHERE = re.compile(r"_(FILE|PATH|DIR|SOCK|URL|ENDPOINT)$", re.IGNORECASE)
ENV_FILE = re.compile(r"\.env(rc|\.(?!example|sample|template|dist)[\w.-]+)?|[\w.-]+\.env")
KEY_FILE = re.compile(r"id_[a-z0-9_]+|.+\.(pem|key)")
ASSIGNMENT = re.compile(
    r"^[ \t]*(?:export[ \t]+)?([\w.]+)[ \t]*=[ \t]*"
    r"""(?:"([^"]*)"|'([^']*)'|(.*?)(?:[ \t]+#.*)?[ \t]*$)""",
    re.MULTILINE,
)
FOLDERS_SEARCHED = 500  # The shallowest; a search of every one would delay the first request.
FILE_BYTES = 2**20


@cache
def is_secret_name(name: str) -> bool:
    return bool(SECRET_NAME.search(name)) and not POINTS_ELSEWHERE.search(name)


def secret_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """Value -> name."""
    return {
        value.strip(): name
        for name, value in variables.items()
        if is_secret_name(name) and value.strip() and not os.path.exists(value)
    }


def may_hold_secrets(name: str) -> bool:
    return bool(ENV_FILE.fullmatch(name) or KEY_FILE.fullmatch(name))


def secret_files(root: Path, folders: int = FOLDERS_SEARCHED) -> Iterator[Path]:
    waiting = deque([root])
    for _ in range(folders):
        if not waiting:
            return
        folder, inner, names = next(os.walk(waiting.popleft()), ("", [], []))
        waiting += [Path(folder, name) for name in inner if name not in (".git", ".air")]
        yield from (Path(folder, name) for name in names if may_hold_secrets(name))


def secrets_in(file: Path) -> dict[str, str]:
    """Value -> name. What we cannot read, no command of ours can either."""
    from persistence.text import text_of

    try:
        if not file.is_file() or file.stat().st_size > FILE_BYTES:
            return {}
        text = text_of(file.read_bytes())
    except OSError:
        return {}
    if ENV_FILE.fullmatch(file.name):
        pairs = ((name, "".join(value)) for name, *value in ASSIGNMENT.findall(text))
        return {v: n for name, value in pairs for v, n in secret_variables({name: value}).items()}
    keys = re.findall(r"BEGIN [A-Z ]*PRIVATE KEY.*?\n(.*?)-----END", text, re.DOTALL)
    return {line: "private key" for key in keys for line in key.split() if len(line) >= 20}
