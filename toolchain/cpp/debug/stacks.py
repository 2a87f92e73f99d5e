"""A debugger's backtraces, reduced to the project's frames."""

import re
from collections import Counter
from dataclasses import dataclass, field

from toolchain.cpp.output.names import plain
from toolchain.cpp.output.sanitizer import own_place
from toolchain.findings import NOWHERE, Place, Tree, clip

FRAMES_SHOWN = 5
FRAMES_WITH_LOCALS = 2
LOCALS = 6
VALUE_CHARS = 70
ARGUMENT_CHARS = 130
NAME_CHARS = 80
RECURSION = 4  # A line that is on the stack this often is said to recurse.
THREAD = re.compile(r"[* ]*(?:Thread |thread #)(\d+)")
FRAME = re.compile(r"[* ]*#(\d+) +(?:0x\w+ in )?(.*)")
SOURCE = re.compile(r"(.*) at (.+):(\d+)$")
LOCAL = re.compile(r"(?: {8}|\((?!lldb\)).*?\) )([^\W\d]\w*) = (.+)")
# The first bracket that opens named arguments, or none at the end.
ARGUMENTS = re.compile(r" ?\(((?:\w+ ?=.*)?)\)(?: const)?(?: from .*)?$")
PARAMETERS = re.compile(r"(?<!operator)\((?:[^()]|\([^()]*\))*\)(?: const)?$")
ADDRESS = re.compile(r"@0x\w+: |0x[0-9a-f]{6,} (?=\")")
INTERNALS = re.compile(r"\{(?:_M_|__|<std::)(?:[^{}]|\{…\})*\}")
UNKNOWN = re.compile(r"<(?:optimized out|error|incomplete|unavailable)|error: |\{$|\{…\}$")
PYTHON_ERROR = re.compile(r"Python Exception <.*\n")
WAITS = {  # By the library's frames. The likeliest cause of a hang comes first.
    "waits for a lock": re.compile(r"mutex_?(?:timed|clock)?lock|mutex::lock|rwlock|lll_lock"),
    "waits to be notified": re.compile(r"cond_\w*wait|condition_variable|sem_wait|future"),
    "waits for a thread to end": re.compile(r"pthread_\w*join|thread::join"),
}


@dataclass
class Frame:
    function: str
    arguments: str
    place: Place  # `NOWHERE` for a library's frame.
    locals: list[str] = field(default_factory=list)

    @property
    def call(self) -> str:
        return f"{self.function}({self.arguments})"


@dataclass
class Stack:
    frames: dict[int, Frame] = field(default_factory=dict)  # Innermost first.
    threads: list[str] = field(default_factory=list)

    @property
    def own(self) -> list[Frame]:
        return [frame for frame in self.frames.values() if frame.place.path]

    @property
    def inside(self) -> list[str]:
        """The library's functions that the innermost of the project's frames has called."""
        frames = list(self.frames.values())
        depth = frames.index(self.own[0]) if self.own else len(frames)
        return [frame.function for frame in frames[:depth]]

    @property
    def wait(self) -> str:
        inside = " ".join(self.inside)
        return next((wait for wait, sign in WAITS.items() if sign.search(inside)), "")

    @property
    def recurses(self) -> bool:
        return max(Counter(frame.place for frame in self.own).values(), default=0) >= RECURSION

    def notes(self, with_library: bool = True) -> list[str]:
        """Each of the project's lines once, however often it recurs."""
        counts = Counter(frame.place for frame in self.own)
        lines: list[str] = []
        for rank, (place, count) in enumerate(list(counts.items())[:FRAMES_SHOWN]):
            frame = next(frame for frame in self.own if frame.place == place)
            again = f", {count} times in the top {len(self.frames)} frames" if count > 1 else ""
            lines.append(f"{f'{place}: called from' if rank else 'in'} {frame.call}{again}")
            if frame.locals and rank < FRAMES_WITH_LOCALS:
                lines.append(f"  locals: {', '.join(frame.locals[:LOCALS])}")
            if with_library and not rank and (inside := self.inside):
                lines.append(f"  stopped inside {inside[-1]} ({len(inside)} library frames)")
        if more := len(counts) - min(len(counts), FRAMES_SHOWN):
            lines.append(f"{more} more of the project's frames")
        return lines


def read_stacks(text: str, tree: Tree) -> list[Stack]:
    """The thread that stopped, and then every thread."""
    stacks, frame = [Stack()], None
    for line in PYTHON_ERROR.sub("", text).splitlines():
        if match := THREAD.match(line):
            stacks += [Stack()] if stacks[-1].frames else []
            stacks[-1].threads, frame = [match[1]], None
        elif match := FRAME.match(line):
            frame = stacks[-1].frames.setdefault(int(match[1]), _frame(match[2], tree))
        elif frame and frame.place.path and (match := LOCAL.match(line)):
            value = _tidy(match[2])
            local = f"{match[1]}={clip(value, VALUE_CHARS)}"
            if not (match[1].startswith("__") or UNKNOWN.match(value) or local in frame.locals):
                frame.locals.append(local)
    return [stack for stack in stacks if stack.frames]


def merged(stacks: list[Stack]) -> list[Stack]:
    """Threads at the same lines become one. Those that only wait for others come last."""
    groups: dict[tuple[object, ...], Stack] = {}
    for stack in stacks:
        key = (stack.wait, *(frame.place for frame in stack.own))
        groups.setdefault(key, Stack(stack.frames)).threads += stack.threads
    lock, *passive = WAITS
    order = [lock, "", *passive]
    return sorted(groups.values(), key=lambda stack: (not stack.own, order.index(stack.wait)))


def _frame(text: str, tree: Tree) -> Frame:
    place = NOWHERE
    if source := SOURCE.match(text):
        text, place = source[1], own_place(tree, source[2], source[3])
    match = ARGUMENTS.search(text)
    function, arguments = (text[: match.start()], match[1]) if match else (text, "")
    function = clip(plain(PARAMETERS.sub("", function.partition(" from /")[0])), NAME_CHARS)
    return Frame(function, clip(_tidy(arguments), ARGUMENT_CHARS), place)


def _tidy(value: str) -> str:
    """Without the insides of members, or of the library's types, which crowd out the rest."""
    depth, kept = 0, []
    for piece in re.split(r"([{}])", ADDRESS.sub("", value)):
        depth += piece == "{"
        if depth < 2 or (depth == 2 and piece == "{"):
            kept.append(piece if depth < 2 else "{…}")
        depth -= piece == "}"
    text = INTERNALS.sub("{…}", "".join(kept))
    return plain(text).replace("0x0000000000000000", "0x0")
