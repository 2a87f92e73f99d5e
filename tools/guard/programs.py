"""What well-known programs do."""

import re

from tools.guard.grammar import Command, Script
from tools.guard.wrappers import SHELLS, UNKNOWN, Words, git_action

SYSTEM_FOLDERS = ("", "/bin", "/usr/bin")
NEED_THE_HOST = ("sudo", "doas", "su", "pkexec", "docker", "podman")
# No argument makes these write or run anything.
READERS = frozenset(
    re.split(
        r"\s+",
        """: basename c++filt cat cd cmp column comm cut df diff dirname du echo egrep expr false
        fgrep fold grep head hexdump id ls md5sum nl nproc od paste pwd readelf readlink realpath
        rev seq sha1sum sha256sum sleep stat strings tac tail tr true type uname wc which whoami""",
    )
)
# They only run another command, which is judged by itself.
TRANSPARENT = ("command", "eval", "nice", "timeout")
# These read, unless an argument starts so.
WRITING_ARGUMENTS = {
    "date": r"[^+]",
    "env": r"-|\w+=",
    "file": r"-\w*C|--co",
    "find": r"-(delete|fprint|fls)",
    "nm": r"--pl|@",
    "objdump": r"--pl|@",
    "printf": r"-v",
    "rg": r"--(pre|hostname-bin)",
    "sort": r"-\w*o|--(o|co)",
    "test": r"-v",
    "time": r"-",
    "tree": r"-\w*[oR]",
    "uniq": r"[^-]",
    "xargs": r"--pro",
}
SED_ADDRESS = r"(\d+|\$|/[^/\\\[]*/)"
SED_READS = rf"({SED_ADDRESS}(,({SED_ADDRESS}|\+\d+))?)?([pdq=]|s/[^/\\\[]*/[^/\\]*/[gpI\d]*)"
GH_READERS = re.compile(r"(issue|pr|run|release|repo) (view|list|diff|checks) |--version |search ")
GIT_READERS = re.compile(
    r"blame|cat-file|describe|diff|grep|log|ls-files|ls-tree|merge-base|rev-list|rev-parse"
    r"|shortlog|show|status"
)
GIT_LISTINGS = re.compile(r"(branch|tag|remote)( (-a|-r|-v|-vv|--list|--show-current))*|stash list")
GIT_WRITING = r"--(ou|op|ext|textc|filters)|-\w*O"
# Matched against the subcommand and its arguments, with a space after each.
GIT_DESTRUCTIVE = re.compile(
    r"reset .*--(ha|me)|checkout (.* )?(--|\.|\./|-f|--force|-B) |restore |rm (.* )?(-\w*f|--force)"
    r"|switch (.* )?(-f|-C|--force|--discard)|clean (.* )?(-\w*f|--force)|stash (drop|clear) "
    r"|branch (.* )?(-\w*[DfM]|--force)|push (.* )?(-\w*[fd]|--force|--delete|--mirror|[+:])"
    r"|reflog (expire|delete) |worktree remove .*-f|filter-branch |update-ref -d "
)


def only_reads(script: Script) -> bool:
    """True only where that is certain."""
    connects = any(re.search(r"\0|/dev/(tcp|udp)", each.words[0]) for each in script.inputs)
    return script.plain and not (script.outputs or connects) and all(map(reads, script.commands))


def reads(command: Command) -> bool:
    program, arguments = command.program, command.words[1:]
    if command.words[0] not in (
        f"{folder}/{program}" if folder else program for folder in SYSTEM_FOLDERS
    ):
        return False
    if program in READERS or program in TRANSPARENT:
        return True
    if program in SHELLS:
        return arguments[:1] == ("-c",)
    # A variable may hold an option, and so may the name of a file that a pattern finds.
    if any(UNKNOWN in word or word.startswith(("*", "?")) for word in _unquoted(command)):
        return False
    if program == "git":
        return _git_reads(arguments)
    if program == "sed":
        rest = [word for word in arguments if word not in ("-n", "-E", "-r")]
        simple = rest and all(re.fullmatch(SED_READS, part.strip()) for part in rest[0].split(";"))
        return bool(simple) and not any(word.startswith("-") for word in rest)
    writing = WRITING_ARGUMENTS.get(program)
    return writing is not None and not any(re.match(writing, word) for word in arguments)


def _unquoted(command: Command) -> Words:
    """Its arguments, less the patterns that `find` matches by itself."""
    pairs = zip(command.words, command.words[1:], strict=False)
    tests = ("-name", "-iname", "-path") if command.program == "find" else ()
    return tuple(word for before, word in pairs if before not in tests or UNKNOWN in word)


def _git_reads(arguments: Words) -> bool:
    action = git_action(arguments)
    options = arguments[: len(arguments) - len(action)]
    if not action or any(o.startswith("-") and o not in ("-C", "--no-pager") for o in options):
        return False
    if GIT_READERS.fullmatch(action[0]):
        return not any(re.match(GIT_WRITING, word) for word in action)
    return bool(GIT_LISTINGS.fullmatch(" ".join(action)))


def discards_work(command: Command) -> bool:
    action = git_action(command.words[1:]) if command.program == "git" else ()
    if action[:2] == ("restore", "--staged") and not any(w[:1] == "-" for w in action[2:]):
        return False
    return bool(GIT_DESTRUCTIVE.match("".join(f"{word} " for word in action)))


def may_push(command: Command) -> bool:
    """With gh, all but looking counts: it can merge, and it can print its token."""
    if command.program == "gh":
        return not GH_READERS.match(" ".join([*command.words[1:3], ""]))
    action = git_action(command.words[1:]) if command.program == "git" else ()
    return any(name in ("push", "send-pack") or UNKNOWN in name for name in action[:1])
