"""What air's own tree takes over from the user's set-up: a tree's values, a preset, a toolchain."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from persistence.layout import PROJECT_FILE
from persistence.text import read_text
from toolchain.cpp.cmake.cache import Variable
from toolchain.cpp.cmake.programs import Programs
from toolchain.cpp.cmake.trees import UsersTree, usual_folders
from toolchain.cpp.programs import ENVIRONMENT
from toolchain.findings import MESSAGE_CHARS, clip
from toolchain.paths import words
from toolchain.profile import Site, Unavailable

HOOK = "CMAKE_PROJECT_INCLUDE"  # Air sets it, and includes what the user had there.
# These belong to the generator, or would send air's output to where the user's is.
LEFT_OUT = re.compile(
    r"CMAKE_(?:MAKE_PROGRAM|CONFIGURATION_TYPES|CROSS_CONFIGS|DEFAULT_\w+)"
    r"|\w+_OUTPUT_(?:DIRECTORY\w*|PATH)|FETCHCONTENT_BASE_DIR"
)
# These may point into the user's tree, where a package manager has put things to be read.
READ_ONLY = re.compile(
    r"CMAKE_(?:TOOLCHAIN_FILE|PREFIX_PATH|MODULE_PATH)|_?VCPKG_\w+|FETCHCONTENT_SOURCE_DIR_.+"
)
LIKED = {"conan": 8, "default": 4, "debug": 2, "dev": 2, "test": 1, "tests": 1, "ninja": 1}
SPECIAL = re.compile(
    r"[atml]san|ubsan|saniti|cov|tidy|fuzz|cross|arm|android|ios|wasm|emscr|mingw|msvc|vs20|win",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Seed:
    variables: dict[str, Variable] = field(default_factory=dict)
    preset: str = ""
    resolved: str = ""  # The preset as CMake reads it, with all that it includes and inherits.
    options: list[str] = field(default_factory=list)  # These win over the preset.


def seed_for(site: Site, programs: Programs, tree: UsersTree | None) -> Seed:
    if tree:
        return Seed(_of_tree(tree, site.root))
    if preset := site.settings.preset or _usual_preset(site, programs):
        argv = [programs.cmake, "--preset", preset, "-N", "-B", str(site.build_root)]
        ended, text = site.ask(argv, ENVIRONMENT)
        if ended.code:
            said = clip(" ".join(text.split()), MESSAGE_CHARS)
            raise Unavailable(f"{said} Name a preset as `build.preset` in {PROJECT_FILE}.")
        return _of_preset(preset, text, site.root)
    return Seed(_toolchain(site.root))


def _of_preset(name: str, resolved: str, root: Path) -> Seed:
    values = dict(re.findall(r'^  (\w+)(?::\w+)?="(.*)"$', resolved, re.MULTILINE))
    variables = {HOOK: Variable("STRING", values[HOOK])} if HOOK in values else {}
    if not (file := values.get("CMAKE_TOOLCHAIN_FILE")):
        return Seed(variables | _toolchain(root), name, resolved)
    # Conan names it relative to the preset's build folder, and keeps the preset beside it.
    found = [path for folder in usual_folders(root) if os.path.isfile(path := folder / file)]
    found.sort(key=lambda path: f'"{name}"' not in read_text(path.with_name("CMakePresets.json")))
    options = [f"-DCMAKE_TOOLCHAIN_FILE={path}" for path in found[:1]]
    return Seed(variables, name, resolved, options)


def _of_tree(tree: UsersTree, root: Path) -> dict[str, Variable]:
    def moved(item: str) -> str:
        """A file of the project is taken from this copy of it."""
        for old, new in ((tree.made_at, tree.path), (tree.source, root)):
            if Path(item).is_relative_to(old):
                path = new / Path(item).relative_to(old)
                return str(path) if path.exists() else item
        return item

    def is_wanted(name: str, kind: str, value: str) -> bool:
        inside = tree.made_at != tree.source and f"{tree.made_at}/" in f"{value}/"
        return not (
            kind in ("INTERNAL", "STATIC")
            or LEFT_OUT.fullmatch(name)
            or value.endswith("NOTFOUND")
            or (inside and not READ_ONLY.fullmatch(name))
        )

    variables = {
        name: Variable(kind, ";".join(map(moved, value.split(";"))))
        for name, (kind, value) in tree.variables.items()
        if is_wanted(name, kind, value)
    }
    for source in sorted(tree.path.glob("_deps/*-src")):  # Spares a download.
        name = f"FETCHCONTENT_SOURCE_DIR_{source.name.removesuffix('-src').upper()}"
        if not tree.value(name):
            variables[name] = Variable("PATH", str(source))
    if "VCPKG_INSTALLED_DIR" in variables:
        variables["VCPKG_MANIFEST_INSTALL"] = Variable("BOOL", "OFF")
    if tree.configuration:
        variables["CMAKE_BUILD_TYPE"] = Variable("STRING", tree.configuration)
    return variables


def _usual_preset(site: Site, programs: Programs) -> str:
    """One that is meant for everyday work. CMake leaves out the hidden and the unsuitable."""
    files = [site.root / name for name in ("CMakeUserPresets.json", "CMakePresets.json")]
    if not any(file.is_file() for file in files):
        return ""
    _, text = site.ask([programs.cmake, "--list-presets"], ENVIRONMENT)
    personal = read_text(files[0])

    def rank(name: str) -> tuple[bool, int]:
        return f'"{name}"' in personal, sum(LIKED.get(word, 0) for word in words(name))

    listed = re.findall(r'^  "(.+?)"', text, re.MULTILINE)
    usual = [name for name in listed if not any(map(SPECIAL.match, words(name)))]
    return max(usual or listed[:1] * (len(listed) == 1), key=rank, default="")


def _toolchain(root: Path) -> dict[str, Variable]:
    if os.environ.get("CMAKE_TOOLCHAIN_FILE"):
        return {}
    if any(root.glob("conanfile.*")):
        files = (folder / "conan_toolchain.cmake" for folder in usual_folders(root))
        if file := max(filter(os.path.isfile, files), key=os.path.getmtime, default=None):
            # Conan's packages are found only in the build type that they were installed for.
            presets = read_text(file.with_name("CMakePresets.json"))
            types = re.findall(r'"(CMAKE_BUILD_TYPE)": "(\w+)"', presets)
            variables = {name: Variable("STRING", value) for name, value in types}
            return variables | {"CMAKE_TOOLCHAIN_FILE": Variable("FILEPATH", str(file))}
    if (root / "vcpkg.json").is_file():
        for folder in filter(None, (os.environ.get("VCPKG_ROOT"), str(root / "vcpkg"))):
            if (file := Path(folder, "scripts/buildsystems/vcpkg.cmake")).is_file():
                return {"CMAKE_TOOLCHAIN_FILE": Variable("FILEPATH", str(file))}
    return {}
