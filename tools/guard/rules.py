"""Matches the user's rules against a command, a path or a host."""

import os
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from bus.messages.policy import Action, Policy, Rule
from persistence.layout import Project
from tools.guard.grammar import Command
from tools.guard.wrappers import UNKNOWN, git_action
from tools.patterns import Pattern, from_glob

SEVERITY = (None, "allow", "ask", "deny")
Effect = Callable[[Rule], Action | None]  # What a rule says of the matter in hand, if anything.


def ruling(policy: Policy, tools: Sequence[str], effect: Effect) -> Action | None:
    def last(rules: list[Rule]) -> Action | None:
        doubt: Action | None = None
        for rule in reversed(rules_for(tools, rules)):
            if action := effect(rule):
                if action == rule.action:
                    return strictest(action, doubt)
                doubt = action  # It may or may not match, so earlier rules still count.
        return doubt

    restriction = last(policy.restrictions)
    return strictest(last(policy.rules), None if restriction == "allow" else restriction)


def rules_for(tools: Sequence[str], rules: list[Rule]) -> list[Rule]:
    return [rule for rule in rules if rule.tool in ("*", *tools)]


def strictest(*actions: Action | None) -> Action | None:
    return max(actions, key=SEVERITY.index, default=None)


def on_command(command: Command, outside: bool) -> Effect:
    """An `allow` takes the command as written. The others see through paths and git's options."""
    written, arguments = " ".join(command.words), command.words[1:]
    bare = git_action(arguments) if command.program == "git" else arguments
    forms = (written, " ".join((command.program, *bare)))

    def effect(rule: Rule) -> Action | None:
        stem = rule.pattern.removesuffix(" *")
        if rule.action == "allow":
            fits = fnmatchcase(written, rule.pattern) or fnmatchcase(written, stem)
            applies = not outside or rule.tool == "unsandboxed"
            return "allow" if fits and applies and UNKNOWN not in written else None
        if any(fnmatchcase(f"{form} ", f"{stem} *") for form in forms):
            return rule.action
        known, unknown, _ = forms[1].partition(UNKNOWN)
        head = re.split(r"[*?[]", stem)[0]
        could_match = head.startswith(known) or (head != stem and known.startswith(head))
        return "ask" if unknown and could_match else None

    return effect


def on_path(root: Path, file: str, named: str = "") -> Effect:
    """`named` is the path before its links were resolved, which only tightens.

    A worktree's file is judged as the checkout's file of that name.
    """
    if (checkout := checkout_of(root)) != root:
        file, named = (_moved(path, root, checkout) for path in (file, named))

    def effect(rule: Rule) -> Action | None:
        strict = rule.action != "allow"
        pattern, paths = _compiled(rule.pattern, checkout, strict), (file, named)[: 1 + strict]
        return rule.action if any(p and pattern.find(p) is not None for p in paths) else None

    return effect


@cache
def checkout_of(root: Path) -> Path:
    return Project(root).origin.root


def _moved(path: str, root: Path, to: Path) -> str:
    inside = f"{path}/".startswith(f"{root}/")
    return f"{to}{path.removeprefix(str(root))}" if inside else path


def on_host(*names: str) -> Effect:
    def effect(rule: Rule) -> Action | None:
        pattern = rule.pattern.strip().lower()
        return rule.action if any(fnmatchcase(name, pattern) for name in names) else None

    return effect


def literal(path: Path) -> str:
    """A pattern for just that path."""
    return re.sub(r"([*?[{\\])", r"\\\1", str(path))


@cache
def _compiled(pattern: str, root: Path, with_contents: bool) -> Pattern:
    contents = "{,/**}" if with_contents or pattern.endswith("/") else ""
    if "/" in pattern.rstrip("/") or pattern.startswith(("/", "~")):
        place = os.path.realpath(os.path.join(literal(root), os.path.expanduser(pattern)))
    else:  # A name at any depth. What it allows stays within the project.
        place = f"{'' if with_contents else literal(root)}/**/{pattern.rstrip('/')}"
    return from_glob(place.rstrip("/") + contents)
