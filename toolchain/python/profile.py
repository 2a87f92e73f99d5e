"""Python: a build checks the syntax, and pytest runs the tests."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from toolchain.findings import Finding, Place
from toolchain.own import write_own
from toolchain.profile import NOT_FOUND, Audit, Edit, Site, Unavailable
from toolchain.python.environment import Environment
from toolchain.python.language import PYTHON
from toolchain.python.output import RUNNER, read_events, traceback
from toolchain.suites.audit import Reader
from toolchain.suites.files import in_test_folder, own_files
from toolchain.suites.profile import Selection, SuiteProfile, exit_findings
from toolchain.suites.results import Results, events
from toolchain.transcript import Transcript

NO_TESTS = 5  # pytest's exit code.
STACK_SECONDS = 60  # A case that takes so long has its stack printed, in case it hangs.
MISSING = re.compile(r"ModuleNotFoundError: No module named '(\w+)'")


class PythonProfile(SuiteProfile):
    language = PYTHON
    no_tests = "pytest found no test. Add one, such as tests/test_NAME.py."

    @cached_property
    def _environment(self) -> Environment:
        return Environment(self.site)

    def reader(self) -> Reader:
        from toolchain.python.reader import PythonReader

        return PythonReader(self.root)

    def compile(self, target: str, transcript: Transcript) -> list[Finding]:
        environment = self._environment
        sources = [path for path in own_files(self.root) if self._is_module(path)]
        write_own(environment.folder / "sources.json", json.dumps(sources))
        output: list[str] = []
        argv = [str(environment.python), str(environment.folder / "air_check.py")]
        ended = transcript.run(argv, output.append, environment.variables)
        if ended.code == NOT_FOUND:
            raise Unavailable(f"{environment.python} does not start. Make its environment anew.")
        errors = [json.loads(line) for line in output if line.startswith('["')]
        found = [Finding("compile", message, Place(path, line)) for path, line, message in errors]
        return exit_findings(ended, found, output)

    def run(self, selection: Selection, transcript: Transcript, results: Results) -> None:
        environment, limit = self._environment, self.site.settings.test_seconds
        files = [f"./{name}" for name in selection.names if (self.root / name).is_file()]
        if selection.names and not files and RUNNER not in selection.names:
            return
        wanted = {"filter": selection.filter, "names": selection.names if files else []}
        write_own(environment.folder / "selection.json", json.dumps(wanted))
        write_own(environment.folder / "events", "")
        # These come after the project's own options, and so overrule `-x` and `--lf`.
        options = ["-p", "air_pytest", "--rootdir=.", "--tb=short", "--color=no", "--maxfail=0"]
        options += ["--continue-on-collection-errors", "-o", "cache_dir=$AIR_CACHE"]
        options += ["-o", f"faulthandler_timeout={min(STACK_SECONDS, limit / 2)}"]
        variables = environment.variables | {"AIR_CACHE": str(environment.folder / "bytecode")}
        variables["AIR_CACHE"] += f"{self.root}/.pytest_cache"  # Each build empties it.
        argv = [str(environment.python), "-m", "pytest", *options, *files]
        ended = transcript.run(argv, results.tail.append, variables, limit)
        if any(line.endswith(": No module named pytest") for line in results.tail):
            raise Unavailable(environment.lacks("pytest"))
        read_events(events(environment.folder / "events"), ended, results)
        if ended.code != NO_TESTS:
            results.account_for(RUNNER, ended, traceback("\n".join(results.tail))[1])
        results.add_cure(MISSING, f"install it for {environment.python}; air installs none")

    def audit(self, edits: Sequence[Edit], start: Callable[[], Site]) -> Audit:
        """A conftest.py changes the tests around it, even if it is new."""
        found = super().audit(edits, start)
        new = (e.path for e in edits if e.before is None and Path(e.path).name == "conftest.py")
        return replace(found, edited_tests=sorted([*found.edited_tests, *new]))

    def _is_module(self, path: str) -> bool:
        """Templates and samples need not be valid, and pytest reports on the tests itself."""
        file = PurePosixPath(path)
        if file.suffix != ".py" or in_test_folder(path) or not (self.root / path).is_file():
            return False
        folders = list(file.parents)[:-1]
        return all(str(f) == "src" or (self.root / f / "__init__.py").exists() for f in folders)
