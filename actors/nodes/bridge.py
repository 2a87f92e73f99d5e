"""The command that leads to a standing node: it listens, lets that node in, and carries bytes."""

import signal
import socket
import sys
import time

import zmq
from zmq.utils import z85

from bus.sockets import Socket, waiting
from bus.tunnel import CHECK_MS, Broken, Tunnel, curve_socket
from persistence.errors import ConfigError
from persistence.nodes.tickets import Admission, admission_file, host_and_port
from persistence.settings.validation import read_yaml

ZAP = "inproc://zeromq.zap.01"  # Where ZeroMQ asks whether a key may come in.
SOURCE, SINK = 0, 1


class Bridge:
    def __init__(self, context: zmq.Context[Socket], name: str) -> None:
        self._file = admission_file(name)
        self._admission, self._as_read = read_yaml(self._file, Admission), self._file.read_bytes()
        self._taken, self._strangers = False, False
        self._door = context.socket(zmq.REP)
        self._door.bind(ZAP)  # First: without it, CURVE lets in any key.
        self._socket = curve_socket(context, zmq.ROUTER, self._admission.secret)
        self._socket.curve_server = self._socket.router_mandatory = True
        self._socket.zap_domain = b"air"
        self._monitor = self._socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)

    def run(self, errand: str) -> None:
        self._listen()
        if not self._await_node():
            return
        peer, *_, hello = self._socket.recv_multipart(copy=False)
        while waiting(self._monitor):  # Earlier callers may have had the same descriptor.
            pass
        self._socket.send_multipart([peer.bytes, errand.encode()])
        fd = hello.get(zmq.SRCFD)
        assert isinstance(fd, int)
        Tunnel(self._socket, self._monitor, peer.bytes, fd).carry(SOURCE, SINK, self._keep_door)

    def _listen(self) -> None:
        host, port = host_and_port(address := self._admission.listen)
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            family, *_, (ip, *_) = min(found, key=lambda each: each[0] != socket.AF_INET)
            self._socket.ipv6 = six = family == socket.AF_INET6
            self._socket.bind(f"tcp://[{ip}]:{port}" if six else f"tcp://{ip}:{port}")
        except (OSError, zmq.ZMQError) as error:
            if error.errno == zmq.EADDRINUSE:
                raise Broken(
                    f"{address} is in use, perhaps by another session that has this node. "
                    "End that with `air stop`, or make a ticket for another port."
                ) from error
            cure = "Make a ticket with an address of this machine, or with --listen."
            raise Broken(f"Cannot listen on {address}: {error.strerror}. {cure}") from error

    def _await_node(self) -> bool:
        """False if it is no longer wanted."""
        poller, patience = zmq.Poller(), self._admission.patience
        for each in (self._socket, self._door, SOURCE):
            poller.register(each, zmq.POLLIN)
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            ready = dict(poller.poll(CHECK_MS))
            self._keep_door()
            if self._socket in ready or SOURCE in ready:
                return self._socket in ready
        raise Broken(
            f"It did not come to {self._admission.listen} within {patience:g} s. "
            + "An unknown key was refused. " * self._strangers
            + "Check that `air node join` runs there with its ticket, and can reach that port."
        )

    def _keep_door(self) -> None:
        if not self._file.exists() or self._file.read_bytes() != self._as_read:
            raise Broken("Its ticket has been revoked.")
        if request := waiting(self._door):
            known = request[5:] == [b"CURVE", z85.decode(self._admission.node_key)]
            status = b"200" if known and not self._taken else b"400"
            self._taken, self._strangers = self._taken or known, self._strangers or not known
            self._door.send_multipart([*request[:2], status, b"", b"", b""])


def main(name: str, *errand: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    context: zmq.Context[Socket] = zmq.Context()
    try:
        Bridge(context, name).run(" ".join(errand))
    except (Broken, ConfigError, OSError, zmq.ZMQError) as error:
        sys.exit(str(error))
    finally:
        context.destroy(linger=0)


if __name__ == "__main__":
    main(*sys.argv[1:])
