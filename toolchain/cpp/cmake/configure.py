"""Configures air's build folder, with the project's tests switched on."""

import os
import re
from collections.abc import Mapping

from toolchain.cpp.cmake.folder import Folder
from toolchain.cpp.cmake.language import commands
from toolchain.cpp.cmake.output import ConfigureOutput
from toolchain.cpp.cmake.plan import configured_inputs, configured_plan, is_script
from toolchain.cpp.cmake.programs import ENVIRONMENT, Programs
from toolchain.cpp.files import is_vendored, words
from toolchain.cpp.system import Unavailable, is_true
from toolchain.findings import Finding, Tree, read_text
from toolchain.profile import Site
from toolchain.transcript import Transcript

NO_COMPILER = re.compile(
    r"No CMAKE_(C|CXX)_COMPILER could be found|^The CMAKE_(C|CXX)_COMPILER:"
    r"|Could not find (?:the )?compiler (?:set|specified) in (?:the )?environment variable (CC|CXX)"
)
NO_PACKAGE = re.compile(r"Could NOT find|By not providing|Could not find a package")
SWITCH = r"(?:(?:\w+_)?(?:BUILD|ENABLE|WITH)_?|{project}_)?(?:UNIT_?)?TEST(?:S|ING)?"
NEGATIONS = frozenset({"no", "not", "skip", "disable", "without"})


class Configure:
    def __init__(self, site: Site, programs: Programs, transcript: Transcript) -> None:
        self._site, self._programs, self._transcript = site, programs, transcript
        self.folder = Folder(site.root, site.build_root, programs, (site.flags, site.settings))

    def ensure(self) -> list[Finding]:
        """Errors if the tree does not configure; a warning if it does only without its tests."""
        if self.folder.is_current():
            return []
        self._site.progress("configure", 0, 1)
        self.folder.prepare()
        errors = self._run({})
        if _lacks_a_package(errors):  # Perhaps for tests that an earlier run switched on.
            self.folder.forget_cache()
            errors = self._run({})
        tried: set[str] = set()
        while not errors and (switches := self._test_switches() - tried):
            tried |= switches  # Switching one on may bring another into the cache.
            errors = self._run(dict.fromkeys(switches, "ON"))
            if _lacks_a_package(errors):
                # Nothing is recorded, so the next build sees whether the package has come.
                why = f"The tests ({', '.join(sorted(switches))}) are off: {errors[0].message}"
                warning = Finding("configure", why, errors[0].place, severity="warning")
                return self._run(dict.fromkeys(switches, "OFF")) or [warning]
        if not errors:
            plan = configured_plan(self._site.root, self._site.build_root)
            self.folder.record(plan.inputs, plan.test_targets)
        return errors

    def _run(self, options: Mapping[str, str]) -> list[Finding]:
        site, programs = self._site, self._programs
        values = {
            "CMAKE_MAKE_PROGRAM": programs.builder,
            "CMAKE_BUILD_TYPE": os.environ.get("CMAKE_BUILD_TYPE") or "Debug",
            "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
            **options,
        }
        argv = [programs.cmake, "-S", str(site.root), "-B", str(site.build_root)]
        argv += ["-G", programs.generator, *(f"-D{name}={values[name]}" for name in sorted(values))]
        argv += site.settings.options
        flags = {
            name: " ".join((os.environ.get(name, ""), *site.flags)).strip()
            for name in ("CFLAGS", "CXXFLAGS", "LDFLAGS")
        }
        output = ConfigureOutput(Tree(site.root, site.build_root))
        ended = self._transcript.run(argv, output.read, ENVIRONMENT | flags)
        if self.folder.remove_probes():
            return self._run(options)
        errors = output.findings() if ended.code else []
        for error in errors:
            if match := NO_COMPILER.search(error.message):
                raise Unavailable(_no_compiler("CXX" if "CXX" in match.groups() else "CC"))
        return errors

    def _test_switches(self) -> set[str]:
        """The options for tests that are off, other than those of the libraries that it holds."""
        cache = self.folder.cache()
        project = re.sub(r"\W", "_", cache.get("CMAKE_PROJECT_NAME", ""))
        switch = re.compile(SWITCH.format(project=project), re.IGNORECASE)
        off = {
            name for name, value in cache.items() if switch.fullmatch(name) and not is_true(value)
        }
        off = {name for name in off if not words(name) & NEGATIONS}
        return off & self._own_options() if off else set()

    def _own_options(self) -> set[str]:
        scripts = {
            path: list(commands(read_text(self._site.root / path)))
            for path in configured_inputs(self._site.build_root)
            if is_script(path) and not is_vendored(path)
        }
        libraries = tuple(
            f"{os.path.dirname(path)}/"
            for path, found in scripts.items()
            if os.path.dirname(path) and any(name == "project" for name, _ in found)
        )
        return {
            arguments[0]
            for path, found in scripts.items()
            if not path.startswith(libraries)
            for name, arguments in found
            if arguments and (name.endswith("option") or (name == "set" and "BOOL" in arguments))
        }


def _lacks_a_package(errors: list[Finding]) -> bool:
    return any(NO_PACKAGE.match(error.message) for error in errors[:1])


def _no_compiler(variable: str) -> str:
    language, package = ("C++", "g++") if variable == "CXX" else ("C", "gcc")
    if named := os.environ.get(variable):
        return f"{variable} is {named}, which is not installed. Install it, or unset {variable}."
    return f"No {language} compiler was found. Run `apt install {package}`, or set {variable}."
