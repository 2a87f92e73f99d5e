"""The base of every actor on the bus."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from actors.runtime.crash import crash
from actors.runtime.process import Process
from bus.client import Client, Refused
from bus.line import Line
from bus.messages.base import Cancel, Done, Envelope, Failure, Message, Working
from bus.messages.cluster import Launch
from bus.sockets import Addresses
from tools import masking

# They only pass on what was masked already, and a model's own reply must stay as it was signed.
VERBATIM_ROLES = ("gateway", "store")
THREADS = 128  # Offloaded commands at once; more wait their turn.
ERRANDS = 1024  # With those that wait. More are left to their senders' resends.
REMEMBERED_ANSWERS = 128  # So that a resend that crosses its answer is not carried out again.
PASSING = ("budget", "conflict")  # Refusals that may not hold when the command comes again.


class Errand:
    """A command that is being carried out on a thread."""

    def __init__(self, command: Envelope) -> None:
        self.command = command
        self.cancelled = threading.Event()
        # For work that blocks on something else; called from the actor's main thread.
        self.on_cancel: Callable[[], object] = lambda: None


class Actor(Process):
    """`handle` answers commands and must not block for long; `work` may.

    A command can arrive more than once. `offload` takes care of that, and any other handler
    must be safe to repeat.
    """

    def __init__(self, launch: Launch, line: Line) -> None:
        super().__init__(launch, line)
        self.root = Path(launch.root)
        masking.learn(launch.secrets)
        self._local = threading.local()
        self._pool = ThreadPoolExecutor(THREADS)
        self._lock = threading.Lock()
        self._errands: dict[str, Errand] = {}
        self._answers: OrderedDict[str, Message] = OrderedDict()
        self._local.bus = self._connect(launch.name)
        self.bus.on_command = self._receive
        self.bus.timers.append(self.beat)

    @property
    def bus(self) -> Client:
        """The calling thread's own connection."""
        if not hasattr(self._local, "bus"):
            self._local.bus = self._connect(f"{self.launch.name}/{threading.get_native_id()}")
        client: Client = self._local.bus
        return client

    def run(self) -> None:
        while True:
            self.work()
            self.bus.poll()

    def work(self) -> None:
        """Do whatever is due. Called at the start, and whenever something has arrived."""

    def handle(self, command: Envelope) -> Message | None:
        """The answer, or None if it will be given later."""
        reason = f"{self.launch.name} does not take {command.message.type}"
        return Failure(kind="invalid", reason=reason)

    def offload(self, command: Envelope, task: Callable[[Errand], Message]) -> Message | None:
        """Run `task` on a thread, once for each command id, and answer with what it returns."""
        with self._lock:
            if command.id in self._errands:
                return Working()
            if command.id in self._answers:
                return self._answers[command.id]
            if len(self._errands) >= ERRANDS:
                return Working()
            errand = self._errands[command.id] = Errand(command)
            self.state = "working"
        self._pool.submit(self._carry_out, errand, task)
        return None

    def _connect(self, name: str) -> Client:
        addresses, incarnation = Addresses(Path(self.launch.sockets)), self.launch.incarnation
        if self.launch.role in VERBATIM_ROLES:
            return Client(addresses, name, incarnation)
        return Client(addresses, name, incarnation, masking.mask_packed)

    def _receive(self, command: Envelope) -> None:
        outer, self.bus.cause = self.bus.cause, command.id
        if isinstance(command.message, Cancel):
            answer: Message | None = self._cancel(command.message.command)
        else:
            answer = self.handle(command)
        if answer is not None:
            self.bus.answer(command, answer)
        self.bus.cause = outer

    def _cancel(self, id: str) -> Done:
        with self._lock:
            errand = self._errands.get(id)
            if errand is None and id not in self._answers:  # The command is still to be resent.
                self._remember(id, Failure(kind="interrupted", reason="Interrupted."))
        if errand:
            errand.cancelled.set()
            errand.on_cancel()
        return Done()

    def _carry_out(self, errand: Errand, task: Callable[[Errand], Message]) -> None:
        try:
            self.bus.cause = errand.command.id
            try:
                answer = task(errand)
            except Refused as refused:
                answer = refused.failure
            with self._lock:
                if not (isinstance(answer, Failure) and answer.kind in PASSING):
                    self._remember(errand.command.id, answer)
                del self._errands[errand.command.id]
                self.state = "working" if self._errands else "idle"
            self.bus.answer(errand.command, answer)
        except Exception as error:  # noqa: BLE001 - a thread's crash is the actor's.
            crash(self.line, error)

    def _remember(self, id: str, answer: Message) -> None:
        self._answers[id] = answer
        if len(self._answers) > REMEMBERED_ANSWERS:
            self._answers.popitem(last=False)
