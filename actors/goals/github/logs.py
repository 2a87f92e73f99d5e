"""Reads a CI log with the parsers that read a local one."""

import re
from pathlib import Path

from bus.messages.evidence import Artifact
from toolchain.cpp.output.build import BuildOutput
from toolchain.findings import Tree
from toolchain.report import failure_report
from toolchain.skim import Skimmer
from toolchain.transcript import COLOUR, LINE_BYTES

STAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
CLEAN_UP = re.compile(r"^Post job cleanup\.$", re.MULTILINE)  # It would pass for the last words.
COMMAND = re.compile(r"^##\[\w+\]", re.MULTILINE)


def cleaned(log: bytes, repository: str, folder: Path) -> bytes:
    """Without time stamps, and with the runner's paths made relative to the project's `folder`."""
    text = COLOUR.sub("", STAMP.sub("", log.decode(errors="replace").replace("\r\n", "\n")))
    name = re.escape(repository.partition("/")[2])
    inner = re.escape("".join(f"{part}/" for part in folder.parts))
    text = re.sub(rf"(?<![\w./-])(?:/[\w.-]+)*?/{name}/{name}/{inner}", "", text)
    return COMMAND.sub("", CLEAN_UP.split(text)[0]).encode()


def distil(title: str, log: bytes, root: Path, kept: Artifact) -> str:
    output = BuildOutput(Tree(root, root / "build"), lambda done, total: None)

    def parse(lines: bytes) -> None:
        for line in lines.splitlines():
            output.read(line[:LINE_BYTES].decode(errors="replace").rstrip())

    skimmer, lines = Skimmer(parse), log.splitlines(keepends=True)
    for start in range(0, len(lines), 1000):
        skimmer.take(b"".join(lines[start : start + 1000]))
    skimmer.end()
    errors = [("", found) for found in output.diagnostics(failed=True) if found.severity == "error"]
    return failure_report(title, errors, kept, output.more("error"))
