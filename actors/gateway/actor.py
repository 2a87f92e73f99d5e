"""The gateway: the only process that talks to models."""

import hashlib
import logging
import threading
from collections.abc import Callable
from pathlib import Path

from actors.context.history import HISTORY_TYPES
from actors.gateway.answer import Shown
from actors.gateway.core import Core
from actors.gateway.faults import Fault
from actors.gateway.live import DELTA_SECONDS, Live
from actors.runtime.actor import Actor, Errand
from bus.client import Client
from bus.line import Line
from bus.messages.base import Done, Envelope, Event, Failure, Message
from bus.messages.cluster import Launch
from bus.messages.conversation import Ask, ChooseModel, ModelChosen, Notice
from bus.messages.store import Fetch, Spent, Tally
from persistence.artifacts import Artifacts
from persistence.errors import ConfigError
from persistence.layout import Session

log = logging.getLogger(__name__)


class Gateway(Actor):
    def __init__(self, launch: Launch, line: Line) -> None:
        assert launch.models, "the gateway is launched with the model settings"
        self._core = Core(launch.models, launch.keys)
        self._artifacts = Artifacts(Session(Path(launch.session)).artifacts)
        self._recovered = threading.Event()
        self._choosing = threading.Lock()
        self._streaming: dict[str, Live] = {}  # By command id.
        self._warm_up()
        super().__init__(launch, line)
        self.bus.timers.append(self._show_progress)

    def run(self) -> None:
        query = Fetch(stream="job", types=[ModelChosen.type])
        choices = [envelope.message for envelope in self.bus.fetch(query)]
        if choices and isinstance(chosen := choices[-1], ModelChosen):
            try:
                self._core.settings = self._core.with_default(chosen.model)
                self._warm_up()
            except ConfigError as error:
                self.bus.record(Notice(text=f"Back to {self._core.settings.default}: {error}"))
        self._recovered.set()
        super().run()

    def handle(self, command: Envelope) -> Message | None:
        match message := command.message:
            case Ask():
                return self.offload(command, lambda errand: self._ask(message, errand))
            case ChooseModel():
                return self.offload(command, lambda errand: self._choose(message, errand))
        return super().handle(command)

    def _warm_up(self) -> None:
        def prepare() -> None:
            try:
                self._core.model_for("main").prepare()
            except Fault as fault:  # The first request meets it again, and reports it.
                log.warning("cannot prepare the model: %s", fault)

        threading.Thread(target=prepare, daemon=True).start()

    def _ask(self, ask: Ask, errand: Errand) -> Message:
        self._recovered.wait()
        live = self._streaming[errand.command.id] = Live(ask)
        try:
            return self._core.answer(ask, _BusPort(self.bus, ask, errand, live, self._artifacts))
        finally:
            del self._streaming[errand.command.id]

    def _choose(self, choice: ChooseModel, errand: Errand) -> Message:
        self._recovered.wait()
        with self._choosing:
            try:
                settings = self._core.with_default(choice.model)
            except ConfigError as error:
                return Failure(kind="config", reason=str(error))
            self.bus.record(ModelChosen(model=choice.model), id=f"{errand.command.id}/chosen")
            self._core.settings = settings
        self._warm_up()
        return Done()

    def _show_progress(self) -> float:
        outer = self.bus.cause
        for command, live in self._streaming.copy().items():
            self.bus.cause = command
            live.send_due(self.bus)
        self.bus.cause = outer
        return DELTA_SECONDS if self.state == "working" else 60.0


class _BusPort:
    def __init__(
        self, bus: Client, ask: Ask, errand: Errand, live: Live, artifacts: Artifacts
    ) -> None:
        self._artifacts = artifacts
        self._bus, self._ask, self._live = bus, ask, live
        self._lock = threading.Lock()
        self._action: Callable[[], None] = lambda: None
        self.cancelled = errand.cancelled
        errand.on_cancel = self._cancel

    def on_cancel(self, action: Callable[[], None]) -> None:
        with self._lock:
            self._action = action

    def _cancel(self) -> None:
        with self._lock:
            self._action()

    def history(self) -> list[Message]:
        query = Fetch(
            conversation=self._ask.conversation, types=HISTORY_TYPES, since=self._ask.since
        )
        return [envelope.message for envelope in self._bus.fetch(query)]

    def artifact(self, hash: str) -> bytes | None:
        return self._artifacts.open(hash)

    def tally(self) -> Spent:
        return self._bus.call("store", Tally(job=self._ask.job), Spent)

    def record(self, event: Event) -> None:
        self._live.clear()
        id = ""
        if isinstance(event, Notice):  # A restarted gateway does not know what it has said.
            id = f"{self._ask.job}/notice/{hashlib.sha256(event.text.encode()).hexdigest()[:16]}"
        self._bus.record(event, id=id)

    def show(self, kind: Shown, text: str) -> None:
        self._live.add(kind, text)
