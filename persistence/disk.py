"""Tells a disk that is full or cannot be written from the faults of one task."""

import errno
import os

import apsw

WORDS = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)]


def is_disk_fault(error: BaseException | None) -> bool:
    """By the system's words, which is all that git passes on."""
    if error is None:
        return False
    return (
        isinstance(error, apsw.FullError | apsw.IOError | apsw.ReadOnlyError)
        or any(words in str(error) for words in WORDS)
        or is_disk_fault(error.__cause__)
    )
