"""The thin shell around the flow rules: records their decisions, and starts the workers."""

from actors.member import Member
from actors.scheduler.flow import decide
from bus.line import Line
from bus.messages.cluster import Launch, StartActor


class Scheduler(Member):
    def __init__(self, launch: Launch, line: Line) -> None:
        super().__init__(launch, line)
        self._ordered: set[str] = set()

    def work(self) -> None:
        while decisions := decide(self.ledger):
            self.commit(*decisions)
        tasks = job.open_tasks if (job := self.ledger.open_job) else []
        self.state = "dispatching" if tasks else "idle"
        for started in (task.running.started for task in tasks if task.running):
            if started.attempt not in self._ordered:
                self._ordered.add(started.attempt)
                self.bus.send("supervisor", StartActor(name=started.attempt, role=started.role))
