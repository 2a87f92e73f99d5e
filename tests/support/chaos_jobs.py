"""Small jobs of several shapes, and a scripted model that gets through them whatever is killed."""

import itertools
import json
import re
import threading

from tests.support.nodes import add_nodes
from tests.support.projects import call, does, edits, finish, lay_out
from tests.support.standin.model_server import Fault, Reply
from tests.support.team import part

MARKS = "marks.txt"  # A command that runs twice leaves two equal lines in it.
BUILD = {"command": 'cc -o "$AIR_BUILD_DIR/t" src/a.c', "test": '"$AIR_BUILD_DIR/t"'}
FILES = {
    ".air/shared/project.json": json.dumps({"build": BUILD}),
    "src/a.c": '#include "b.c"\nint main(void) { return value() != 1; }\n',
    "src/b.c": "int value(void) { return 0; }\n",
    MARKS: "",
}
MEND = edits("src/b.c", "0", "1")
WINDOW = 12_000  # Tokens, in the job that is to be compacted.
APPROVE = [[finish("approved")]]
# Most are those for which the service can ask for a short wait.
FAULTS = 3 * ["rate_limit", "overloaded", "server_error"] + ["disconnect", "stream_error", "empty"]
FAULT_RATE = 0.12
FAULTS_IN_A_ROW = 2  # More may rightly end a job.


def mark(word, then="sleep 0.05"):
    """It lingers, so that a kill can fall between its effect and its record."""
    return call("shell", command=f"echo {word} >>{MARKS}; {then}")


def delegates(scope):
    return [[call("delegate", goal="Mend it.", scope=scope)], []]


def repair(rig):
    lay_out(rig.root, FILES)
    note = call("write", path="notes.txt", content="Looked.\n")
    return [], {
        "main": delegates("task"),
        "executor": [[mark("once")], [note], [finish("completed")]],
        "debugger": [MEND, [finish("fixed")]],
        "reviewer": APPROVE,
    }


def plan(rig):
    lay_out(rig.root, FILES | {"src/b.c": "int value(void) { return 1; }\n"})
    parts = [part("a", write_area=["src/a.c", MARKS]), part("b")]
    return ["--yes"], {
        "main": delegates("plan"),
        "scheduler": [[call("plan", tasks=parts)]],
        "architect": APPROVE,
        "executor t1.a": [[mark("once")], [*edits("src/a.c", "!=", "-"), finish("completed")]],
        "executor t1.b": [[*edits("src/b.c", "1", "+1"), finish("completed")]],
        "reviewer": APPROVE,
    }


def node(rig):
    lay_out(rig.root, FILES)
    add_nodes(rig, "far")
    return ["--on", "far"], {
        "main": delegates("task"),
        "executor": [[mark("once")], MEND, [finish("completed")]],
        "reviewer": APPROVE,
    }


def compaction(rig):
    lay_out(rig.root, FILES)
    rig.server.context_limit = WINDOW
    counts = [[mark(f"step{n}", "seq 10000 10700")] for n in range(9)]
    return ["--direct"], {"main": [*counts, MEND, []], "compactor": [[]]}


SHAPES = {shape.__name__: shape for shape in (repair, plan, node, compaction)}


class Model:
    """Each reply names its step, which is how the next one knows where it is, and its serial."""

    def __init__(self, steps, random=None):
        """`steps` are each role's calls, reply by reply. With `random`, the service has faults."""
        self._steps, self._random, self._untroubled = steps, random, True
        self._serials, self._faults, self._lock = itertools.count(1), {}, threading.Lock()

    def __call__(self, request):
        with self._lock:
            return self._fault(request) or self._reply(request)

    def _fault(self, request):
        who = request.role, request.task
        if self._random and self._untroubled:  # By chance alone, a short job often has none.
            self._untroubled, self._faults[who] = False, 1
            return Fault("rate_limit", retry_after=0.005)
        so_far = self._faults.pop(who, 0)
        if self._random and so_far < FAULTS_IN_A_ROW and self._random.random() < FAULT_RATE:
            self._faults[who] = so_far + 1
            return Fault(self._random.choice(FAULTS), retry_after=0.005)
        return None

    def _reply(self, request):
        steps = self._steps.get(f"{request.role} {request.task}") or self._steps.get(request.role)
        said = "".join(piece.text for piece in request.parts if piece.kind == "assistant")
        last = int([-1, *re.findall(r"Step (\d+),", said)][-1])
        results = "".join(request.results)
        if "outcome is unknown" in results or "has had no effect here" in results:
            step, calls = last, [_checked(each) for each in steps[last]]
        else:
            step = min(last + 1, len(steps) - 1) if steps else 0
            calls = steps[step] if steps else []
        text = f"Step {step}, reply {next(self._serials)}."
        return does(*calls, text=text) if calls else Reply(text)


def _checked(cut):
    """The same call, but a command first looks whether it has had its effect."""
    if cut.name != "shell":
        return cut
    command = cut.arguments["command"]
    return call("shell", command=f"grep -qx {command.split()[1]} {MARKS} || {command}")
