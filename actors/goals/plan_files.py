"""The default tracker: one Markdown file for each goal, which the user may edit during a pause."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from actors.goals.tracker import Sheet, TaskRow, TrackerError
from bus.messages.goal import Stage
from persistence.atomic import put
from persistence.layout import GOALS

OBJECTIVE, CRITERIA, STAGES, TASKS, OUTCOME = HEADINGS = (
    "Objective",
    "Acceptance criteria",
    "Stages",
    "Tasks",
    "Outcome",
)
TASK_CHARACTERS = 200


class PlanFiles:
    def __init__(self, root: Path) -> None:
        self._root = root

    def open(self, goal: str, sheet: Sheet) -> str:
        self.write(record := f"{GOALS}/{goal}.md", sheet)
        return record

    def read(self, record: str) -> Sheet:
        sections = self._sections(record)
        objective = re.sub(r"(?m)^> ?", "", sections.get(OBJECTIVE, ""))
        if not objective.strip():
            raise TrackerError(f"{record} is missing, or has no `## {OBJECTIVE}`. Restore it.")
        items = re.split(r"(?m)^[-*] +", sections.get(CRITERIA, ""))[1:]
        boxes = re.findall(r"(?m)^[-*] \[([ xX])\] (\w+)", sections.get(STAGES, ""))
        boxes = [(mark, stage) for mark, stage in boxes if stage in get_args(Stage)]
        return Sheet(
            objective,
            [item.strip().replace("\n  ", "\n") for item in items if item.strip()],
            [stage for _, stage in boxes],
            [stage for mark, stage in boxes if mark != " "],
        )

    def write(self, record: str, sheet: Sheet) -> None:
        criteria = ("- " + each.replace("\n", "\n  ") for each in sheet.criteria)
        sections = {
            OBJECTIVE: _quoted(sheet.objective),
            CRITERIA: "\n".join(criteria),
            STAGES: "\n".join(f"- {box}" for box in sheet.boxes),
        }
        self._update(record, sections)

    def record_tasks(self, record: str, tasks: Sequence[TaskRow]) -> None:
        lines = self._sections(record).get(TASKS, "").splitlines()
        rows = {line[6:].partition(" ")[0]: line for line in lines}
        for task in tasks:
            box, goal = "x" if task.status == "completed" else " ", " ".join(task.goal.split())
            rows[task.id] = f"- [{box}] {task.id} ({task.status}): {goal[:TASK_CHARACTERS]}"
        self._update(record, {TASKS: "\n".join(rows.values())})

    def close(self, record: str, status: str, summary: str) -> None:
        self._update(record, {OUTCOME: f"{status}\n\n{_quoted(summary)}" if summary else status})

    def _sections(self, record: str) -> dict[str, str]:
        file = goal_file(self._root, record)
        with faults_explained(record):
            text = file.read_text(encoding="utf-8") if file.exists() else ""
        parts = re.split(r"(?m)^## +(.+?) *$", text)
        return {name: body.strip("\n") for name, body in zip(parts[1::2], parts[2::2], strict=True)}

    def _update(self, record: str, changes: dict[str, str]) -> None:
        """Sections that the user has added stay."""
        sections = dict.fromkeys(HEADINGS, "") | self._sections(record) | changes
        parts = (f"## {name}\n\n{body}".rstrip("\n") for name, body in sections.items())
        save(self._root, record, "\n\n".join(["# Goal", *parts]))


def goal_file(root: Path, name: str) -> Path:
    """A repository's links must not lead our writes elsewhere."""
    file = (root / name).resolve()
    if file.parent != root.resolve() / GOALS:
        raise TrackerError(
            f"{name} is not a file in {GOALS}, or lies behind a link. Move it there."
        )
    return file


def save(root: Path, name: str, text: str) -> None:
    file = goal_file(root, name)
    with faults_explained(name):
        file.parent.mkdir(parents=True, exist_ok=True)
        put(file, f"{text}\n")


@contextmanager
def faults_explained(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        raise TrackerError(f"{name} cannot be used: {error}. Mend that.") from error


def _quoted(text: str) -> str:
    """So that its own headings end no section."""
    return "\n".join(f"> {line}" for line in text.split("\n"))
