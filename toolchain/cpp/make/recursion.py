"""What it takes to see into a Makefile that runs other Makefiles."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from toolchain.cpp.make.rehearsal import FOLDER
from toolchain.own import own_folder, write_own
from toolchain.paths import suffix

# Make hands no -W down, and each sub-make knows the sources by other names. A Makefile may also
# silence the lines that name the folder, so this prints its own.
SUB_MAKE = """\
#!/bin/sh
set -f
IFS='
'
units={units}
folder=$(
    for word; do
        case $last in -C | --directory) cd "$word" ;; esac
        case $word in -C?*) cd "${{word#-C}}" ;; --directory=*) cd "${{word#*=}}" ;; esac
        last=$word
    done >/dev/null
    pwd -P
)
near=$(realpath -s --relative-to="$folder" -- $units)
echo "make: Entering directory '$folder'"
{make} $(printf -- '-W%s\\n' $units $near) "$@"
code=$?
echo "make: Leaving directory '$folder'"
exit $code
"""
# In the output of `make -p`: a rule whose whole recipe is one call of make.
DELEGATING = re.compile(
    r"^([^\s#:%$]+):(?!:).*\n(?:#.*\n)*\t[@+ ]*(?:cd \S+ *(?:&&|;) *)?"
    r"(?:\$[({]MAKE[)}]|make)(?: [^;&|\n]*)?\n(?!\t)",
    re.MULTILINE,
)
BUILT = ("", ".a", ".so", ".o")
LOCATED = re.compile(r"(?<![^\s(])[^\s:(/][^\s:(]*\.\w+(?=:\d|: In |\(\d+\))")


def with_sub_makes_anew(make: str, units: Sequence[str], build_root: Path) -> list[str]:
    """A command in place of `make`, under which every sub-make takes the units for changed."""
    real, script = shutil.which(make) or make, own_folder(build_root, "rehearsal") / "make"
    write_own(script, SUB_MAKE.format(units=shlex.quote("\n".join(units)), make=shlex.quote(real)))
    script.chmod(0o755)
    return ["env", f"PATH={script.parent}:{os.environ.get('PATH', os.defpath)}", real, "MAKE=make"]


def delegated(database: str) -> list[str]:
    """Once such a target exists, make may never again ask the sub-make whether it is stale."""
    return sorted(name for name in DELEGATING.findall(database) if suffix(name) in BUILT)


class Whereabouts:
    """Follows make from folder to folder."""

    def __init__(self, root: Path) -> None:
        self._folders = [root]

    @property
    def folder(self) -> Path:
        return self._folders[-1]

    def anchored(self, line: str) -> str:
        """With the paths of a sub-make's folder made absolute."""
        if match := FOLDER.match(line):
            if match[1] == "Entering":
                self._folders.append(Path(match[2]))
            elif len(self._folders) > 1:
                self._folders.pop()
            return line
        return line if self.folder == self._folders[0] else LOCATED.sub(self._absolute, line)

    def _absolute(self, name: re.Match[str]) -> str:
        path = os.path.normpath(self.folder / name[0])
        return path if os.path.isfile(path) else name[0]
