"""Where rows come from: a session's journal, and its running cluster."""

import sys
from collections.abc import Callable, Iterator
from typing import NoReturn

import click

from actors.runtime.cluster import Cluster, ClusterGone
from bus.client import Unanswered
from bus.follower import Follower
from bus.messages.base import Envelope
from bus.messages.store import Fetch, Page
from bus.sockets import TAP
from persistence.layout import Session
from ui.journal import stored
from ui.link import Link
from ui.tap.row import Row

LAST_WORDS_SECONDS = 0.05  # Of silence after the end; by then the socket has given all it had.


def journalled(session: Session, after: int = 0, until: int = sys.maxsize) -> Iterator[Row]:
    """The database is closed between pages, so that a blocked reader holds up no checkpoint."""
    while after < until:
        with stored(session) as journal:
            page = journal.page(Fetch(after=after))
        yield from (Row.of(entry) for entry in page.events if entry.seq <= until)
        if not page.more:
            return
        after = page.events[-1].seq


class Listener:
    """Shows every durable event once and in order, and of the rest whatever it can keep up with."""

    def __init__(self, cluster: Cluster, show: Callable[[Row], None]) -> None:
        self._cluster, self._show = cluster, show
        self._link = Link(cluster, "tap")
        self._seq: int | None = None  # Of the last event shown; None until it knows where to begin.
        self._heard = False

    def run(self, from_start: bool, tick: Callable[[], float | None]) -> str:
        """Return why the cluster ended. `tick` is called on every round, and says the next wait."""
        self._seq = 0 if from_start else None
        try:
            self._follow(tick)
        except Unanswered as error:
            raise click.ClickException(str(error)) from error
        except ClusterGone as gone:
            self._finish()
            return str(gone)

    def _follow(self, tick: Callable[[], float | None]) -> NoReturn:
        bus, session = self._link.bus, self._cluster.session
        head = bus.call("store", Fetch(after=sys.maxsize), Page).head
        # It subscribes now, so what is routed meanwhile waits in its socket for the past to pass.
        follower = Follower(bus, self._observe, "", head, [b"live.", TAP], self._overhear)
        for row in journalled(session, head if self._seq is None else self._seq, head):
            self._show(row)
        self._seq = head
        follower.reach()
        click.echo(f"Listening to session {session.id}. Ctrl+C ends the tap alone.", err=True)
        while True:
            bus.poll(tick())

    def _finish(self) -> None:
        self._link.bus.unwatch(self._cluster.line.fileno())
        self._heard = True
        while self._heard:
            self._heard = False
            self._link.bus.poll(LAST_WORDS_SECONDS)
        if self._seq is not None and self._cluster.session.database.exists():
            for row in journalled(self._cluster.session, self._seq):
                self._show(row)

    def _observe(self, entry: Envelope) -> None:
        self._seq, self._heard = entry.seq, True
        self._show(Row.of(entry))

    def _overhear(self, topic: str, entry: Envelope) -> None:
        self._heard, routed = True, TAP.decode()
        to = topic.removeprefix(routed) if topic.startswith(routed) else ""
        if self._link.bus.name not in (entry.sender, to):
            self._show(Row.of(entry, to))
