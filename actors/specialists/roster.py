"""The specialists that a project can use."""

from dataclasses import dataclass, field

from bus.messages.task import Specialist
from persistence.layout import Project


@dataclass
class Roster:
    specialists: dict[str, Specialist] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # One for each file that was left out.


def load_roster(project: Project) -> Roster:
    return Roster()
