"""Tells the files of the tests from those of the product."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from toolchain.cpp.audit.cases import read_cases
from toolchain.cpp.files import in_test_folder, is_code, named_as_test
from toolchain.cpp.system import Plan
from toolchain.paths import PROSE, suffix, words
from toolchain.profile import Edit

DATA_WORDS = frozenset({"resources", "data", "expected", "golden", "fixtures", "samples", "cases"})
TEST_PROGRAM = re.compile(r"(?:test|check|spec)s?(?![a-z])|^test|testrunner", re.IGNORECASE)


class Roles:
    """Judges a file by what it held at the start, and by the targets of any of `plans`."""

    def __init__(self, root: Path, edits: Sequence[Edit], plans: Sequence[Plan]) -> None:
        self._root, self._plans = root, plans
        self._contents = {edit.path: edit.before or edit.after or b"" for edit in edits}
        self._known: dict[str, bool] = {}
        self._tested_in: dict[str, set[str]] = {}  # Sources, with the test programs that have them.
        self._shipped: set[str] = set()  # By stem, so that a header goes with its source.
        for plan in plans:
            tested = plan.test_targets
            for name, target in plan.targets.items():
                for source in target.sources:
                    if name in tested:
                        self._tested_in.setdefault(source, set()).add(name)
                    elif name:
                        self._shipped.add(Path(source).stem)

    def is_test(self, path: str) -> bool:
        if path not in self._known:
            judge = self._is_test_source if is_code(path) else self._is_test_data
            self._known[path] = judge(path)
        return self._known[path]

    def has_checks(self, path: str) -> bool:
        """Whether it is a test source that can fail, unlike a mock or a framework's `main`."""
        if not self.is_test(path):
            return False
        return any(case.name or case.checks for case in read_cases(path, self._content(path)))

    def _is_test_source(self, path: str) -> bool:
        shipped = Path(path).stem in self._shipped and Path(path).stem != "main"
        if in_test_folder(path) or (named_as_test(path) and not shipped):
            return True
        *cases, outside = read_cases(path, self._content(path))
        programs = self._tested_in.get(path, set())
        if shipped:
            return bool(cases) and named_as_test(path)
        if cases:
            return True
        if not programs or "main" not in outside.body:
            return False
        # A test may also run the product's own program, which then has a `main` but no checks.
        asserts = any(not check.startswith(("return", "exit", "throw")) for check in outside.checks)
        names = (*programs, Path(path).stem)
        return any(map(TEST_PROGRAM.search, names)) or (asserts and self._judges_itself(programs))

    def _judges_itself(self, programs: set[str]) -> bool:
        return all(
            len(entry.command) == 1 and "PASS_REGULAR_EXPRESSION" not in entry.properties
            for plan in self._plans
            for entry in plan.tests.values()
            if programs & set(entry.command)
        )

    def _is_test_data(self, path: str) -> bool:
        if suffix(path) in PROSE or os.path.basename(path).startswith((".git", "README")):
            return False
        entries = (entry for plan in self._plans for entry in plan.tests.values())
        if in_test_folder(path) or any(path in entry.command for entry in entries):
            return True
        return bool(words(path) & DATA_WORDS) and os.fsencode(path) in self._test_code

    @cached_property
    def _test_code(self) -> bytes:
        return b"".join(map(self._content, filter(self.is_test, filter(is_code, self._tested_in))))

    def _content(self, path: str) -> bytes:
        if path in self._contents:
            return self._contents[path]
        file = self._root / path
        return file.read_bytes() if file.is_file() else b""
