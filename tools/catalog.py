"""The tools, and the sets that roles are given."""

from tools.build import Build, Test
from tools.edit import Edit, Write
from tools.read import Read
from tools.search import Glob, Grep
from tools.shell import Shell
from tools.tool import Tool

__all__ = ["READING", "WORKING", "Build", "Edit", "Glob", "Grep", "Read", "Shell", "Test", "Write"]

READING: tuple[type[Tool], ...] = (Read, Glob, Grep)
WORKING: tuple[type[Tool], ...] = (*READING, Edit, Write, Shell, Build, Test)
