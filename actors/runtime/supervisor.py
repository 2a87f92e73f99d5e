"""Starts, watches and restarts the other processes of one session."""

import gc
import logging
import os
import select
import signal
import socket
import time
from functools import partial
from pathlib import Path

from actors.runtime import orphans
from actors.runtime.children import BUILDING, ON_A_NODE, ROLES, Child
from actors.runtime.claim import claim
from actors.runtime.logbook import open_logs
from actors.runtime.process import HEARTBEAT_SECONDS
from actors.runtime.template import order_actor, reap, start_template
from actors.runtime.timekeeper import Timekeeper
from bus.client import Client
from bus.codec import BadMessage
from bus.line import Line
from bus.messages.base import Done, Envelope, Event, Failure, Message
from bus.messages.cluster import (
    ActorList,
    ActorRow,
    AgentExited,
    AgentStarted,
    Attend,
    ClusterEnded,
    ClusterReady,
    Exiting,
    Heartbeat,
    Launch,
    ListActors,
    OpenCluster,
    StartActor,
    StopCluster,
)
from bus.messages.conversation import Notice
from bus.messages.store import Record
from bus.sockets import Addresses
from persistence.errors import ConfigError
from persistence.layout import Session
from tools import masking

FROZEN_BEATS = 10  # Missed in a row. Counted, not timed, so a sleeping laptop kills nobody.
LONELY_BEATS = 5  # An idle cluster that nobody is attached to ends after this many.
VISITOR_SECONDS = 1.0  # For the rest of a message, or for room to send one: all else waits.
GRACE_SECONDS = 1.0  # For leaving when told to.
LINK_GRACE_SECONDS = 10.0  # Its command may have a job to give back to a scheduler.

log = logging.getLogger(__name__)


def main(fd: int) -> None:
    orphans.adopt_orphans()
    template = start_template(fresh=False)
    gc.enable()
    starter = Line.adopt(fd)
    if not isinstance(order := starter.receive(), OpenCluster):
        return
    masking.learn(order.secrets)
    open_logs("supervisor", Path(order.session).name)
    try:
        with claim(Session(Path(order.session))) as addresses:
            supervisor = Supervisor(order, addresses, template, starter)
            reason = supervisor.run()
    except ConfigError as error:
        starter.send(ClusterEnded(reason=str(error)))
        return
    for visitor in supervisor.visitors:  # Only now, so that they can start the session again.
        visitor.send(ClusterEnded(reason=reason))


class Supervisor:
    def __init__(
        self, order: OpenCluster, addresses: Addresses, template: Line, starter: Line
    ) -> None:
        self._order, self._addresses, self._starter = order, addresses, starter
        self._suffix = order.node and f"@{order.node}"  # Names are unique over all machines.
        self._template = Child(f"template{self._suffix}", "template", line=template, start_at=None)
        self._children = {self._template.name: self._template}
        self._finished: set[str] = set()
        self._end: str | None = None  # Why the cluster is to end.
        self._tick_at, self._lonely = time.monotonic() + HEARTBEAT_SECONDS, 0
        self.visitors: set[Line] = set()  # UIs, taps and `air ps`.
        self._attending = {starter}
        self._bus = Client(addresses, f"supervisor{self._suffix}")
        self._bus.on_command = self._handle
        self._times = Timekeeper(self._bus.name, Path(order.session).name)
        self._bus.watch(template.fileno(), partial(self._hear_child, self._template, template))
        self._door = socket.create_server(addresses.supervisor, family=socket.AF_UNIX)
        self._bus.watch(self._door.fileno(), lambda: self._admit(Line(self._door.accept()[0])))

    def run(self) -> str:
        """Return why the cluster ended; nothing if it was asked to."""
        for signum in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(signum, signal.default_int_handler)
        order, permanent = self._order, [n for n, role in ROLES.items() if role.life == "permanent"]
        for role in ON_A_NODE if order.node else permanent if order.models else BUILDING:
            self._children[role + self._suffix] = Child(
                role + self._suffix, role, order.incarnation
            )
        self._admit(self._starter)
        try:
            while self._end is None:
                self._bus.poll(min(self._start_due(), self._tick()))
            return self._end
        except KeyboardInterrupt:
            return ""
        finally:
            self._shut_down()

    def _stop(self, reason: str) -> None:
        if self._end is None:
            self._end = reason
            if reason:
                log.error("%s", reason)

    # Children

    def _handle(self, command: Envelope) -> None:
        start = command.message
        if not isinstance(start, StartActor) or start.role not in ROLES:
            self._bus.answer(command, Failure(kind="invalid", reason="no such command or role"))
            return
        if start.name not in self._finished:
            self._children.setdefault(start.name, Child(start.name, start.role, start.incarnation))
        self._bus.answer(command, Done())

    def _start_due(self) -> float:
        now, wait = time.monotonic(), HEARTBEAT_SECONDS
        for child in self._children.values():
            if child.start_at is None:
                continue
            if child.start_at > now:
                wait = min(wait, child.start_at - now)
            elif child is self._template:
                self._watch(child, start_template(fresh=True))
            elif self._template.line:
                line = order_actor(self._template.line)
                line.send(self._launch(child))
                self._watch(child, line)
        return wait

    def _launch(self, child: Child) -> Launch:
        order, is_gateway = self._order, child.role == "gateway"
        return Launch(
            name=child.name,
            role=child.role,
            incarnation=child.first_incarnation + child.restarts,
            node=order.node,
            root=order.root,
            sockets=str(self._addresses.folder),
            session="" if child.is_worker else order.session,
            session_id=Path(order.session).name,
            models=order.models if is_gateway else None,
            keys=order.keys if is_gateway else {},
            secrets=order.secrets,
        )

    def _watch(self, child: Child, line: Line) -> None:
        child.line, child.start_at, child.missed_beats, child.farewell = line, None, 0, None
        self._bus.watch(line.fileno(), partial(self._hear_child, child, line))

    def _hear(self, line: Line, who: str) -> Message | None:
        """After a bad message, where the next begins is unknown, so the line counts as closed."""
        try:
            return line.receive()
        except BadMessage as error:
            reason = f"The supervisor hung up on {who}: {error}."
            line.send(ClusterEnded(reason=reason))
            self._record(Notice(text=reason))
            return None

    def _hear_child(self, child: Child, line: Line) -> None:
        match message := self._hear(line, f"the {child.name}"):
            case Heartbeat():
                if child.heartbeat is None:
                    names = {"name": child.name, "role": child.role}
                    self._record(AgentStarted(**names, pid=message.pid, incarnation=child.restarts))
                child.heartbeat, child.missed_beats = message, 0
            case ActorList():
                child.behind = message.actors
            case Exiting():
                child.farewell = message
            case None:
                self._drop(line)
                farewell = child.farewell or Exiting(error="it was killed")
                self._times.note(child, farewell.error or "done")
                child.line, child.heartbeat, child.behind = None, None, []
                self._bury(child, farewell)

    def _bury(self, child: Child, farewell: Exiting) -> None:
        error = farewell.error
        if farewell.storage:  # No fault of its task, which stays open until the disk is mended.
            del self._children[child.name]
            self._stop(error)
            return
        restarting = bool(error) and not farewell.hopeless and child.plan_restart()
        self._record(AgentExited(name=child.name, error=error, restarting=restarting))
        if restarting:
            log.warning("Restarting the %s: %s", child.name, error)
            return
        del self._children[child.name]
        self._finished.add(child.name)
        if not child.is_worker:
            file = Session(Path(self._order.session)).log
            gave_up = f"The {child.name} keeps dying ({error}). See {file}, then run `air resume`."
            self._stop(error if farewell.hopeless else gave_up)
        elif error:
            log.error("Gave up on the %s: %s", child.name, error)

    def _tick(self) -> float:
        if (left := self._tick_at - time.monotonic()) > 0:
            return left
        self._tick_at = time.monotonic() + HEARTBEAT_SECONDS
        reap(os.WNOHANG)
        self._times.tick(self._children.values())
        for child in self._children.values():
            child.missed_beats += 1
            if child.missed_beats > FROZEN_BEATS and child.heartbeat:
                child.farewell = Exiting(error="it froze")
                orphans.kill(child.heartbeat.pid)
        beat = self._children["main"].heartbeat if "main" in self._children else None
        self._lonely = (
            0 if self._attending or not beat or beat.state != "idle" else self._lonely + 1
        )
        if self._lonely >= LONELY_BEATS:
            self._stop("")
            return 0
        return HEARTBEAT_SECONDS

    def _record(self, event: Event) -> None:
        self._bus.send("store", Record(events=[event]))

    def _shut_down(self) -> None:
        self._door.close()
        running = {child.line: child for child in self._children.values() if child.line}
        for line in running:
            line.hang_up()
        linked = any(child.role == "link" for child in running.values())
        deadline = time.monotonic() + (LINK_GRACE_SECONDS if linked else GRACE_SECONDS)
        while running and (left := deadline - time.monotonic()) > 0:
            for line in select.select(list(running), [], [], left)[0]:
                if (message := self._hear(line, running[line].name)) is None:
                    del running[line]
                elif isinstance(message, Heartbeat):
                    running[line].heartbeat = message
        for child in running.values():
            if child.heartbeat:
                orphans.kill(child.heartbeat.pid)
        orphans.end_children()
        self._times.close(self._children.values())

    # Visitors

    def _admit(self, line: Line) -> None:
        line.connection.settimeout(VISITOR_SECONDS)
        self.visitors.add(line)
        self._bus.watch(line.fileno(), partial(self._hear_visitor, line))
        line.send(ClusterReady(sockets=str(self._addresses.folder)))

    def _hear_visitor(self, line: Line) -> None:
        match self._hear(line, "a visitor"):
            case ListActors():
                own = ActorRow(
                    name=self._bus.name, role="supervisor", pid=os.getpid(), state="idle"
                )
                rows = filter(None, (child.row() for child in self._children.values()))
                remote = (row for child in self._children.values() for row in child.behind)
                line.send(ActorList(actors=[own, *rows, *remote]))
            case Attend():
                self._attending.add(line)
                self._lonely = 0
            case StopCluster(if_alone=True) if self._attending - {line}:
                self._attending.discard(line)
                line.hang_up()
            case StopCluster():
                self._stop("")
            case None:
                self.visitors.remove(line)
                self._attending.discard(line)
                self._drop(line)
                if line is self._starter and self._order.tied:
                    self._stop("")

    def _drop(self, line: Line) -> None:
        self._bus.unwatch(line.fileno())
        line.close()
