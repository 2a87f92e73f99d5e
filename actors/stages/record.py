"""What the stages have settled so far. It outlasts a session, and no model can write it."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from persistence.atomic import write_private
from persistence.errors import ConfigError
from persistence.history.kept_trees import keep_tree
from persistence.layout import Project


class Settled(BaseModel, frozen=True):
    prd: str = ""  # Its path, once the user has confirmed it.
    objective: str = ""
    criteria: list[str] = []
    words: list[str] = []  # With which the user asked for the design.
    design: str = ""  # The summary that the user has confirmed.
    graph: str = ""  # The `plan` call for the tasks that are left, as JSON.
    base: str = ""  # The tree before the first task, from which the review sees the diff.
    coded: bool = False  # All tasks are complete, and await their review.

    @property
    def requirements(self) -> str:
        lines = [f"{self.objective} (see {self.prd})", *(f"- {each}" for each in self.criteria)]
        return "\n".join(lines) if self.prd else ""


def _file(project: Project) -> Path:
    return project.local / "state/stages.json"


def load(project: Project) -> Settled:
    try:
        return Settled.model_validate_json(_file(project).read_bytes())
    except FileNotFoundError:
        return Settled()
    except (OSError, ValidationError) as error:
        raise ConfigError(f"{_file(project)} cannot be read. Delete it to start anew.") from error


def save(project: Project, settled: Settled) -> None:
    _file(project).parent.mkdir(parents=True, exist_ok=True)
    write_private(_file(project), settled.model_dump_json())
    keep_tree(project, "stages", settled.base)
