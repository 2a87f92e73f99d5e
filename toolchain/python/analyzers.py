"""ruff and mypy, from the project's environment or else from PATH."""

import re
import shutil
from collections.abc import Sequence

from bus.messages.evidence import Diagnostic
from toolchain.findings import Finding, Tree
from toolchain.profile import Site, Unavailable
from toolchain.python.environment import Environment
from toolchain.suites.profile import ask

RUFF = re.compile(r"(.+?):(\d+):\d+: (.+)")
MYPY = re.compile(r"(.+?):(\d+):(?:\d+:)* error: (.+)")


class Ruff:
    name = "ruff"

    def run(self, site: Site, paths: Sequence[str], seconds: float) -> list[Diagnostic]:
        # A project's settings may say `fix = true`.
        options = ["check", "--no-fix", "--no-fix-only", "--no-cache", "--force-exclude"]
        options += ["--output-format=concise", "--", *paths]
        return _findings(site, Environment(site), [self.name, *options], RUFF, seconds)


class Mypy:
    name = "mypy"

    def run(self, site: Site, paths: Sequence[str], seconds: float) -> list[Diagnostic]:
        environment = Environment(site)
        options = [f"--cache-dir={environment.folder / 'mypy'}", "--no-pretty", "--no-color-output"]
        options += [f"--python-executable={environment.python}", "--", *paths]
        return _findings(site, environment, [self.name, *options], MYPY, seconds)


def _findings(
    site: Site, environment: Environment, argv: list[str], shape: re.Pattern[str], seconds: float
) -> list[Diagnostic]:
    variables, tree = environment.variables, Tree(site.root, site.root)
    if not shutil.which(argv[0], path=variables["PATH"]):
        raise Unavailable(environment.lacks(argv[0]))
    code, lines = ask(site, argv, variables, seconds)
    found = [
        tree.diagnostic(Finding("compile", match[3].replace("[*] ", ""), place, severity="warning"))
        for match in map(shape.match, lines)
        if match and (place := tree.place(match[1], match[2]))
    ]
    if code and not found:
        raise Unavailable(" ".join(filter(None, lines[:3])))
    return found
