"""The programs that run other commands."""

import re
from collections.abc import Iterator
from itertools import takewhile

Words = tuple[str, ...]
UNKNOWN = "\0"  # In a word, what only the running shell can know. No argument can hold it.
SHELLS = ("bash", "sh", "dash", "zsh", "ksh")
FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
# With their options that take a value.
WRAPPERS = {
    "builtin": "",
    "busybox": "",
    "command": "",
    "coproc": "",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "flock": "-w -E --timeout",
    "ionice": "-c -n --class --classdata",
    "nice": "-n --adjustment",
    "nohup": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "strace": "-e -o -p -s",
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --chdir",
    "taskset": "",
    "time": "-f -o --format --output",
    "timeout": "-k -s --kill-after --signal",
    "watch": "-n --interval",
    "xargs": "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs",
}
TAKE_AN_OPERAND = ("timeout", "flock", "taskset")
GIT_VALUED = "-C -c --git-dir --work-tree --namespace --config-env"


def operands(arguments: Words, valued: str) -> Words:
    """What follows the leading options."""
    index, names = 0, valued.split()
    while index < len(arguments) and (option := arguments[index]).startswith("-"):
        bundled = re.fullmatch(r"-[0-9a-zA-Z]{2}", option) and option[:2] not in names
        index += 1 + ((f"-{option[-1]}" if bundled else option) in names)
        if option == "--":
            break
    return arguments[index:]


def git_action(arguments: Words) -> Words:
    """The subcommand and its arguments."""
    if any(word.lower().startswith("alias.") and "=" in word for word in arguments):
        return (UNKNOWN,)
    return operands(arguments, GIT_VALUED)


def wrapped(program: str, arguments: Words) -> Iterator[Words | str]:
    """The commands, or the scripts, that it runs."""
    if program in SHELLS:
        rest = operands(arguments, "-o -O --rcfile")
        if any(re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", word) for word in arguments):
            yield from rest[:1]
        elif not rest or "-s" in arguments:
            yield (UNKNOWN,)  # Its input is the script.
    elif program == "eval":
        yield " ".join(arguments)
    elif program == "trap":
        yield from operands(arguments, "")[:1]
    elif program == "find":
        yield from _run_by_find(arguments)
    elif program == "env" and any(re.match(r"-[iv]*S|--split", word) for word in arguments[:2]):
        yield re.sub(r"-[iv]*S|--split[\w-]*=?", "", " ".join(arguments), count=1)
    elif program in WRAPPERS and not (program == "command" and arguments[:1] == ("-v",)):
        rest = operands(arguments, WRAPPERS[program])[program in TAKE_AN_OPERAND :]
        while rest and re.match(r"\w+=|--$", rest[0]):
            rest = rest[1:]
        if rest:
            yield _fed(rest, arguments) if program == "xargs" else rest


def found_by(arguments: Words) -> Words:
    """The paths that `find` may come up with."""
    starts = tuple(takewhile(lambda word: not re.match(r"[-(!]", word), arguments)) or (".",)
    name = "*"
    if "-name" in arguments[:-1] and not {"-o", "-or", "!", "-not"} & set(arguments):
        name = arguments[arguments.index("-name") + 1]
    ending = re.sub(r"\*|\?|\[.*\]", UNKNOWN, name)
    return tuple(f"{start}/{UNKNOWN}{ending}" for start in starts)


def _run_by_find(arguments: Words) -> Iterator[Words]:
    for index, word in enumerate(arguments):
        if word in FIND_RUNS:
            words: list[str] = []
            for part in takewhile(lambda each: each not in (";", "+"), arguments[index + 1 :]):
                words += found_by(arguments) if part == "{}" else [part.replace("{}", UNKNOWN)]
            yield tuple(words) or (UNKNOWN,)


def _fed(command: Words, options: Words) -> Words:
    """With the words that xargs puts in."""
    named = re.search(r"(?:^| )(?:-I ?|-i|--replace=)(\S+)", " ".join(options[: -len(command)]))
    return (*(word.replace(named[1] if named else "{}", UNKNOWN) for word in command), UNKNOWN)
