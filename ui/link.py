"""A front end's connection to a cluster."""

import os
from collections.abc import Callable, Sequence

from actors.runtime.cluster import Cluster
from bus.client import Client
from bus.follower import Follower
from bus.messages.base import Envelope
from bus.messages.store import Fetch, Outline, Page
from persistence.secrets import secret_variables
from tools.masking import learn, mask_packed


class Link:
    """Whatever waits on `bus` raises `ClusterGone` when the cluster ends."""

    def __init__(self, cluster: Cluster, kind: str) -> None:
        self.cluster = cluster
        learn(secret_variables(os.environ))  # The user may paste one into a message.
        self.bus = Client(cluster.addresses, f"{kind}-{os.urandom(3).hex()}", screen=mask_packed)
        self.bus.watch(cluster.line.fileno(), cluster.hear_end)

    def history(self) -> tuple[list[Envelope], int]:
        """The job stream so far, with closed jobs in outline, and the journal's last `seq`."""
        outline, end = self._pages(Outline())
        rest, head = self._pages(Fetch(stream="job", after=end))
        return outline + rest, head

    def _pages(self, query: Fetch | Outline) -> tuple[list[Envelope], int]:
        entries: list[Envelope] = []
        while (page := self.bus.call("store", query, Page)).more:
            entries += page.events
            query = query.model_copy(update={"after": entries[-1].seq})
        return entries + page.events, page.head

    def follow(self, after: int, observe: Callable[[Envelope], None], live: Sequence[str]) -> None:
        """`live` are the beginnings of the live event types that are wanted too."""
        topics = [f"live.{kind}".encode() for kind in live]
        Follower(self.bus, observe, "", after, topics, lambda _, entry: observe(entry))
