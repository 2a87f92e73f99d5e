# Freezes the launcher, Python and its standard library. `build` then has pip install air beside
# them, so that no import, data file or entry point has to be found or listed.
import pkgutil
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

UNWANTED = {
    *("_tkinter", "idlelib", "tkinter", "turtle", "turtledemo", "antigravity", "this"),
    *("distutils", "ensurepip", "lib2to3", "pydoc_data", "setuptools", "test"),
    *("_dbm", "_gdbm", "nis", "readline"),  # They would bring libraries under other licences.
}
library = Path(sysconfig.get_path("stdlib"))


def with_submodules(name):
    yield name
    for module in pkgutil.iter_modules([str(library.joinpath(*name.split(".")))]):
        if module.name not in ("test", "__main__"):
            yield from with_submodules(f"{name}.{module.name}")


wanted = sorted(filter(find_spec, sys.stdlib_module_names - UNWANTED))
found = Analysis(
    ["launcher.py"],
    hiddenimports=[module for name in wanted for module in with_submodules(name)],
    excludes=sorted(UNWANTED),
    datas=[(str(file), "python-licence") for file in library.glob("LICENSE*")],
    noarchive=True,
)
# Without the run-time hooks, which adapt libraries to an archive and slow each start.
launcher = [script for script in found.scripts if script[0] == "launcher"]
archive = PYZ(found.pure)
programs = [
    EXE(archive, launcher, options, name=name, exclude_binaries=True)
    for name, options in (("air", []), ("air-python", [("X utf8", None, "OPTION")]))
]
COLLECT(*programs, found.binaries, found.datas, name="air")
