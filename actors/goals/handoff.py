"""The handoff document: where a goal stands, for a Main that has none of the conversation."""

import re
from collections.abc import Sequence
from pathlib import Path

from actors.context.prompts import prompt
from actors.goals.plan_files import faults_explained, goal_file, save
from actors.goals.state import Goal
from actors.goals.tracker import TaskRow
from persistence.layout import GOALS

CHARACTERS = 16_000  # As much as Main is shown.
TASKS_TOLD = 30
TASK_CHARACTERS = 200


def handoff_name(record: str) -> str:
    stem = re.sub(r"[^\w-]+", "-", record.removeprefix(GOALS).removesuffix(".md")).strip("-")
    return f"{GOALS}/{stem}.handoff.md"


def write_handoff(
    root: Path, record: str, goal: Goal, tasks: Sequence[TaskRow], said: str, past: str
) -> None:
    rows = (f"- {t.id} ({t.status}): {t.goal[:TASK_CHARACTERS]}" for t in tasks[-TASKS_TOLD:])
    text = prompt(
        "goals/handoff",
        record=record,
        status=f"{goal.status}. {goal.reason}".strip(),
        stage=goal.stage or "none",
        tasks="\n".join(rows) or "None in this session.",
        said=said or "Nothing.",
        past=past or "The conversation has not been summarised.",
    )
    save(root, handoff_name(record), text)


def read_handoff(root: Path, record: str) -> str:
    file = goal_file(root, name := handoff_name(record))
    with faults_explained(name):
        return file.read_text(encoding="utf-8")[:CHARACTERS].strip() if file.exists() else ""
