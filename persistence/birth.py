"""When a file was made. Unlike its other times, that survives a rename, a chmod and a write."""

import ctypes
import os
import struct
import sys

AT_FDCWD, AT_SYMLINK_NOFOLLOW, STATX_BTIME = -100, 0x100, 0x800
STATX_BYTES, BTIME_OFFSET = 256, 80
CLOCK_SLACK_SECONDS = 0.01  # The clock that stamps files lags by up to a kernel tick.


def born(path: str | bytes | os.PathLike[str]) -> float:
    """Where the file system does not say, the earliest time that it does keep."""
    if sys.platform == "linux" and (statx := getattr(ctypes.CDLL(None), "statx", None)):
        found = ctypes.create_string_buffer(STATX_BYTES)
        failed = statx(AT_FDCWD, os.fsencode(path), AT_SYMLINK_NOFOLLOW, STATX_BTIME, found)
        if not failed and struct.unpack_from("I", found)[0] & STATX_BTIME:
            seconds, nanoseconds = struct.unpack_from("qI", found, BTIME_OFFSET)
            return float(seconds + nanoseconds / 1e9)
    info = os.lstat(path)
    return float(getattr(info, "st_birthtime", min(info.st_mtime, info.st_ctime)))


def predates(path: str | bytes | os.PathLike[str], moment: float) -> bool:
    try:
        return born(path) < moment - CLOCK_SLACK_SECONDS
    except (FileNotFoundError, NotADirectoryError):
        return False
