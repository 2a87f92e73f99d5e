"""Which machine an attempt runs on."""

from collections import Counter

from actors.jobs.ledger import Job, Ledger
from actors.jobs.tasks import Task
from actors.scheduler.steps import End
from bus.messages.nodes import NodeJoined, NodeLost
from bus.messages.task import WorkerRole

HOME = ""
ROAMING = ("executor", "verifier", "debugger", "reviewer")  # The rest compile nothing.
BYTES_PER_JOB = 2**30  # What one C++ compiler may well need.


def node_for(role: WorkerRole, task: Task, job: Job, ledger: Ledger) -> str | End | None:
    """None while it is worth waiting for a node that has not answered yet."""
    wanted = job.started.terms.nodes
    if not wanted or role not in ROAMING or task.created.kind in ("consult", "review"):
        return HOME
    states = [ledger.nodes.get(name) for name in wanted]
    up = [state for state in states if isinstance(state, NodeJoined)]
    able = [node for node in up if node.compilers] or ([] if None in states else up)
    warm = next((each.node for each in reversed(task.attempts) if each.node), None)
    if any(node.node == warm for node in able):
        return warm
    load = Counter(attempt.node for attempt in job.running)
    best = max(able, key=lambda node: _capacity(node) / (1 + load[node.node]), default=None)
    if best and (load[best.node] < _capacity(best) or None not in states):
        return best.node
    if None in states:
        return None
    lost = [state for state in states if isinstance(state, NodeLost)]
    if any(node.midway for node in lost):
        return HOME
    return End("failed", " ".join(node.reason for node in lost))


def _capacity(node: NodeJoined) -> float:
    return max(1, min(node.cores, node.memory / BYTES_PER_JOB))
