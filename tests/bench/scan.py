"""Times the scan of 200,000 files, and the rescan: `python -m tests.bench.scan`."""

import os
import tempfile
import time
from pathlib import Path

from persistence.layout import Project
from persistence.scan import SETTLED_NANOSECONDS, scan_project

FOLDERS, FILES = 10_000, 20


def timed(what, project):
    began = time.monotonic()
    scan = scan_project(project)
    seconds = time.monotonic() - began
    print(f"{what}: {seconds:.2f} s, {scan.files:,} files, {scan.reread:,} folders read")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        Path(root, ".air").mkdir()
        for number in range(FOLDERS):
            os.makedirs(folder := f"{root}/part{number // 100}/unit{number}")
            for file in range(FILES):
                os.mknod(f"{folder}/file{file}.{'cpp' if file % 2 else 'h'}")
        time.sleep(SETTLED_NANOSECONDS / 1e9)  # Younger folders are always read again.
        timed("first scan", Project(Path(root)))
        timed("unchanged", Project(Path(root)))
        Path(folder, "new.cpp").touch()
        timed("one new file", Project(Path(root)))
        print(f"load: {os.getloadavg()[0]:.1f}")
