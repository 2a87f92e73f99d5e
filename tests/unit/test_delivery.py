"""The real client, follower and store, on a network that reorders, repeats and loses messages."""

from contextlib import ExitStack
from pathlib import Path
from unittest.mock import MagicMock, patch

import apsw
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.store.actor import Store
from bus.client import RESEND_SECONDS, Client
from bus.codec import pack
from bus.follower import Follower
from bus.messages.base import Envelope, Joined
from bus.messages.cluster import Launch
from bus.messages.conversation import EpochOpened, Notice
from bus.messages.store import Fetch, Record
from bus.sockets import PUBLISH, SYNC, Addresses
from persistence.session.database import SCHEMA


class Socket:
    def __init__(self, network):
        self.network, self.frames, self.inbox, self.topics = network, [], [], []
        self.subscribe = self.topics.append

    def connect(self, address):
        if self.topics:
            self.network.subscribers.append(self)
        else:
            self.network.peers[self.routing_id] = self

    def send(self, frame, flags):
        self.frames.append(frame)
        if not flags & zmq.SNDMORE:
            self.network.route(*self.frames)
            self.frames = []

    def recv_multipart(self, flags):
        if not self.inbox:
            raise zmq.Again
        return self.inbox.pop(0)


class Network:
    """Stands in for the broker, the sockets and the clock."""

    def __init__(self, stack):
        self.peers, self.subscribers, self.flying, self.now = {}, [], [], 0.0
        db = apsw.Connection(":memory:")
        SCHEMA.upgrade(db)
        for target, fake in {
            "bus.client.new_socket": lambda kind: Socket(self),
            "bus.follower.new_socket": lambda kind: Socket(self),
            "zmq.zmq_poll": lambda sources, wait: [pair for pair in sources if pair[0].inbox],
            "time.monotonic": lambda: self.now,
            "actors.runtime.process.threading": MagicMock(),
            "actors.store.actor.Librarian": MagicMock(),
            "persistence.session.journal.connect": lambda path, writable: db,
            "persistence.session.journal.Journal.sync": lambda journal: None,
        }.items():
            stack.enter_context(patch(target, fake))
        self.writer, self.reader = (Client(Addresses(Path()), name) for name in ("w", "r"))
        self.start_store()

    def start_store(self):
        """Its predecessor loses whatever it had not yet published."""
        places = dict.fromkeys(("root", "sockets", "session"), ".")
        self.store = Store(Launch(name="store", role="store", incarnation=0, **places), MagicMock())
        joined = pack(Envelope(id="", sender="broker", time=0, message=Joined(name="store")))
        for name in (b"w", b"r"):
            self.peers[name].inbox.append([joined])

    def route(self, destination, data):
        if not destination.startswith(PUBLISH):
            self.flying.append((destination, [data]))
            return
        for subscriber in self.subscribers:
            if destination[1:].startswith(tuple(subscriber.topics)):
                self.flying.append((subscriber, [destination[1:], data]))

    def deliver(self, to, frames):
        self.peers.get(to, to).inbox.append(frames)
        self.run()

    def run(self, seconds=0.0):
        self.now += seconds
        for client in (self.store.bus, self.writer, self.reader) * 2:
            client.poll(0)

    def calm(self):
        for _ in range(3):
            self.run(RESEND_SECONDS)
            while self.flying:
                self.deliver(*self.flying.pop(0))


FATES = ["job", "step", *["deliver"] * 4, "repeat", "lose", "wait", "restart"]
MOVES = st.tuples(st.sampled_from(FATES), st.integers(0, 20))


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.lists(MOVES, min_size=20, max_size=60), st.sampled_from(["", "job"]))
def test_each_record_is_committed_once_and_followed_once_in_order(moves, stream):
    with ExitStack() as stack:
        network = Network(stack)
        seen, sent = [], []
        Follower(network.reader, seen.append, stream)
        network.deliver(network.subscribers[0], [SYNC, b""])

        def record(kind):
            name = str(len(sent))
            step = EpochOpened(conversation=name, epoch=0, role="main", system="", tools=[])
            events = [Notice(text=name)] if kind == "job" else [step, Notice(text=name)]
            sent.append((events, network.writer.send("store", Record(events=events))))

        for move, number in moves:
            if move in ("job", "step"):
                record(move)
            elif move == "wait":
                network.run(RESEND_SECONDS)
            elif move == "restart":
                network.start_store()
            elif network.flying:
                message = network.flying.pop(number % len(network.flying))
                network.flying += [message] * (move == "repeat")
                if move != "lose":
                    network.deliver(*message)
        network.calm()
        if any(move == "lose" for move, _ in moves):  # Only a later event shows a lone loss.
            record("job")
            network.calm()
        journal = list(network.store._journal.read(Fetch()))

    assert [entry.seq for entry in journal] == list(range(1, len(journal) + 1))
    assert len(journal) == sum(len(events) for events, _ in sent)
    for events, pending in sent:
        assert [journal[seq - 1].message for seq in pending.answer.seqs] == events
    wanted = [(e.seq, e.message) for e in journal if stream in ("", e.message.stream)]
    assert [(entry.seq, entry.message) for entry in seen] == wanted
