"""The debugger's instruments."""

from typing import Literal

from bus.messages.builder import Inquiry


class Investigate(Inquiry):
    action: Literal["asan", "ubsan", "tsan", "run", "core", "pty"]
    test: str = ""  # A regular expression on the names of tests.
    argv: list[str] = []  # In place of a test: one of the project's programs.
    at: str = ""  # A breakpoint, or a core file.
    expressions: list[str] = []
    input: str = ""
