"""`air node join`: calls home for ever, and runs one `air node` for each connection."""

import subprocess
import time
from collections.abc import Callable

import zmq
from zmq.utils.monitor import recv_monitor_message

from actors.runtime.boot import AIR
from bus.sockets import Socket
from bus.tunnel import SILENCE_MS, Broken, Tunnel, curve_socket
from persistence.nodes.tickets import Ticket

ERRANDS = (b"node", b"node facts")  # All that home may start here.
RECONNECT_MS = 500
PAUSE_SECONDS = 0.5
END_SECONDS = 10
REFUSALS: dict[int, str] = {
    zmq.EVENT_HANDSHAKE_FAILED_AUTH: "Home refuses this ticket, or another node is using it.",
    zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL: "What answers there does not hold home's key.",
    zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL: "What answers there does not hold home's key.",
    zmq.EVENT_DISCONNECTED: "What answers there does not hold home's key.",
}


def stand_by(ticket: Ticket, say: Callable[[str], None]) -> None:
    say(f"Node {ticket.name} waits for {ticket.address}.")
    last_fault = ""
    while True:
        context: zmq.Context[Socket] = zmq.Context()
        try:
            tunnel, errand = _call(context, ticket)
            say("Connected.")
            last_fault = ""
            _serve(tunnel, errand)
            say("The connection has ended.")
        except Broken as fault:
            if str(fault) != last_fault:
                say(f"{fault} If the ticket was revoked, get a new one. Still trying.")
            last_fault = str(fault)
        finally:
            context.destroy()
        time.sleep(PAUSE_SECONDS)


def _call(context: zmq.Context[Socket], ticket: Ticket) -> tuple[Tunnel, list[str]]:
    socket = curve_socket(context, zmq.DEALER, ticket.secret)
    socket.curve_serverkey = ticket.home_key.encode()
    socket.ipv6 = ticket.address.startswith("[")
    socket.reconnect_ivl, socket.connect_timeout = RECONNECT_MS, SILENCE_MS
    monitor = socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED | sum(REFUSALS))
    socket.connect(f"tcp://{ticket.address}")
    if refusal := REFUSALS.get(recv_monitor_message(monitor)["event"]):
        raise Broken(refusal)
    if socket.poll(SILENCE_MS, zmq.POLLOUT):
        socket.send(b"hello")
    if not socket.poll(SILENCE_MS):
        raise Broken("Home did not answer.")
    if (errand := socket.recv()) not in ERRANDS:
        raise Broken("Home asks for something that this version of air does not do.")
    return Tunnel(socket, monitor), errand.decode().split()


def _serve(tunnel: Tunnel, errand: list[str]) -> None:
    child = subprocess.Popen([*AIR, *errand], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert child.stdin and child.stdout
    try:
        tunnel.carry(child.stdout.fileno(), child.stdin.fileno())
    finally:
        child.stdin.close()  # It then ends its workers and itself.
        child.stdout.close()
        try:
            child.wait(END_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
