"""Runs cppcheck or clang-tidy on one file, and reads what it found."""

import os
import re
import shlex
import shutil
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from bus.messages.evidence import Diagnostic
from persistence.text import each_line
from toolchain.capture import Capture
from toolchain.cpp.database import Unit, own_folder, save
from toolchain.findings import Finding, Tree
from toolchain.paths import is_vendored
from toolchain.profile import Site

ANALYZERS = ("cppcheck", "clang-tidy")
CPPCHECK = (
    "--quiet",
    "--enable=warning,portability",
    "--inline-suppr",
    "--max-configs=1",
    "--library=googletest",
    "--template={file}:{line}:{column}: warning: {message} [{id}]",
    "--template-location=",
)
# For a project with no .clang-tidy: quick, and seldom wrong.
BUGS = (
    *("use-after-move", "dangling-handle", "inaccurate-erase", "infinite-loop", "unused-raii"),
    *("integer-division", "sizeof-container", "string-constructor", "swapped-arguments"),
    *("suspicious-memset-usage", "suspicious-semicolon", "undefined-memory-manipulation"),
    *("copy-constructor-init", "fold-init-type", "move-forwarding-reference"),
    *("throw-keyword-missing", "unused-return-value", "virtual-near-miss"),
)
CHECKS = ",".join(["-*", *(f"bugprone-{name}" for name in BUGS), "misc-redundant-expression"])
PATH_FLAGS = ("-I", "-isystem", "-iquote")
LINE = re.compile(r"(?:(.+?):(\d+):\d+: )?(?:warning|error): (.*) \[([\w.+-]+)[^\]]*\]$")
PARSE_FAILURES = {
    *("clang-diagnostic-error", "syntaxError", "unknownMacro", "preprocessorErrorDirective"),
    *("internalAstError", "internalError", "cppcheckError"),
}


class Incomplete(Exception):
    """Why a file was not analyzed."""


def installed() -> list[str]:
    return [name for name in ANALYZERS if shutil.which(name)]


def tidy_config(root: Path, path: str) -> str:
    nearest = (root / folder / ".clang-tidy" for folder in Path(path).parents)
    own = next(filter(Path.is_file, nearest), None)
    return f"--config-file={own}" if own else f"--config={{Checks: '{CHECKS}'}}"


def run(analyzer: str, unit: Unit, config: str, site: Site, deadline: float) -> list[Diagnostic]:
    """Its findings in the project's own files. `config` is clang-tidy's."""
    if (seconds := deadline - time.monotonic()) <= 0:
        raise Incomplete("out of time")
    output = Capture()
    with tempfile.TemporaryDirectory(dir=own_folder(site, "analysis")) as folder:
        if analyzer == "cppcheck":
            options = [*CPPCHECK, *_preprocessor(unit)]
        else:
            save([unit], Path(folder))
            options = ["--quiet", f"-p={folder}", config, "--header-filter=.*"]
            options += ["--extra-arg=-Wno-error", "--extra-arg=-Wno-unknown-warning-option"]
        argv = [analyzer, *options, unit.file]
        ended = site.runner.run(argv, cwd=site.root, output=output.write, timeout=seconds)
    if ended.timed_out:
        raise Incomplete("out of time")
    text = output.content().decode(errors="replace")
    matches = [match for line in each_line(text) if (match := LINE.match(line))]
    if failure := next((match for match in matches if match[4] in PARSE_FAILURES), None):
        raise Incomplete(f"{analyzer} cannot parse it: {failure[3]}")
    if ended.code and not matches:
        first_line = text.strip().partition("\n")[0]
        raise Incomplete(f"{analyzer} failed with code {ended.code}: {first_line}")
    return _diagnostics(matches, Tree(site.root, Path(unit.directory)))


def moved(unit: Unit, root: Path, copy: Path) -> Unit:
    """The same compilation of a copy's file. What the copy lacks is generated, and stays."""

    def in_copy(word: str) -> str:
        flag = next((flag for flag in PATH_FLAGS if word.startswith(flag)), "")
        path = Path(os.path.normpath(os.path.join(unit.directory, word.removeprefix(flag))))
        if word == flag or not path.is_relative_to(root) or path.is_relative_to(root / ".air"):
            return word
        twin = copy / path.relative_to(root)
        return f"{flag}{twin}" if os.path.exists(twin) else word

    return Unit(unit.directory, in_copy(unit.file), shlex.join(map(in_copy, unit.arguments)))


def _diagnostics(matches: list[re.Match[str]], tree: Tree) -> list[Diagnostic]:
    found = {}
    for path, line, message, check in (match.groups() for match in matches):
        place = tree.place(path, line) if path else None
        if place and place.in_project and not is_vendored(place.path):
            finding = Finding("compile", f"{message} [{check}]", place, severity="warning")
            found[place, finding.message] = tree.diagnostic(finding)
    return list(found.values())


def _preprocessor(unit: Unit) -> list[str]:
    flags = []
    for word, following in pairwise([*unit.arguments, ""]):
        flag, value = word[:2], word[2:] or following
        if flag in ("-D", "-U", "-I"):
            flags.append(flag + (os.path.join(unit.directory, value) if flag == "-I" else value))
    return flags
