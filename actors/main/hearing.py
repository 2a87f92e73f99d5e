"""What reaches Main's conversation: the user's words, which may begin a job, and the reports."""

from pathlib import Path

from actors.bases.member import Member
from actors.context.prompts import prompt, tagged
from actors.goals.state import Goal
from actors.jobs.ledger import Job
from actors.main.calls import new_task
from actors.main.history import rewind_position, undo_news
from actors.main.pursuit import Pursuit
from actors.main.reports import report
from actors.main.voice import Voice
from actors.stages.opening import joins_job, opening
from actors.step.dialogue import Dialogue
from bus.messages.base import Event
from bus.messages.builder import (
    Snapshot,
    TakeSnapshot,
)
from bus.messages.conversation import Notice
from bus.messages.goal import GoalResumed
from bus.messages.job import (
    JobStarted,
    StartTreeTaken,
    UserHeard,
    UserSpoke,
)
from bus.messages.task import TaskCreated
from persistence.errors import ConfigError, StorageError
from persistence.history.undo import History
from persistence.layout import Project, Session
from persistence.settings.mcp_servers import configured

CUT_OFF_REPLIES = 3


class Hearing:
    def __init__(self, main: Member, dialogue: Dialogue, voice: Voice, pursuit: Pursuit) -> None:
        self._main, self._ledger, self._voice, self._pursuit = main, main.ledger, voice, pursuit
        self._dialogue, self._transcript = dialogue, dialogue.transcript
        self._said_of_servers: list[str] = []

    def hear(self, spoke: UserSpoke, job: str) -> None:
        self._main.bus.cause = spoke.id
        events = [*self._pursuit.opening(spoke, job), UserHeard(id=spoke.id, job=job)]
        text = spoke.text
        if job not in self._ledger.jobs:
            events, text = self._open_job(spoke, job, events)
        if not text:  # It needs no model to decide on, so the model hears only the report.
            self._main.commit(*events)
            return
        for ran in list(self._ledger.commands):
            if ran.id not in self._transcript.reported:
                self._voice.say(
                    tagged("user_ran", f"{ran.tool} {ran.command}\n{ran.output.text}"), ran.id
                )
        self._voice.say(text, spoke.id, *events, pinned=True, images=spoke.images)
        if self._ledger.direct:
            self._dialogue.attach(spoke.text)

    def tell_news(self, job: Job) -> bool:
        """Pass on one thing that the model has not heard. False if there is none."""
        if spoke := next(filter(joins_job, self._ledger.unheard.values()), None):
            self.hear(spoke, job.id)
            return True
        for task in job.tasks:
            if task.id not in self._transcript.reported and (
                text := report(task, job, self._transcript.reported)
            ):
                self._voice.say(text, task.id)
                return True
        cut_off = self._transcript.reply and self._transcript.reply.truncated
        if (
            cut_off
            and not self._transcript.news
            and self._transcript.idle_replies < CUT_OFF_REPLIES
        ):
            self._dialogue.say(prompt("step/cut_off"))
            return True
        return False

    def _open_job(self, spoke: UserSpoke, job: str, heard: list[Event]) -> tuple[list[Event], str]:
        """The job's first events, among them `heard`, and what the model is to be told."""
        self._catch_up_with_history()
        blank = new_task(self._ledger, job, "change", "")
        opened = opening(spoke, blank, self._ledger, Project(self._main.root))
        servers, notices = self._servers()
        started = opened.started.model_copy(update={"servers": servers})
        self._voice.starting = started
        events = [started, *heard, *notices, *opened.then]
        if opened.writes:
            kinds = [type(event) for event in events]
            resumed = self._ledger.goal if GoalResumed in kinds else None
            events.insert(kinds.index(TaskCreated), start_tree(self._main, started, resumed))
        return events, opened.text

    def _servers(self) -> tuple[list[str], list[Notice]]:
        """The MCP servers that may start, and what is new to say of the others."""
        try:
            found = configured(Project(self._main.root), Session(Path(self._main.launch.session)))
        except ConfigError as error:
            return [], [Notice(text=str(error))]
        held: dict[str, list[str]] = {}
        for each in found:
            held.setdefault(each.held, []).append(each.name)
        usable = held.pop("", [])
        texts = [f"MCP, {', '.join(names)}: {why}" for why, names in held.items()]
        new, self._said_of_servers = [t for t in texts if t not in self._said_of_servers], texts
        return usable, [Notice(text=text) for text in new]

    def _catch_up_with_history(self) -> None:
        """Between jobs, the user may have rewound the conversation or undone changes."""
        if (position := rewind_position(self._ledger, self._transcript)) is not None:
            self._dialogue.rewind(position)
        if not self._ledger.first_tree:
            return
        try:
            moves = History(Project(self._main.root)).moves_of(self._main.launch.session_id)
        except StorageError as error:
            self._main.commit(Notice(text=str(error)))
            return
        text, noticed = undo_news(self._ledger, moves)
        if text:
            self._voice.say(text, f"undo@{self._transcript.position}", *noticed)
        elif noticed:
            self._main.commit(*noticed)


def start_tree(main: Member, of: JobStarted, goal: Goal | None) -> StartTreeTaken:
    """A goal keeps its first, so that no pause excuses a weakened test."""
    since = (goal and goal.start_tree) or main.ledger.unchecked_since
    take = TakeSnapshot(job=of.job, text=of.text, unchecked=since)
    return StartTreeTaken(job=of.job, tree=main.ask_builder(take, Snapshot).tree)
