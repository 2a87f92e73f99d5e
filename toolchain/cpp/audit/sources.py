"""Weakenings that show in the text of the edited sources."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from bus.messages.evidence import Weakening
from toolchain.checks import lost_checks
from toolchain.cpp.audit.cases import read_cases
from toolchain.cpp.audit.tokens import live_tokens
from toolchain.paths import is_vendored
from toolchain.profile import Edit

MUTE = re.compile(
    r"#pragma (?:GCC|clang) (?:diagnostic (?:ignored|warning).*|system_header)"
    r"|\"(?:GCC|clang) diagnostic ignored.*"
    r"|#define (?:NDEBUG|DOCTEST_CONFIG_DISABLE|CATCH_CONFIG_DISABLE)\b"
    r"|_*no_sanitize\w*$|__[a-z]+san_(?:default_(?:options|suppressions)|disable)$"
)


def weakened_cases(edits: Sequence[Edit], runs: Callable[[str], bool]) -> Iterator[Weakening]:
    before = [case for edit in edits if edit.before for case in read_cases(edit.path, edit.before)]
    after = [
        case
        for edit in edits
        if edit.after is not None and (edit.before is not None or runs(edit.path))
        for case in read_cases(edit.path, edit.after)
    ]
    return lost_checks(before, after, edits, runs)


def new_mutes(edits: Sequence[Edit]) -> Iterator[Weakening]:
    """Pragmas, attributes and macros that silence warnings, sanitizers or assertions."""
    changes = [(edit, _mutes(edit.before), _mutes(edit.after)) for edit in edits]
    removed = sum((before - after for _, before, after in changes), Counter[str]())
    for edit, before, after in changes:
        added = after - before
        added, removed = added - removed, removed - added  # It may have moved with its code.
        if edit.before is not None or not is_vendored(edit.path):
            for mute in added:
                yield Weakening(subject=edit.path, detail=f"new: {mute}")


def _mutes(content: bytes | None) -> Counter[str]:
    return Counter(token.text for token in live_tokens(content or b"") if MUTE.match(token.text))
