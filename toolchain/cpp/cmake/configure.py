"""Configures air's build folder, with the project's tests switched on."""

import os
import re
from collections.abc import Mapping

from persistence.text import read_text
from toolchain.cpp import ccache
from toolchain.cpp.cmake.cache import extra_switches, read_cache, test_switches, unset_switches
from toolchain.cpp.cmake.cures import lacks_something, with_cure
from toolchain.cpp.cmake.folder import Folder
from toolchain.cpp.cmake.language import commands
from toolchain.cpp.cmake.output import ConfigureOutput
from toolchain.cpp.cmake.plan import configured_inputs, configured_plan, is_script
from toolchain.cpp.cmake.programs import Programs
from toolchain.cpp.cmake.scripts import write_scripts
from toolchain.cpp.cmake.seed import seed_for
from toolchain.cpp.cmake.trees import UsersTree
from toolchain.cpp.files import HEADERS
from toolchain.cpp.programs import ENVIRONMENT
from toolchain.cpp.system import Plan
from toolchain.findings import Finding, Tree
from toolchain.paths import is_vendored, suffix
from toolchain.profile import Site, Unavailable
from toolchain.transcript import Transcript

NO_COMPILER = re.compile(
    r"No CMAKE_(C|CXX)_COMPILER could be found|^The CMAKE_(C|CXX)_COMPILER:"
    r"|Could not find (?:the )?compiler (?:set|specified) in (?:the )?environment variable (CC|CXX)"
)
POLICY = "CMAKE_POLICY_VERSION_MINIMUM"
TOO_OLD = re.compile(r"Compatibility with CMake < ([\d.]*\d) has been removed")


class Configure:
    def __init__(
        self, site: Site, programs: Programs, transcript: Transcript, tree: UsersTree | None
    ) -> None:
        self._site, self._programs, self._transcript = site, programs, transcript
        self._seed = seed_for(site, programs, tree)
        self._repairs: dict[str, str] = {}
        choices = (site.flags, site.settings.options, self._seed, ccache.program())
        self.folder = Folder(site.root, site.build_root, programs, choices)

    def ensure(self) -> list[Finding]:
        """Errors if the tree does not configure; a warning if it does only without its tests."""
        if self.folder.is_current():
            return []
        site = self._site
        site.progress("configure", 0, 1)
        self.folder.prepare()
        errors = self._run({})
        if lacks_something(errors):  # Perhaps for tests that an earlier run switched on.
            self.folder.forget_cache()
            errors = self._run({})
        errors = self._without_extras(errors)
        tried: set[str] = set()
        while not errors and (switches := self._test_switches() - tried):
            tried |= switches  # Switching one on may bring another into the cache.
            errors = self._without_extras(self._run(dict.fromkeys(switches, "ON")))
        if errors:  # Nothing is recorded, so the next build sees whether what was missing has come.
            return self._without_tests(with_cure(errors, site.root))
        plan = configured_plan(site.root, site.build_root)
        self.folder.record(plan.inputs, plan.test_targets, self._can_share(plan))
        return []

    def _without_extras(self, errors: list[Finding]) -> list[Finding]:
        while lacks_something(errors) and (
            extras := extra_switches(read_cache(self._site.build_root)) - self._repairs.keys()
        ):
            self._repairs |= dict.fromkeys(extras, "OFF")
            errors = self._run({})
        return errors

    def _without_tests(self, errors: list[Finding]) -> list[Finding]:
        switches = test_switches(read_cache(self._site.build_root), on=True)
        if not (switches and lacks_something(errors)):
            return errors
        if self._without_extras(self._run(dict.fromkeys(switches, "OFF"))):
            return errors
        first = errors[0]
        said = " ".join([first.message, *first.notes[:1]])
        why = f"The tests ({', '.join(sorted(switches))}) are off: {said}"
        return [Finding("configure", why, first.place, severity="warning")]

    def _can_share(self, plan: Plan) -> bool:
        """Make compiles in many folders, so a relative path in its output could mean any file."""
        if self._site.flags or self._programs.generator != "Ninja" or not ccache.program():
            return False
        targets = (plan.targets[name] for name in plan.test_targets)
        sources = {self._site.root / path for target in targets for path in target.sources}
        beside = (path for folder in {one.parent for one in sources} for path in folder.glob("*"))
        headers = (path for path in beside if suffix(path.name) in HEADERS)
        return not ccache.needs_absolute_paths([*sources, *headers])

    def _run(self, options: Mapping[str, str]) -> list[Finding]:
        site, programs = self._site, self._programs
        values = {
            "CMAKE_MAKE_PROGRAM": programs.builder,
            "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
            **self._repairs,
            **options,
        }
        argv = [programs.cmake, *(["--preset", self._seed.preset] if self._seed.preset else [])]
        argv += ["-S", str(site.root), "-B", str(site.build_root), "-G", programs.generator]
        argv += write_scripts(site, self._seed)
        argv += [*(f"-D{name}={values[name]}" for name in sorted(values)), *site.settings.options]
        output = ConfigureOutput(Tree(site.root, site.build_root))
        ended = self._transcript.run(argv, output.read, ENVIRONMENT)
        if self.folder.remove_probes():
            return self._run(options)
        errors = output.findings() if ended.code else []
        for error in errors:
            if match := NO_COMPILER.search(error.message):
                raise Unavailable(_no_compiler("CXX" if "CXX" in match.groups() else "CC"))
            if (match := TOO_OLD.search(error.message)) and POLICY not in self._repairs:
                self._repairs[POLICY] = match[1]
                return self._run(options)
        return errors

    def _test_switches(self) -> set[str]:
        """The options for tests that are off, other than those of the libraries that it holds."""
        cache, own = read_cache(self._site.build_root), self._own_commands()
        declared = {
            arguments[0]
            for name, arguments in own
            if arguments and (name.endswith("option") or (name == "set" and "BOOL" in arguments))
        }
        return test_switches(cache, on=False) & declared | unset_switches(own, cache)

    def _own_commands(self) -> list[tuple[str, list[str]]]:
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
        own = (found for path, found in scripts.items() if not path.startswith(libraries))
        return [command for found in own for command in found]


def _no_compiler(variable: str) -> str:
    language, package = ("C++", "g++") if variable == "CXX" else ("C", "gcc")
    if named := os.environ.get(variable):
        return f"{variable} is {named}, which is not installed. Install it, or unset {variable}."
    return f"No {language} compiler was found. Run `apt install {package}`, or set {variable}."
