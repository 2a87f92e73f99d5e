"""What the supervisor starts, and how patient it is with each."""

import time
from dataclasses import dataclass, field
from typing import Literal

from bus.line import Line
from bus.messages.cluster import ActorRow, Exiting, Heartbeat

SERVICE_RESTARTS = 5  # Within the window; more than that is a crash loop, which ends the session.
WINDOW_SECONDS = 30.0
WORKER_RESTARTS = 3  # In all; a task that kills its worker more often fails.
FIRST_BACKOFF_SECONDS = 0.05


@dataclass(frozen=True)
class Role:
    entry: str  # MODULE:CLASS, a `Process`.
    life: Literal["permanent", "on demand", "one attempt"]
    on_node: str = ""  # Its entry on a node, where that differs.


# Permanent roles start in this order. The gateway has an SDK to import, so it goes first.
ROLES = {
    "gateway": Role("actors.gateway.actor:Gateway", "permanent"),
    "broker": Role("actors.runtime.broker:BrokerProcess", "permanent"),
    "store": Role("actors.store.actor:Store", "permanent"),
    "main": Role("actors.main.actor:Main", "permanent"),
    "scheduler": Role("actors.scheduler.actor:Scheduler", "permanent"),
    "builder": Role(
        "actors.builder.actor:Builder", "on demand", "actors.builder.on_node:NodeBuilder"
    ),
    "link": Role("actors.nodes.link:NodeLink", "on demand"),
    "compactor": Role("actors.compactor.actor:Compactor", "on demand"),
    "mcp": Role("actors.mcp.actor:McpClient", "on demand"),
    "miner": Role("actors.miner.actor:Miner", "on demand"),
    "curator": Role("actors.curator.actor:Curator", "on demand"),
    "executor": Role("actors.executor.actor:Executor", "one attempt"),
    "verifier": Role("actors.verifier.actor:Verifier", "one attempt"),
    "debugger": Role("actors.debugger.actor:Debugger", "one attempt"),
    "architect": Role("actors.architect.actor:Architect", "one attempt"),
    "planner": Role("actors.planner.actor:Planner", "one attempt"),
    "merger": Role("actors.merger.actor:Merger", "one attempt"),
    "reviewer": Role("actors.reviewer.actor:Reviewer", "one attempt"),
    "researcher": Role("actors.researcher.actor:Researcher", "one attempt"),
}

BUILDING = ("broker", "store")  # All that a cluster with no model needs.
ON_A_NODE = ("broker", "builder")


@dataclass
class Child:
    name: str
    role: str
    first_incarnation: int = 0
    restarts: int = 0
    line: Line | None = None  # None while it is not running.
    start_at: float | None = 0.0  # When it is due to start.
    heartbeat: Heartbeat | None = None
    missed_beats: int = 0
    farewell: Exiting | None = None
    behind: list[ActorRow] = field(default_factory=list)  # A link's: the actors on its node.
    deaths: list[float] = field(default_factory=list)

    @property
    def is_worker(self) -> bool:
        return self.role in ROLES and ROLES[self.role].life == "one attempt"

    def plan_restart(self) -> bool:
        """False once its budget of restarts is spent."""
        now = time.monotonic()
        self.deaths = [*(at for at in self.deaths if now - at < WINDOW_SECONDS), now]
        if self.is_worker and self.restarts >= WORKER_RESTARTS:
            return False
        if len(self.deaths) > SERVICE_RESTARTS:
            return False
        self.restarts += 1
        self.start_at = now + FIRST_BACKOFF_SECONDS * (2 ** (len(self.deaths) - 1) - 1)
        return True

    def row(self) -> ActorRow | None:
        if self.heartbeat is None:
            return None
        beat = self.heartbeat.model_dump(exclude={"timings"})
        return ActorRow(name=self.name, role=self.role, restarts=self.restarts, **beat)
