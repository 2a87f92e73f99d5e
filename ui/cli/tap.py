"""`air tap`."""

import json
from datetime import datetime

import click

from actors.runtime.cluster import Cluster, ClusterGone
from bus.client import actor_of
from bus.codec import topic_of
from bus.follower import Follower
from bus.messages.base import Envelope, Event, tagged
from bus.messages.store import Fetch
from bus.sockets import TAP
from persistence.errors import ConfigError
from ui.cli.app import this_project
from ui.launch import stored
from ui.link import Link
from ui.sessions import session_of
from ui.words import one_line


@click.command()
@click.argument("session", required=False)
@click.option("--topic", "topics", multiple=True, help="Only topics that hold this text.")
@click.option("--actor", "actors", multiple=True, help="Only what this actor sends or is sent.")
@click.option("--from-start", is_flag=True, help="Begin with the journal; works on past sessions.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
def tap(
    session: str | None, topics: list[str], actors: list[str], from_start: bool, as_json: bool
) -> None:
    """Show bus traffic: events, and routed commands with their answers."""

    def show(entry: Envelope, to: str = "") -> None:
        message = entry.message
        topic = (
            topic_of(message) if isinstance(message, Event) and not to else f"routed.{message.type}"
        )
        if topics and not any(wanted in topic for wanted in topics):
            return
        if actors and not {actor_of(entry.sender), actor_of(to)} & set(actors):
            return
        row = entry.model_dump() | {"type": message.type, "topic": topic, "to": to}
        body = json.dumps(tagged(message), ensure_ascii=False, default=repr)
        when = f"{datetime.fromtimestamp(entry.time):%H:%M:%S.%f}"[:-3]
        line = f"{when} {entry.sender}{' > ' + to if to else ''} {topic} {one_line(body, 160)}"
        click.echo(json.dumps(row, default=repr) if as_json else line)

    def overhear(topic: str, entry: Envelope) -> None:
        show(entry, topic.removeprefix(TAP.decode()) if topic.startswith(TAP.decode()) else "")

    chosen = session_of(this_project(), session)
    if cluster := Cluster.find(chosen):
        try:
            link = Link(cluster, "tap")
            Follower(
                link.bus,
                show,
                "",
                0 if from_start else link.history()[1],
                [b"live.", TAP],
                overhear,
            )
            while True:
                link.bus.poll()
        except ClusterGone:
            return
    if not from_start:
        raise ConfigError(f"Session {chosen.id} is not running. Add --from-start for its journal.")
    with stored(chosen) as journal:
        for entry in journal.read(Fetch()):
            show(entry)
