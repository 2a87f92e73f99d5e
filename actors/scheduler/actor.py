"""The thin shell around the flow rules: records their decisions, and starts the workers."""

from actors.bases.member import Member
from actors.scheduler.flow import decide
from actors.specialists.roster import load_roster
from bus.line import Line
from bus.messages.cluster import Launch, StartActor
from bus.messages.task import Specialist
from persistence.layout import Project


class Scheduler(Member):
    def __init__(self, launch: Launch, line: Line) -> None:
        super().__init__(launch, line)
        self._ordered: set[str] = set()
        self._panels: dict[str, list[Specialist]] = {}  # By job.

    def work(self) -> None:
        while decisions := decide(self.ledger, self._panel()):
            self.commit(*decisions)
        running = job.running if (job := self.ledger.open_job) else []
        self.state = "dispatching" if running else "idle"
        for node in job.started.terms.nodes if job else ():  # A node's link starts its workers.
            self._start(StartActor(name=f"link@{node}", role="link"))
        for attempt in (attempt for attempt in running if not attempt.node):
            started, incarnation = attempt.started, self.ledger.incarnation * bool(attempt.moves)
            self._start(
                StartActor(name=started.attempt, role=started.role, incarnation=incarnation)
            )

    def _start(self, order: StartActor) -> None:
        if order.name not in self._ordered:
            self._ordered.add(order.name)
            self.bus.send("supervisor", order)

    def _panel(self) -> list[Specialist]:
        """Read once for each job, and only if it comes to a panel."""
        job = self.ledger.open_job
        if not (job and any(task.made_for("panel") for task in job.every_task)):
            return []
        if job.id not in self._panels:
            roster = load_roster(Project(self.root))
            self._panels = {job.id: [one for one in roster.specialists.values() if one.panel]}
        return self._panels[job.id]
