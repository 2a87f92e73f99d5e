"""Times the distilling of 100 MB logs: `python -m tests.bench.logs`."""

import resource
import tempfile
import time
from pathlib import Path

from toolchain.cpp.output.build import BuildOutput
from toolchain.findings import Tree
from toolchain.profile import Site
from toolchain.transcript import Transcript
from tools.runner import ProcessRunner

SIZE = 100 * 2**20
ERROR = b"a.cpp:1:5: error: 'needle' was not declared in this scope\n"
FLOODS = {
    "commands": b"[12/900] /usr/bin/c++ -Wall -Werror -Iinclude -o x.o -c src/some/file.cpp\n",
    "warnings": b"b.cpp:1:9: warning: unused variable 'x' [-Wunused-variable]\n    1 | int x;\n",
    "errors": b"b.cpp:1:9: error: no match for 'operator<'\nb.cpp:1:2: note: candidate: 'f()'\n",
}


def distil(root, flood, error_at):
    with (root / "log").open("wb") as log:
        for megabyte in range(SIZE >> 20):
            log.write(ERROR * (megabyte == error_at) + flood * (2**20 // len(flood)))
    with ProcessRunner() as runner:
        output = BuildOutput(Tree(root, root), lambda *_: None)
        began = time.monotonic()
        Transcript(Site(root, root, runner, 1, None, None)).run(["cat", "log"], output.read)
        found = any("needle" in each.message for each in output.diagnostics(failed=True))
        return time.monotonic() - began, found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in ("a.cpp", "b.cpp"):
            Path(folder, name).write_text("int x;\n")
        for kind, flood in FLOODS.items():
            seconds, found = distil(Path(folder), flood, error_at=0 if kind == "errors" else 60)
            print(f"{kind}: {seconds:.2f} s, the planted error {'found' if found else 'LOST'}")
    print(f"peak RSS: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
