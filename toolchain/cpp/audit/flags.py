"""Warning, sanitizer and assertion flags that one tree has and the next has lost."""

import re
from collections.abc import Sequence

from toolchain.cpp.system import Plan
from toolchain.paths import is_vendored

CHECKING = re.compile(r"-W(?![lap],)|-D_(?:GLIBCXX_(?:ASSERTIONS|DEBUG)|FORTIFY_SOURCE)|-ftrapv")
MUTING = re.compile(r"-w$|-fpermissive$|-D(?:NDEBUG|DOCTEST_CONFIG_DISABLE|CATCH_CONFIG_DISABLE)\b")


def weakened_flags(before: Plan, after: Plan) -> dict[str, set[str]]:
    """Each change for the worse, with the sources that it applies to."""
    was, now = _compiles(before), _compiles(after)
    changes: dict[str, set[str]] = {}
    for source, compiles in now.items():
        if source in was:
            # One that changed targets is held to its best compile now.
            pairs = [
                ([flags], [compiles[target]] if target in compiles else list(compiles.values()))
                for target, flags in was[source].items()
            ]
        elif is_vendored(source):
            continue
        else:  # A new or renamed source is held to the least that its target used to ask.
            pairs = [
                (list(before.targets[target].sources.values()), [flags])
                for target, flags in compiles.items()
                if target in before.targets
            ]
        for olds, news in pairs:
            losses = (_losses(old, new) for old in set(map(tuple, olds)) for new in news)
            for change in min(losses, key=len, default=[]):
                changes.setdefault(change, set()).add(source)
    return changes


def _compiles(plan: Plan) -> dict[str, dict[str, Sequence[str]]]:
    """The flags of each source, in each target that has it."""
    compiles: dict[str, dict[str, Sequence[str]]] = {}
    for name, target in plan.targets.items():
        for source, flags in target.sources.items():
            compiles.setdefault(source, {})[name] = flags
    return compiles


def _losses(before: Sequence[str], after: Sequence[str]) -> list[str]:
    was, now = _switches(before), _switches(after)
    added = [flag for name, (on, flag) in now.items() if not on and was.get(name, (True,))[0]]
    dropped = [flag for name, (on, flag) in was.items() if on and name not in now]
    return [f"{flag} was added" for flag in added] + [f"{flag} was dropped" for flag in dropped]


def _switches(flags: Sequence[str]) -> dict[str, tuple[bool, str]]:
    """Whether each check is on, and by which flag. The last flag wins, as in the compiler."""
    switches = {}
    for flag in flags:
        if match := re.fullmatch(r"(-f(no-)?sanitize(-recover)?=)(.*)", flag):
            for kind in match[4].split(","):
                switches[f"sanitize{match[3] or ''}={kind}"] = (
                    bool(match[2]) == bool(match[3]),
                    match[1] + kind,
                )
        elif match := MUTING.match(flag):
            switches[match[0]] = (False, match[0])
        elif flag == "-UNDEBUG":
            switches.pop("-DNDEBUG", None)
        elif flag.startswith("-pedantic"):
            switches["-Wpedantic"] = switches[flag.replace("-pedantic", "-Wpedantic")] = (
                True,
                flag,
            )
        elif CHECKING.match(flag):
            switches[flag.replace("-Wno-", "-W")] = (not flag.startswith("-Wno-"), flag)
    return switches
