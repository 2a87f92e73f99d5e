"""What a configure error says is missing, and how to get it."""

import os
import re
from pathlib import Path

from persistence.text import read_text
from toolchain.findings import Finding
from toolchain.paths import SUBMODULE

MISSING = re.compile(
    r"Could NOT find|By not providing|Could not find a package|required packages? w\w+ not found"
    r"|does not contain a CMakeLists\.txt|which is not an existing directory"
)


def lacks_something(errors: list[Finding]) -> bool:
    return any(MISSING.search(" ".join([one.message, *one.notes])) for one in errors[:1])


def with_cure(errors: list[Finding], root: Path) -> list[Finding]:
    if errors and (cure := _cure(errors, root)):
        errors[0].notes.insert(0, cure)
    return errors


def _cure(errors: list[Finding], root: Path) -> str:
    said = " ".join([errors[0].message, *errors[0].notes])
    for path in SUBMODULE.findall(read_text(root / ".gitmodules")):
        if os.path.basename(path) in said and not any((root / path).glob("*")):
            return f"The submodule {path} is empty. Run `git submodule update --init --recursive`."
    if lacks_something(errors) and any(root.glob("conanfile.*")):
        return "The project uses Conan. Run `conan install . --build=missing`."
    if lacks_something(errors) and (root / "vcpkg.json").is_file():
        return "" if os.environ.get("VCPKG_ROOT") else "The project uses vcpkg. Set VCPKG_ROOT."
    return ""
