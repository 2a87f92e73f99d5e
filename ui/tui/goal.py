"""/goal."""

import asyncio
from typing import TYPE_CHECKING

from actors.goals.rules import NO_GOAL
from bus.messages.conversation import Budget
from bus.messages.goal import CancelGoal, EditGoal, GoalChange, GoalTerms, PauseGoal
from bus.messages.store import Recorded
from persistence.errors import ConfigError
from persistence.settings.budget import parse_budget
from ui.goals import goal_rows, latest_goal, terms_to_adopt
from ui.headless import CARRY_ON
from ui.items import Listing

if TYPE_CHECKING:
    from ui.tui.desk import Desk


async def run(desk: "Desk", line: str) -> None:
    goal = desk.view.ledger.goal
    word, rest = [*line.split(None, 1), "", ""][:2]
    match word, rest:
        case "" | "criterion", _ if goal is None:
            raise ConfigError(NO_GOAL)
        case "", _ if goal:
            desk.show(Listing(title="Goal", rows=list(goal_rows(goal))))
        case "pause", "":
            await desk.ask("main", PauseGoal(), Recorded)
        case "cancel", "":
            await desk.ask("main", CancelGoal(), Recorded)
        case "resume", _ if goal:
            await desk.submit(rest or CARRY_ON, goal="resume")
        case "resume", _:
            terms = terms_to_adopt(*await asyncio.to_thread(latest_goal, desk.project))
            await desk.submit(rest or CARRY_ON, goal=terms)
        case "edit" | "criterion" | "budget" | "create", "":
            raise ConfigError(f"Say more after /goal {word}.")
        case "edit", _:
            await _edit(desk, GoalChange(objective=rest))
        case "criterion", _ if goal:
            await _edit(desk, GoalChange(criteria=[*goal.criteria, rest]))
        case "budget", _:
            await _edit(desk, GoalChange(budget=Budget() if rest == "0" else parse_budget(rest)))
        case _:
            await desk.submit(rest if word == "create" else line, goal=GoalTerms())


async def _edit(desk: "Desk", change: GoalChange) -> None:
    await desk.ask("main", EditGoal(change=change), Recorded)
