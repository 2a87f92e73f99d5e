"""Runs the commands of one build or test run: a bounded log, and its lines for a parser."""

import re
import shlex
import time
from collections.abc import Callable, Mapping, Sequence

from bus.messages.evidence import Artifact
from toolchain.capture import Capture
from toolchain.profile import Exit, Site
from toolchain.skim import Skimmer

LINE_BYTES = 16_384  # Keeps output with no line ends from filling memory.
COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class Transcript:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._log = Capture()
        self._started = time.monotonic()
        self.commands: list[str] = []

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self._started, 3)

    def run(
        self,
        argv: Sequence[str],
        read: Callable[[str], None],
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Exit:
        root = self._site.root
        self.commands.append(shlex.join(word.removeprefix(f"{root}/") for word in argv))
        self._log.write(f"$ {self.commands[-1]}\n".encode(errors="replace"))
        unfinished = b""

        def parse(lines: bytes) -> None:
            for line in lines.split(b"\n")[:-1]:
                read(_text(line))

        def output(data: bytes) -> None:
            nonlocal unfinished
            self._log.write(data)
            lines, end, rest = (unfinished + data).rpartition(b"\n")
            unfinished = rest[:LINE_BYTES]
            skimmer.take(lines + end)

        skimmer = Skimmer(parse)
        ended = self._site.runner.run(argv, cwd=root, output=output, env=env, timeout=timeout)
        if unfinished:
            output(b"\n")
        skimmer.end()
        return ended

    def has(self, text: bytes) -> bool:
        return text in self._log.content()

    def keep(self, summary: str) -> Artifact:
        return self._site.keep(self._log.content(), summary)


def _text(line: bytes) -> str:
    return COLOUR.sub("", line[:LINE_BYTES].decode(errors="replace")).rstrip()
