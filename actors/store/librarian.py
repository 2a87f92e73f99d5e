"""The store's side of the project's memory. All writing is done on threads of its own, and
whatever goes wrong with memory costs one notice and nothing else."""

import logging
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from actors.curator import tidying
from actors.miner.material import due
from actors.runtime.actor import Actor
from actors.store.recollection import layers, look_up
from bus.client import Refused
from bus.messages.base import Command, Done, Event
from bus.messages.builder import CommandFinished
from bus.messages.cluster import Launch, StartActor
from bus.messages.context import Remember
from bus.messages.conversation import ModelChosen, Notice
from bus.messages.job import JobFinished, JobPaused, JobResumed, JobStarted
from bus.messages.memory import Curate, Mine, Recall, Recalled
from bus.messages.task import AttemptFinished, TaskCreated
from persistence.errors import ConfigError, StorageError
from persistence.layout import Project
from persistence.memory.harvest import catch_up
from persistence.memory.memory import Memory
from persistence.memory.wording import past_repairs
from persistence.settings.tuning import load_config

# None of these comes with an ordinary model step.
OCCASIONS = JobStarted | JobFinished | TaskCreated | AttemptFinished | ModelChosen | CommandFinished
FIRST_PASS_SECONDS = 0.2  # The first context waits this long at most, while the gateway loads.
LAST_PASS_SECONDS = 0.1
READ_PATIENCE = 0.02
# Lets an `air run` exit, and a first request leave, before a model is asked anything.
QUIET_SECONDS = 3.0

Value = TypeVar("Value")
log = logging.getLogger(__name__)


class Librarian:
    def __init__(self, store: Actor, launch: Launch) -> None:
        self._store, self._project = store, Project(Path(launch.root))
        self._session = launch.session_id
        self._reader = Memory(self._project, READ_PATIENCE)
        self._stirred, self._caught_up = threading.Event(), threading.Event()
        self._harvested, self._job_ended = threading.Event(), threading.Event()
        self._paused, self._harvesting = False, threading.Lock()
        self._problem, self._told = "", threading.Lock()
        self._stirred.set()

    def start(self) -> None:
        for loop in (self._harvest, self._tend):
            threading.Thread(target=loop, daemon=True).start()

    def stop(self) -> None:
        """While a harvest reads the journal, the store cannot fold its write-ahead log in."""
        self._harvesting.acquire(timeout=LAST_PASS_SECONDS)

    def notice(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, JobPaused | JobResumed | JobFinished):
                self._paused = isinstance(event, JobPaused)
            if isinstance(event, JobFinished):
                self._job_ended.set()
            if isinstance(event, OCCASIONS):
                self._stirred.set()

    def layers(self, order: Remember) -> dict[str, str]:
        self._caught_up.wait(FIRST_PASS_SECONDS)
        self._caught_up.set()
        return self._read(lambda memory: layers(memory, order.role, order.about), {})

    def recall(self, order: Recall) -> Recalled:
        return Recalled(text=self._read(lambda memory: past_repairs(memory, order.signatures), ""))

    def open(self, query: str) -> bytes:
        return self._read(lambda memory: look_up(memory, query), "Memory is unavailable.").encode()

    def _read(self, read: Callable[[Memory], Value], otherwise: Value) -> Value:
        try:
            with self._reader as memory:  # Opened anew, as the user may have deleted a file.
                return read(memory)
        except Exception as error:  # noqa: BLE001 - it is reported, and no job may fail of it.
            self._note(error)
            self._stirred.set()
            return otherwise

    def _harvest(self) -> None:
        while self._stirred.wait():
            self._stirred.clear()
            try:
                with self._harvesting, Memory(self._project) as memory:
                    self._problem = next(iter(catch_up(memory)), self._problem)
                self._harvested.set()
            except Exception as error:  # noqa: BLE001 - as above.
                self._note(error)
            self._caught_up.set()
            self._report()

    def _tend(self) -> None:
        """After a failure, the work is left to the next session."""
        try:
            while self._harvested.wait():
                while self._job_ended.wait(QUIET_SECONDS):
                    self._job_ended.clear()
                self._harvested.clear()
                if not self._paused:
                    self._start_chores()
        except Exception as error:  # noqa: BLE001 - as above.
            self._note(error)
            self._report()

    def _start_chores(self) -> None:
        if not (every := load_config(self._project).mine_every):
            return
        with Memory(self._project) as memory:
            if due(memory, self._session, every):
                self._have("miner", Mine(every=every))
            if tidying.is_due(memory):
                self._have("curator", Curate())

    def _have(self, role: str, order: Command) -> None:
        self._store.bus.call("supervisor", StartActor(name=role, role=role), Done)
        self._store.bus.call(role, order, Done)

    def _note(self, error: Exception) -> None:
        if not isinstance(error, StorageError | ConfigError | Refused):
            log.error("memory failed", exc_info=error)
        self._problem = f"Memory is not being kept up; your work is not affected. {error}"

    def _report(self) -> None:
        if self._problem and self._told.acquire(blocking=False):
            self._store.bus.record(Notice(text=self._problem))
