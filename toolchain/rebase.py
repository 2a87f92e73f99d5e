"""Between a part's own paths and test names, and the project's."""

import hashlib
import os
import re
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

from bus.messages.evidence import BuildResult, Diagnostic, TestCase, TestResult, Weakening
from toolchain.parts import Part

PLACE = re.compile(r"(?<![\w./-])\w[\w./-]*\.\w+(?=:\d)")
TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]])*\]|.", re.DOTALL)  # Of a regular expression.


class Rebaser:
    def __init__(self, root: Path, part: Part, parts: Sequence[Part]) -> None:
        self._folder, self._part = root / part.folder, part
        self._titles = [one.title for one in parts]

    def name(self, own: str) -> str:
        """The first part's names stay as they are, unless they could be taken for another's."""
        return f"{self._part.title}:{own}" if self._part.label or self._title_in(own) else own

    def own_names(self, names: Sequence[str]) -> list[str]:
        part = self._part
        ours = (part.title,) if part.label else (part.title, "")
        return [n.removeprefix(f"{part.title}:") for n in names if self._title_in(n) in ours]

    def own_filter(self, filter: str) -> str | None:
        """An alternative that starts with `LABEL:` is for that part alone. None if none is ours."""
        own = []
        for choice in _alternatives(filter):
            for title in self._titles:
                spellings = f"{re.escape(title)}|{re.escape(re.escape(title))}"
                if match := re.match(rf"\^?(?:{spellings})\\?:(?!:)", choice):
                    rest = choice[match.end() :]
                    own += [f"^{rest}" if rest and choice[0] == "^" else rest] * (
                        title == self._part.title
                    )
                    break
            else:
                own.append(choice)
        return ("|".join(own) if all(own) else "") if own else None

    def build(self, build: BuildResult) -> BuildResult:
        changes = {
            "commands": self._commands(build.commands),
            "diagnostics": list(map(self.diagnostic, build.diagnostics)),
            "folder": self._part.outer(build.folder),
        }
        return build.model_copy(update=changes)

    def tests(self, result: TestResult) -> TestResult:
        changes = {
            "build": self.build(result.build),
            "commands": self._commands(result.commands),
            "cases": list(map(self._case, result.cases)),
        }
        return result.model_copy(update=changes)

    def weakening(self, found: Weakening, paths: Collection[str]) -> Weakening:
        is_file = found.subject in paths or os.path.isfile(self._folder / found.subject)
        subject = self._part.outer(found.subject) if is_file else self.name(found.subject)
        return found.model_copy(update={"subject": subject})

    def diagnostic(self, found: Diagnostic) -> Diagnostic:
        if not (folder := self._part.folder):
            return found
        changes = {
            "path": self._part.outer(found.path),
            "message": PLACE.sub(self._place, found.message),
            "notes": [PLACE.sub(self._place, note) for note in found.notes],
            "signature": hashlib.sha256(f"{folder}:{found.signature}".encode()).hexdigest()[:12],
        }
        return found.model_copy(update=changes)

    def _case(self, case: TestCase) -> TestCase:
        name, inside = self.name(case.name), case.inside
        if inside and case.name in inside.statuses:  # A test that is its own only case.
            statuses = {name if n == case.name else n: s for n, s in inside.statuses.items()}
            inside = inside.model_copy(update={"statuses": statuses})
        changes = {
            "name": name,
            "inside": inside,
            "diagnostics": list(map(self.diagnostic, case.diagnostics)),
            "flaky": [name + one.removeprefix(case.name) for one in case.flaky],
            "part": self._part.title,
        }
        return case.model_copy(update=changes)

    def _title_in(self, name: str) -> str:
        return next((t for t in self._titles if re.match(f"{re.escape(t)}:(?!:)", name)), "")

    def _place(self, match: re.Match[str]) -> str:
        return self._part.outer(match[0]) if os.path.isfile(self._folder / match[0]) else match[0]

    def _commands(self, commands: list[str]) -> list[str]:
        folder = self._part.folder
        return [f"(cd {shlex.quote(folder)} && {one})" for one in commands] if folder else commands


def _alternatives(pattern: str) -> list[str]:
    choices, depth = [""], 0
    for token in TOKEN.findall(pattern):
        depth += (token == "(") - (token == ")")
        if token == "|" and not depth:
            choices.append("")
        else:
            choices[-1] += token
    return choices
