"""A Makefile, built in the project's own tree by GNU Make."""

import os
import re
import signal
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

from bus.messages.evidence import BuildResult, TestCase
from persistence.text import read_text
from toolchain.cpp.adapter import CRASHES, Adapter, Reader, program, sketched
from toolchain.cpp.files import UNITS
from toolchain.cpp.make import automake
from toolchain.cpp.make.freshness import Freshness, files_in
from toolchain.cpp.make.recursion import Whereabouts, delegated, with_sub_makes_anew
from toolchain.cpp.make.rehearsal import FOLDER, STEP, Rehearsal
from toolchain.cpp.output.tests import TestOutput
from toolchain.cpp.programs import ENVIRONMENT
from toolchain.cpp.shell import Command, commands, entries, lines_of
from toolchain.cpp.system import Launch, Plan
from toolchain.cpp.systems import MAKEFILES
from toolchain.findings import NOWHERE, Finding
from toolchain.profile import Unavailable
from toolchain.transcript import Transcript

UNITS_REHEARSED = 4000  # More would not fit on a command line.
TEST_GOALS = ("check", "test")
TEST_RULE = re.compile(r"^(?:\w+ )*(?:check|test)(?: \w+)* *:.*\n((?:\t.*\n?)*)", re.MULTILINE)
IGNORING = re.compile(
    r"^\t[@+ ]*-(.*)|^\.IGNORE\b.*|^MAKEFLAGS.*(?: -i|--ignore-e).*", re.MULTILINE
)
BROKEN = re.compile(r"^(.+?):(\d+): \*\*\* (.*?)\.?(?:  Stop\.)?$", re.MULTILINE)
RECIPE_FAILED = re.compile(r"g?make(?:\[\d+\])?: \*\*\* \[.*\] (?:Error (\d+)|([^(]*\w))")
SHOW_GOAL = "--eval=.air-goal: ; @echo goal=$(.DEFAULT_GOAL)"
NO_TESTS = "The Makefile has no `check` or `test` target that runs a program. Add one."
IN_TREE = "A Makefile builds in the project itself, so air adds no flags. Add a target with them."


class Make(Adapter):
    def compile_commands(self) -> Path | None:
        return self.write_compile_commands(
            (self.root / product.command.folder, source, product.argv)
            for product in self._everything.products.values()
            for source in product.sources
        )

    def is_configuration(self, path: str) -> bool:
        name = os.path.basename(path)
        return name in (*MAKEFILES, "Makefile.am") or name.endswith((".mk", ".mak"))

    def test_names(self) -> list[str]:
        if not self._testing:
            raise Unavailable(NO_TESTS)
        return [f"make {self._testing[0]}"]

    def run_tests(self, names: Sequence[str], transcript: Transcript) -> list[TestCase]:
        assert self._testing
        goal, rehearsal = self._testing
        run: automake.CheckRun | _TestRun
        if self._automake:
            run = automake.CheckRun(TestOutput(self.tree), self.root)
        else:
            run = _TestRun(TestOutput(self.tree), rehearsal, self.root)
        argv = [*self._make, "-k", *self._manner, _always(goal), goal]
        code, seconds = self.run_suite(argv, transcript, run.read, {"GNUMAKEFLAGS": ""})
        self._freshness.record()
        if run.launch:
            self.launches = {names[0]: run.launch}
        return self.judged_suite(names[0], run.output, code and (run.code or code), seconds)

    def plan(self) -> Plan | None:
        try:
            if self._generated or not self._goals:
                return None
            whole = self._everything
        except Unavailable:
            return None
        inputs = sorted(path for path in whole.makefiles if (self.root / path).is_file())
        ignored = _ignored("\n".join(read_text(self.root / path) for path in inputs))
        tests = entries(self._testing[1].others, ignored) if self._testing else {}
        return Plan(tests, whole.targets(), inputs)

    def sketch(self, texts: Mapping[str, str]) -> Plan:
        text = "\n".join(line for one in texts.values() for line in lines_of(one))
        lines = "".join(TEST_RULE.findall(text)).splitlines()
        found = [command for line in lines for command in commands(line.lstrip("\t@+- "))]
        return sketched(texts.values(), entries(found, _ignored(text)))

    def _build(self, target: str, transcript: Transcript) -> BuildResult:
        if self.site.flags:
            raise Unavailable(IN_TREE)
        if broken := BROKEN.search(self._opening):
            place = self.tree.place(broken[1], broken[2]) or NOWHERE
            return self.failed([Finding("configure", broken[3], place)])
        goals = [target] if target else self._goals
        trusted = self._generated or self._freshness.holds()
        if anew := not (trusted or target):
            inside = (p for p in self._everything.products if not p.startswith(("/", "..")))
            self.ask(["rm", "-f", "--", *inside])
        due = self._rehearse(goals, [])
        total = len(due.products if self._automake else due.steps)

        def run(jobs: int, read: Reader) -> int:
            done, where = 0, Whereabouts(self.root)

            def counted(line: str) -> None:
                nonlocal done
                step = bool((automake.QUIET_STEP if self._automake else STEP).match(line))
                done += step
                read(f"[{done}/{max(done, total)}] " if step else where.anchored(line))

            def make(*arguments: str) -> int:
                argv = [*self._make, "-k", f"-j{jobs}", *self._manner, *arguments]
                return transcript.run(argv, counted, ENVIRONMENT).code

            if (code := make("--", *goals)) or target or not self._automake:
                return code
            programs = automake.programs_by_folder(self._rehearse(["check"], []))
            return max((make("-C", at, "--", *names) for at, names in programs.items()), default=0)

        result = self.compiled(run)
        if trusted or (anew and result.status == "passed"):
            self._freshness.record()
        return result

    @cached_property
    def _make(self) -> list[str]:
        return [program(("make", "gmake"), "`apt install make`"), *self.site.settings.options]

    @cached_property
    def _generated(self) -> bool:
        """Automake follows headers itself, and configures again if told to remake everything."""
        return (self.root / "config.status").exists()

    @cached_property
    def _automake(self) -> bool:
        return self._generated and (self.root / "Makefile.am").exists()

    @cached_property
    def _manner(self) -> list[str]:
        """The options of every run, dry or real."""
        if self._automake:
            return list(automake.QUIET)
        names = (name for name in delegated(self._opening) if not self.is_configuration(name))
        if phony := " ".join(name for name in names if (self.root / name).exists()):
            return ["--trace", _always(f"$(if $(filter 0,$(MAKELEVEL)),{phony})")]
        return ["--trace"]

    @cached_property
    def _units(self) -> list[str]:
        return [] if self._generated else list(islice(files_in(self.root, UNITS), UNITS_REHEARSED))

    @cached_property
    def _anew(self) -> list[str]:
        """As if every source had just changed. `-B` would also remake a user's own config.h."""
        names = (name for unit in self._units for name in (unit, os.path.relpath(unit, self.root)))
        return [f"-W{name}" for name in names]

    @cached_property
    def _make_anew(self) -> list[str]:
        make, *options = self._make
        return [*with_sub_makes_anew(make, self._units, self.site.build_root), *options]

    @cached_property
    def _opening(self) -> str:
        """What make says on reading the Makefile, and the rules that it found."""
        return self.ask([*self._make, "-p", SHOW_GOAL, ".air-goal"])[1]

    @cached_property
    def _goals(self) -> list[str]:
        """The default one, and the programs that only the tests need."""
        default = re.findall(r"^goal=(.+)", self._opening, re.MULTILINE)
        if self._automake or not self._testing:
            return default
        goal, rehearsal = self._testing
        return [*(one for one in default if one != goal or not rehearsal.goals), *rehearsal.goals]

    @cached_property
    def _testing(self) -> tuple[str, Rehearsal] | None:
        if self._automake:
            rehearsal = self._rehearse(["check"], [])
            return ("check", rehearsal) if automake.has_tests(rehearsal) else None
        for goal in TEST_GOALS:
            rehearsal = self._rehearse([goal], [_always(goal)], anew=True)
            # A dry run does not follow a `make` that is not written as $(MAKE).
            hidden = (c.argv for c in rehearsal.others if c.argv[:1] in (["make"], ["gmake"]))
            if entries(rehearsal.others) or any(set(argv) & set(TEST_GOALS) for argv in hidden):
                return goal, rehearsal
        return None

    @cached_property
    def _everything(self) -> Rehearsal:
        tests = ["check"] if self._automake else [self._testing[0]] if self._testing else []
        return self._rehearse([*self._goals, *tests], list(map(_always, tests)), anew=True)

    @cached_property
    def _freshness(self) -> Freshness:
        return Freshness(self.root, self.site.build_root, self._everything)

    def _rehearse(
        self, goals: Sequence[str], options: Sequence[str], anew: bool = False
    ) -> Rehearsal:
        make = [*self._make_anew, *self._anew] if anew and self._units else self._make
        manner = ["--trace", "V=1"] if self._automake else self._manner
        argv = [*make, "-n", "-k", *manner, *options, "--", *goals]
        return Rehearsal(self.root, self.ask(argv)[1])


class _TestRun:
    """Tells the tests' output from make's, and notes which program failed first, and how."""

    def __init__(self, output: TestOutput, rehearsal: Rehearsal, root: Path) -> None:
        self.output, self.code = output, 0
        self.launch: Launch | None = None
        self._root, self._where = root, Whereabouts(root)
        self._products = rehearsal.products
        self._known = {command.words: command for command in rehearsal.others}
        self._firsts = {words[0] for words in self._known} | {"for"}

    def read(self, line: str) -> None:
        anchored = self._where.anchored(line)
        if match := RECIPE_FAILED.match(line):
            crash = next((-one for one in CRASHES if signal.strsignal(one) == match[2]), 1)
            self.code = self.code or int(match[1] or crash)
        elif echoed := self._echoed(line):
            tests = [command for command in echoed if not command.is_housekeeping]
            if not self.code:  # Of several in one line, nothing says which it was.
                built = len(tests) == 1 and tests[0].path(tests[0].argv[0]) in self._products
                self.launch = self._launch(tests[0]) if built else None
        elif not (STEP.match(line) or FOLDER.match(line) or line.startswith("make: Target")):
            self.output.read(anchored)

    def _launch(self, test: Command) -> Launch:
        return Launch(test.argv, self._root / test.folder, test.env)

    def _echoed(self, line: str) -> list[Command]:
        if line.partition(" ")[0] not in self._firsts:
            return []
        return [self._known[one.words] for one in commands(line) if one.words in self._known]


def _always(goal: str) -> str:
    """Or a folder called `test` would leave `make test` nothing to do."""
    return f"--eval=.PHONY: {goal}"


def _ignored(text: str) -> str:
    """The lines that set exit codes aside, which a dry run does not show."""
    return ";".join(
        match[0].replace(";", ",")
        for match in IGNORING.finditer(text)
        if not (match[1] and re.match(r"\s*(?:@?rm|@?mkdir|\$[({]RM)|[\w-]+=?\S* *\\?$", match[1]))
    )
