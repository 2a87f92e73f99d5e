"""The tools, and the sets that roles are given."""

from tools.analysis import Analyze
from tools.build import Build, Test
from tools.debugging import Debug
from tools.edit import Edit, Write
from tools.fetch import Fetch
from tools.read import Read
from tools.search import Glob, Grep
from tools.shell import Shell
from tools.symbols import Code
from tools.tool import Tool

__all__ = [
    "Analyze",
    "Build",
    "Code",
    "Debug",
    "Edit",
    "Fetch",
    "Glob",
    "Grep",
    "Read",
    "Shell",
    "Test",
    "Write",
]

READING: tuple[type[Tool], ...] = (Read, Glob, Grep, Code)
REVIEWING: tuple[type[Tool], ...] = (*READING, Analyze)
RESEARCHING: tuple[type[Tool], ...] = (*READING, Shell, Fetch, Edit, Write)
WORKING: tuple[type[Tool], ...] = (*REVIEWING, Edit, Write, Shell, Build, Test, Debug)
