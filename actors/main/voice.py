"""Main's prompt and tools, which follow the mode, the stage and the goal."""

from collections.abc import Sequence

from actors.bases.member import Member
from actors.context.prompts import prompt
from actors.main.calls import Delegate, Steer
from actors.main.goal_tool import GoalCall
from actors.specialists.roster import Roster, load_roster
from actors.stages.calls import CALLS
from actors.step.dialogue import Dialogue
from bus.messages.base import Event
from bus.messages.conversation import Image, Notice
from bus.messages.job import JobStarted
from persistence.layout import Project
from tools.catalog import READING, WORKING


class Voice:
    def __init__(self, main: Member, dialogue: Dialogue) -> None:
        self._main, self._ledger, self._dialogue = main, main.ledger, dialogue
        self._rosters: dict[int, Roster] = {}
        self.starting: JobStarted | None = None  # A job that is not in the ledger yet.

    def say(
        self,
        text: str,
        source: str,
        *along: Event,
        pinned: bool = False,
        images: Sequence[Image] = (),
    ) -> None:
        self.equip()
        self._dialogue.introduce(text)
        self._dialogue.say(text, source, *along, pinned=pinned, images=images)

    def equip(self) -> None:
        job = self._ledger.open_job
        started = job.started if job else self.starting
        stage, servers = (started.stage, started.servers) if started else ("", [])
        goal = [GoalCall] if self._ledger.carried else []
        if self._ledger.direct and not stage:
            system = prompt("main/direct", craft=prompt("context/craft"))
            self._dialogue.equip(system, (*WORKING, *goal), servers)
        else:
            lines = (f"- {s.name}: {s.description}" for s in self.roster().specialists.values())
            system = prompt("main/system", specialists="\n".join(lines))
            self._dialogue.equip(
                system, (*READING, Delegate, Steer, *goal, *CALLS.get(stage, ())), servers
            )

    def roster(self) -> Roster:
        """Read once for each job, so that the prompt stays the same within one."""
        job = len(self._ledger.jobs) + (self._ledger.open_job is None)
        if job not in self._rosters:
            self._rosters = {job: load_roster(Project(self._main.root))}
            if problems := self._rosters[job].problems:
                self._main.commit(*(Notice(text=problem) for problem in problems))
        return self._rosters[job]
