"""Keeps secrets from models, the store, logs and the tap. One set of them serves a whole process.

Tools mask text before they cut it, so that no half of a secret slips by. The bus then masks every
message that is sent.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgpack

from persistence.secrets import may_hold_secrets, secret_files, secrets_in

MARK = re.compile(r"\[masked:[\w .-]+\]")
# Masking a plain word everywhere would garble code, so it is masked only after its name.
WORDLIKE = re.compile(r".{0,7}|[A-Za-z_-]{0,10}|\d{0,11}", re.DOTALL)
# Each is a prefix, which a search finds quickly, and the rest.
FORMATS = {
    "sk-": ("API key", r"(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{32,}"),
    "sk_live_": ("Stripe key", r"[A-Za-z0-9]{20,}"),
    **{f"gh{kind}_": ("GitHub token", r"[A-Za-z0-9]{36,}") for kind in "pousr"},
    "github_pat_": ("GitHub token", r"\w{40,}"),
    "glpat-": ("GitLab token", r"[\w-]{20,}"),
    "AKIA": ("AWS key", r"(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}\b"),
    "AIza": ("Google key", r"[\w-]{35}"),
    "xox": ("Slack token", r"[abeprs]-[\w-]{20,}"),
    "hf_": ("Hugging Face token", r"[A-Za-z]{34}\b"),
    "npm_": ("npm token", r"[A-Za-z0-9]{36}\b"),
    "pypi-AgE": ("PyPI token", r"[\w-]{50,}"),
    "AGE-SECRET-KEY-1": ("age key", r"[A-Z0-9]{50,}"),
}
HINTS = (*FORMATS, "PRIVATE KEY", "://")
PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY(?:(?!-----END).){0,20000}", re.DOTALL)
KEY_LINE = re.compile(r"(?<![\\A-Za-z0-9+/])[A-Za-z0-9+/]{40,}=*|(?<=\\n)[A-Za-z0-9+/]{40,}=*")
URL_PASSWORD = re.compile(r"(://[\w.%+-]{0,64}:)(?![$%{<\[])[^\s/@\"']{1,200}(?=@[\w\[])")
REFUSAL = (
    "{mark} stands for a secret that you are not shown, and it is not the real text. "
    "Leave that part out: edit only the text around it, or refer to the secret by its variable."
)

_values: dict[str, str] = {}  # Value -> name, the longest first.
_files: dict[Path, tuple[int, int]] = {}  # As each was when it was read.


def learn(values: Mapping[str, str]) -> None:
    global _values
    lines = {line: name for value, name in values.items() for line in value.splitlines() if line}
    _values = dict(sorted((_values | lines).items(), key=lambda pair: -len(pair[0])))


def learn_file(file: Path) -> None:
    """If it is one that holds secrets, and is new to us or has changed."""
    if may_hold_secrets(file.name) and file.exists():
        info = file.stat()
        if _files.get(file) != (info.st_mtime_ns, info.st_size):
            _files[file] = info.st_mtime_ns, info.st_size
            learn(secrets_in(file))


def learn_root(root: Path) -> None:
    """Secrets that were put in the project's top folder since the session began."""
    for file in _candidates(root, root.stat().st_mtime_ns):
        learn_file(file)


@lru_cache(1)
def _candidates(root: Path, changed: int) -> list[Path]:
    return list(secret_files(root, folders=1))


def mask(text: str) -> str:
    """Every line stays a line, so that line numbers hold."""
    for value, name in _values.items():
        if value not in text:
            continue
        if WORDLIKE.fullmatch(value):
            named = rf"""({re.escape(name)}["']?[ \t]*[=:][ \t]*["']?){re.escape(value)}"""
            text = re.sub(named, rf"\g<1>[masked:{name}]", text)
        else:
            text = text.replace(value, f"[masked:{name}]")
    for prefix, (name, rest) in FORMATS.items():
        if prefix in text:
            pattern = rf"{prefix}(?<![A-Za-z0-9+/]{prefix})(?:{rest})"
            text = re.sub(pattern, f"[masked:{name}]", text)
    if "PRIVATE KEY" in text:
        text = PRIVATE_KEY.sub(lambda key: KEY_LINE.sub("[masked:private key]", key[0]), text)
    return URL_PASSWORD.sub(r"\g<1>[masked:password]", text) if "://" in text else text


def holds_secret(text: str) -> bool:
    """Or the mask of one."""
    return mask(text) != text or bool(MARK.search(text))


def mask_bytes(data: bytes) -> bytes:
    return mask(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def mask_packed(data: bytes) -> bytes:
    """A packed message. Most have nothing to mask, and pass untouched."""
    text = data.decode(errors="replace")
    if not any(hint in text for hint in (*HINTS, *_values)):
        return data
    return msgpack.packb(_masked(msgpack.unpackb(data)))


def _masked(value: Any) -> Any:
    match value:
        case str():
            return mask(value)
        case bytes():
            return mask_bytes(value)
        case list():
            return [_masked(item) for item in value]
        case dict():
            return {key: _masked(item) for key, item in value.items()}
    return value


def stray_mark(text: str, real: str = "") -> str:
    """Words for a model whose `text` has a mask that `real` does not; empty if it has none."""
    marks = (mark for mark in MARK.findall(text) if mark not in real)
    return next((REFUSAL.format(mark=mark) for mark in marks), "")
