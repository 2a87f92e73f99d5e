"""Whatever the workers and the user do, in whatever order, the scheduler's rules hold."""

from itertools import combinations, count

from hypothesis import given, settings
from hypothesis import strategies as st

from actors.jobs.ledger import Ledger
from actors.scheduler.areas import overlap
from actors.scheduler.flow import decide
from bus.messages.cluster import AgentExited
from bus.messages.job import JobInterrupted
from bus.messages.nodes import NodeJoined, NodeLost
from bus.messages.task import Aborted, AttemptFinished, Specialist, TaskCancelled, TaskSteered
from tests.support.flow import Board, architect, debugger, executor, gate, merger, reviewer

MOST_STEPS = 2000
PANEL = [Specialist(name=name, description="d", role="reviewer", prompt="p") for name in "xy"]
RESULTS = {  # The usual one comes first.
    "executor": [executor(), executor("stuck"), executor("failed"), executor("blocked")],
    "verifier": [gate(), gate("failed"), gate(changed=()), gate(changed=["include/a.h"])],
    "debugger": [debugger(), debugger("escalated")],
    "reviewer": [reviewer(), reviewer("changes_requested"), reviewer("blocked")],
    "architect": [architect(), architect("changes_requested"), architect("blocked")],
    "merger": [merger(), merger("conflict")],
    "release": [merger("kept"), merger("released")],
}


class Game:
    def __init__(self, random, workers, nodes, level):
        self.random, self.ids, self.nodes, self.ended = random, count(), nodes, []
        self.board = Board(workers, PANEL, nodes)
        self.board.add(kind="plan", level=level)
        self.plan, self.job = self.board["t1"], self.board.ledger.open_job

    def chance(self, share):
        return self.random.random() < share

    def step(self):
        if self.nodes and (self.chance(0.1) or not self.job.running):
            self.change_a_node()
        elif self.ended and self.chance(0.05):  # The supervisor's news of a worker comes late.
            self.give_up_on(self.random.choice(self.ended))
        elif self.chance(0.005):
            self.give_up_on(self.random.choice(self.job.running).started.attempt)
        elif self.chance(0.03) and len(self.plan.steering) < 4:
            level = self.random.choice(["execution", "possible_design", "design"])
            self.board.apply(TaskSteered(task="t1", guidance="g", words=[], level=level))
        elif self.chance(0.003):
            self.board.apply(JobInterrupted(job="j1"))
        else:
            self.end(self.random.choice(self.job.running).started)

    def give_up_on(self, attempt):
        self.board.apply(AgentExited(name=attempt, error="it was killed", restarting=False))

    def change_a_node(self):
        node = self.random.choice(self.nodes)
        if self.chance(0.6):
            cores, compilers = self.random.choice([1, 8]), ["g++"] * self.chance(0.8)
            self.board.apply(NodeJoined(node=node, cores=cores, memory=2**33, compilers=compilers))
        else:
            self.board.apply(NodeLost(node=node, reason="Gone.", midway=self.chance(0.9)))

    def end(self, started):
        self.ended.append(started.attempt)
        task = self.board[started.task]
        if started.role != "merger" and (self.job.interrupted or task.cancelled):
            result = Aborted(status="cancelled" if task.cancelled else "interrupted", summary="s")
        elif self.chance(0.01):
            result = Aborted(status="failed", summary="s", stalled=self.chance(0.5))
        elif started.role == "planner":
            return self.revise()
        else:
            results = RESULTS.get(started.purpose) or RESULTS[started.role]
            result = self.random.choice(results) if self.chance(0.25) else results[0]
            if started.role == "executor":
                result = result.model_copy(update={"steering_heard": len(task.steering)})
        self.board.apply(AttemptFinished(task=task.id, attempt=started.attempt, result=result))

    def revise(self):
        kept, events, parts = [], [], {}
        for part in self.plan.live_parts:
            goes_on = not part.finished and set(part.created.depends_on) <= set(kept)
            if part.status == "completed" or (goes_on and self.chance(0.7)):
                kept.append(part.id)
                if part.status == "running" and self.chance(0.3):
                    events.append(TaskSteered(task=part.id, guidance="g", words=[]))
            else:
                events.append(TaskCancelled(task=part.id, reason="Dropped."))
        for _ in range(self.random.randint(0 if kept else 1, 4)):
            parts[id := f"p{next(self.ids)}"] = {
                "depends_on": [other for other in kept if self.chance(0.2)],
                "write_area": [self.random.choice(["a.c", "b.c", "c.c", "d.h", "*.c"])],
                "alone": self.chance(0.15),
            }
            kept.append(id)
        self.board.plan(*events, **parts)

    def check(self):
        active = [part for part in self.plan.parts if part.status == "running"]
        for one, other in combinations(active, 2):
            assert one.isolated and other.isolated
            assert not (one.created.alone or other.created.alone)
            assert not overlap(one.created.write_area, other.created.write_area)
        for part in active:
            assert all(self.board[id].status == "completed" for id in part.created.depends_on)
        roles = {attempt.started.role for attempt in self.plan.running}
        assert not active or roles <= {"architect", "planner"}
        working = [each for each in self.job.running if each.started.purpose != "release"]
        assert len(working) <= self.job.tuning.workers + len(self.plan.running[:1])
        states = self.board.ledger.nodes
        if set(self.nodes) <= set(states):  # Until then, work may wait for a node's answer.
            assert bool(self.job.running) != bool(self.plan.finished)
            assert not any(isinstance(states.get(each.node), NodeLost) for each in working)


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(
    st.randoms(use_true_random=True),
    st.sampled_from([1, 2, 4]),
    st.lists(st.sampled_from(["m", "n"]), unique=True),
    st.sampled_from(["execution", "design"]),
)
def test_a_plan_always_ends_and_clashing_parts_never_run_together(random, workers, nodes, level):
    game = Game(random, workers, nodes, level)
    for _ in range(MOST_STEPS):
        game.check()
        if game.plan.finished:
            break
        game.step()

    assert all(task.finished for task in game.job.every_task)
    for part in (part for part in game.plan.parts if part.isolated):
        assert part.outcomes[-1].status == "merged" or part.made_for("release")
    if game.plan.status == "completed":
        assert {part.status for part in game.plan.live_parts} == {"completed"}
        assert game.plan.receipt.verdict == "verified" and not game.plan.unheard_steering
    restarted = Ledger()
    for event in game.board.events:
        restarted.apply(event)
    assert restarted == game.board.ledger and not decide(restarted, PANEL)
