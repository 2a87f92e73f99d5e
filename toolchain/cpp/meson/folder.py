"""A Meson build folder: the user's as it is, or air's own."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Any

from persistence.text import read_text
from toolchain.cpp.adapter import program
from toolchain.cpp.programs import ENVIRONMENT
from toolchain.findings import NOWHERE, Finding, Tree
from toolchain.own import write_own
from toolchain.profile import Site, Unavailable
from toolchain.transcript import Transcript

OPTION_FILES = ("meson.options", "meson_options.txt")
VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH")
DEFAULTS = re.compile(r"default_options\s*:\s*(?:\[[^\]]*\]|\{[^}]*\}|'[^']*')")
TEST_OPTION = re.compile(
    r"option\s*\(\s*'((?:(?:build|enable|with|unit)[-_]?)?test(?:s|ing)?)'[^)]*?'(boolean|feature)'"
)
ERROR = re.compile(r"(?:(.+?):(\d+):\d+: )?ERROR: (.*)")


def meson() -> str:
    return program(("meson",), "`apt install meson`")


def ninja() -> str:
    return program(("ninja",), "`apt install ninja-build`")


def introspect(folder: Path, topic: str) -> Any:
    return json.loads(read_text(folder / f"meson-info/intro-{topic}.json"))


def own_folder(site: Site) -> Path:
    return site.build_root / "meson"


def folder_for(site: Site) -> Path:
    """The user's latest, unless the build needs flags or options of its own."""
    root, settings = site.root, site.settings
    if site.flags or (settings.options and not settings.tree):
        return own_folder(site)
    found = [root / settings.tree] if settings.tree else list(root.glob("*/"))
    usable = [one for one in found if _source_of(one) == root and (one / "build.ninja").exists()]
    return max(usable, key=lambda one: one.stat().st_mtime, default=own_folder(site))


def configure(site: Site, folder: Path, transcript: Transcript) -> list[Finding]:
    """Brings the folder up to date, and returns what prevents that."""
    stamp, wanted = folder / "air.json", _stamp(site)
    if folder != own_folder(site) or read_text(stamp) == wanted:
        return _run(site, folder, [ninja(), "-C", str(folder), "build.ninja"], transcript)
    options = "".join(read_text(site.root / name) for name in OPTION_FILES)
    testing = tuple(
        f"-D{name}={'true' if kind == 'boolean' else 'enabled'}"
        for name, kind in TEST_OPTION.findall(options)
    )
    for extra in dict.fromkeys((testing, ())):  # The tests may need a package that is missing.
        shutil.rmtree(folder, ignore_errors=True)
        argv = [meson(), "setup", *extra, *site.settings.options, str(folder)]
        argv += ["-Db_lundef=false"] if site.flags else []  # Clang's sanitizers need it.
        if not (errors := _run(site, folder, argv, transcript)):
            write_own(stamp, wanted)
            break
    return errors


def _run(site: Site, folder: Path, argv: list[str], transcript: Transcript) -> list[Finding]:
    tree, errors, last = Tree(site.root, folder), [], ""

    def read(line: str) -> None:
        nonlocal last
        last = line or last
        if match := ERROR.match(line):
            place = tree.place(match[1], match[2]) if match[1] else None
            errors.append(Finding("configure", match[3], place or NOWHERE))

    env = {**ENVIRONMENT, "NINJA": ninja()}
    for name, default in (("CC", "cc"), ("CXX", "c++")) if site.flags else ():
        # On the compiler, as a project's `cpp_args` would replace CXXFLAGS.
        env[name] = f"{os.environ.get(name, default)} {shlex.join(site.flags)}"
    if not transcript.run(argv, read, env).code:
        return []
    if errors and errors[0].message.startswith("Unknown compiler"):
        raise Unavailable("Meson finds no compiler. Install one: `apt install g++`.")
    return errors or [Finding("configure", f"Meson could not configure: {last}")]


def _stamp(site: Site) -> str:
    """What Meson reads only for a new folder."""
    return json.dumps(
        [
            str(site.root),
            site.flags,
            site.settings.options,
            [os.environ.get(name) for name in VARIABLES],
            DEFAULTS.findall(read_text(site.root / "meson.build")),
            [read_text(site.root / name) for name in OPTION_FILES],
        ]
    )


def _source_of(folder: Path) -> Path | None:
    text = read_text(folder / "meson-info/meson-info.json")
    return Path(json.loads(text)["directories"]["source"]).resolve() if text else None
