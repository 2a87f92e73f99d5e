"""What can come next for a task. None stands for waiting."""

from typing import NamedTuple

from bus.messages.task import Purpose, Specialist, TaskStatus, WorkerRole


class Start(NamedTuple):
    role: WorkerRole
    purpose: Purpose = ""
    specialist: Specialist | None = None
    isolated: bool = False


class End(NamedTuple):
    status: TaskStatus
    problem: str = ""


COMPLETED = End("completed")
