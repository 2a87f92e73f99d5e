"""Keeps the widgets true to the projection, a frame at a time."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text
from textual.timer import Timer
from textual.widgets import Static

from bus.messages.base import Envelope, Message
from bus.messages.builder import CommandFinished
from bus.messages.conversation import ModelReplied, ModelRetried
from bus.messages.job import AnswerQuestion, Choice, JobFinished, QuestionAsked
from bus.messages.store import Page, Spent, Tally
from persistence.errors import StorageError
from persistence.git import Git, no_pulse
from persistence.layout import Session
from persistence.listing import enclosing_repository
from ui.items import Briefing, Item
from ui.projection import Projection
from ui.tui.dialogs import Question
from ui.tui.facts import Facts
from ui.tui.hud import activity, hud
from ui.tui.painter import Painter
from ui.tui.sidebar import sidebar

if TYPE_CHECKING:
    from ui.tui.desk import Desk

FRAME_SECONDS = 0.08  # However fast events come, the keys get the time between frames.
SPINNER_SECONDS = 0.2
SIDEBAR_WIDTH = 36
ANSWER_KEYS = {"yes": "y", "always": "a", "no": "n"}


class Screen:
    def __init__(self, desk: "Desk") -> None:
        self._desk, self._app = desk, desk.app
        self.facts = Facts(desk.app.preferences, desk.project.root.name, desk.opening.observe)
        self.listeners: list[Callable[[list[Envelope]], None]] = []
        self.seq = 0  # Of the latest event that is shown.
        self._frame_due, self._next_frame = False, 0.0
        self._spinner: Timer | None = None
        self._painted: dict[Static, Text] = {}
        self._asking: tuple[str, Question] | None = None
        self._answered: set[str] = set()
        self.restyle()

    @property
    def asking(self) -> bool:
        return self._asking is not None and self._asking[1].is_active

    def restyle(self) -> None:
        self._app.theme = f"air-{self.facts.preferences.theme}"
        self.painter = self._app.transcript.draw = Painter(self.facts.palette)
        self._app.transcript.redraw()

    def begin(self, session: Session, model: str, recap: Page) -> None:
        facts = self.facts
        facts.view, facts.session, facts.opened, facts.usage = (
            Projection(),
            session.id,
            time.time(),
            {},
        )
        facts.view.status.model = model
        self._answered.clear()
        self.seq = 0
        self._app.transcript.clear()
        self._app.transcript.show(self.items_of(recap, facts.view))
        self._refresh_usage()
        self.refresh_git()
        self.paint()

    @staticmethod
    def items_of(recap: Page, view: Projection) -> list[Item]:
        """The job events that lead a recap only prepare the view."""
        items = [(entry.seq, item) for entry in recap.events for item in view.apply(entry)]
        return [item for seq, item in items if seq > recap.head and not isinstance(item, Briefing)]

    def arrived(self) -> None:
        if not self._frame_due:
            self._frame_due = True
            delay = max(0, self._next_frame - time.monotonic())
            self._app.set_timer(delay or 0.001, self.catch_up)

    def catch_up(self) -> None:
        self._frame_due = False
        if self._desk.connection is None:
            return
        inbox, entries = self._desk.connection.inbox, []
        while inbox:
            entries.append(inbox.popleft())
        items = [item for entry in entries for item in self.facts.view.apply(entry)]
        self._app.transcript.show(item for item in items if not isinstance(item, Briefing))
        self.seq = max([self.seq, *(entry.seq for entry in entries)])
        for listener in self.listeners:
            listener(entries)
        if any(isinstance(entry.message, ModelReplied | ModelRetried) for entry in entries):
            self._refresh_usage()
        if any(isinstance(entry.message, JobFinished | CommandFinished) for entry in entries):
            self.refresh_git()
            self._app.bell() if not self._app.app_focus else None
        self.paint()
        self._next_frame = time.monotonic() + FRAME_SECONDS

    def paint(self) -> None:
        app, busy = self._app, self._desk.busy
        app.prompt.busy = busy
        self._put(app.hud, hud(self.facts, app.hud.size.width))
        self._put(app.activity, activity(self.facts, busy))
        if app.sidebar.display:
            height = app.size.height - app.sidebar.styles.padding.height
            self._put(app.sidebar, sidebar(self.facts, SIDEBAR_WIDTH, height))
        spins = busy and not self.facts.paused
        if spins and self._spinner is None:
            self._spinner = app.set_interval(SPINNER_SECONDS, self.paint)
        elif self._spinner and not spins:  # An idle TUI runs no timer.
            self._spinner.stop()
            self._spinner = None
        self._show_question()

    def _put(self, widget: Static, text: Text) -> None:
        old, self._painted[widget] = self._painted.get(widget, Text()), text
        if old != text:
            widget.update(text, layout=old.plain.count("\n") != text.plain.count("\n"))

    def _show_question(self) -> None:
        """Any attached TUI may answer, so the dialog also goes when another one has."""
        job = self.facts.view.ledger.open_job
        waiting = job.open_questions if job and self._desk.busy and not self.facts.observing else []
        waiting = [question for question in waiting if question.question not in self._answered]
        if self._asking and self._asking[0] not in (question.question for question in waiting):
            (_, dialog), self._asking = self._asking, None
            dialog.withdraw()
        if waiting and not self._asking:
            self._ask(waiting[0])

    def _ask(self, asked: QuestionAsked) -> None:
        def answered(value: str | None) -> None:
            if self._asking == (asked.question, dialog):
                self._asking = None
                self._answered.add(asked.question)
                choice: Choice = next((each for each in asked.choices if each == value), "no")
                answer = AnswerQuestion(question=asked.question, choice=choice)
                self._app.at_desk(lambda desk: desk.ask("main", answer, Message))

        choices = [(value, label, ANSWER_KEYS[value]) for value, label in asked.choices.items()]
        dialog = Question(asked.title, asked.detail, choices, sudden=True)
        self._asking = asked.question, dialog
        self._app.push_screen(dialog, answered)
        self._app.bell()

    def _refresh_usage(self) -> None:
        async def refresh(desk: "Desk") -> None:
            if desk.connection and desk.connection.alive:
                self.facts.usage = (await desk.ask("store", Tally(), Spent)).roles
                self.paint()

        self._app.at_desk(refresh)

    def refresh_git(self) -> None:
        async def refresh(desk: "Desk") -> None:
            self.paint()
            self.facts.git = await asyncio.to_thread(_git_state, desk.project.root)
            self.paint()

        self._app.at_desk(refresh)


def _git_state(root: Path) -> str:
    """The branch, with a star if anything is uncommitted."""
    if (top := enclosing_repository(root)) is None:
        return ""
    try:
        git = Git(top / ".git", top, no_pulse, {"GIT_OPTIONAL_LOCKS": "0"})
        head, *changes = (
            git("status", "--porcelain", "--branch").decode(errors="replace").splitlines()
        )
    except StorageError:
        return "git?"
    return head.removeprefix("## ").split("...")[0].split()[-1] + "*" * bool(changes)
