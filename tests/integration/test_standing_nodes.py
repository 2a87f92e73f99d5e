"""Tickets, `air node install` and /nodes, through the installed `air` and on loopback."""

import json
import os
import socket
import stat
import subprocess
import threading

import pytest
import zmq

from actors.nodes.install import runs_ours, wheel_tags
from bus.tunnel import Broken, Tunnel
from persistence.nodes.tickets import Ticket
from tests.support import projects
from tests.support.nodes import add_nodes
from tests.support.programs import needs
from tests.support.projects import DELEGATES, call, does, finish, lay_out
from tests.support.rig import AIR, Gatepost, events_until
from tests.support.standin.model_server import Reply


def ticket_for(rig, name, patience=20):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    made = rig.air("node", "ticket", name, "--address", address, "--patience", str(patience))
    assert made.returncode == 0, made.stderr
    return Ticket.parse((rig.home / f"tickets/{name}.ticket").read_bytes())


@pytest.fixture
def join(rig):
    started, home = [], rig.home.with_name("standing")
    rig.homes.append(home)

    def start(ticket):
        env = {"PATH": os.environ["PATH"], "HOME": str(home.parent), "AIR_HOME": str(home)}
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(node := subprocess.Popen([AIR, "node", "join"], env=env, text=True, **pipes))
        print(ticket.as_text(), file=node.stdin, flush=True)
        assert "waits for" in node.stderr.readline()
        return node

    yield start
    for node in started:
        node.terminate()
        node.communicate()


def check(rig):
    listed = rig.air("node", "list", "--check", "--json")
    return {row["name"]: row for row in json.loads(listed.stdout)}


def test_a_standing_node_comes_for_each_connection_until_it_is_revoked(rig, join):
    lay_out(rig.root, projects.BROKEN)
    ticket = ticket_for(rig, "far")
    node = join(ticket)
    assert {stat.S_IMODE(file.stat().st_mode) for file in rig.home.glob("tickets/*")} == {0o600}
    assert ticket.secret not in (rig.home / "tickets/far.json").read_text()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(ticket.address.partition(":")[2])))
    assert check(rig)["far"]["cores"] > 0

    held = Gatepost(Reply("Late."))
    rig.script = {"main": DELEGATES, "executor": [does(call("shell", command="pwd")), held]}
    run = rig.start("run", "--json", "--on", "far", "Mend add.")
    held.wait()
    assert str(rig.homes[-1]) in rig.requests("executor")[1].results[0]
    assert "is in use" in check(rig)["far"]["problem"]
    assert rig.air("node", "revoke", "far").returncode == 0
    assert "far" in events_until(run, "node_lost")["reason"]
    run.terminate()
    held.opened.set()
    run.communicate()
    assert node.poll() is None and not list(rig.home.glob("tickets/*"))


def test_only_the_nodes_own_key_gets_in_and_only_to_its_own_home(rig, join):
    one, two = ticket_for(rig, "one", patience=2), ticket_for(rig, "two", patience=2)
    impostor = join(one.model_copy(update={"secret": two.secret}))
    misled = join(two.model_copy(update={"home_key": one.home_key}))

    found = check(rig)

    assert "unknown key was refused" in found["one"]["problem"]
    assert "did not come" in found["two"]["problem"]
    assert "refuses this ticket" in impostor.stderr.readline()
    assert "does not hold home's key" in misled.stderr.readline()
    shared = rig.air("node", "ticket", "three", "--address", one.address)
    assert shared.returncode == 2 and "`one` has port" in shared.stderr
    assert "command line" in rig.air("node", "join", "air-ticket-abc").stderr
    assert "not a whole ticket" in rig.air("node", "join", input=one.as_text()[:-9]).stderr


def test_a_tunnel_carries_more_than_its_buffers_hold_and_ends_at_a_gap():
    context = zmq.Context()
    near, far, monitor = (context.socket(zmq.PAIR) for _ in range(3))
    near.bind("inproc://tunnel")
    far.connect("inproc://tunnel")
    (source, unused), (out, sink), data = os.pipe(), os.pipe(), os.urandom(2**20)
    far.send_multipart([b"0", data])
    far.send_multipart([b"2", b"too early"])
    got = []
    with open(out, "rb") as pipe:
        (reader := threading.Thread(target=lambda: got.append(pipe.read()))).start()
        with pytest.raises(Broken, match="out of order"):
            Tunnel(near, monitor).carry(source, sink)
        for fd in (source, unused, sink):
            os.close(fd)
        reader.join()
    context.destroy(linger=0)
    assert got == [data]


def test_install_puts_a_working_air_there_once(rig):
    lay_out(rig.root, projects.BROKEN)
    home = add_nodes(rig, "big")["big"]

    first, again = rig.air("node", "install", "big"), rig.air("node", "install", "big")

    assert first.stdout.startswith("Installed"), first.stderr
    assert again.stdout.startswith("Already there")
    (folder,) = (home / "node").iterdir()
    libraries = {path.name for path in folder.glob("lib/*/site-packages/*")}
    assert "zmq" in libraries and not libraries & {"anthropic", "openai", "textual"}
    look = call("shell", command="echo fine")
    rig.script = {"main": DELEGATES, "executor": [does(look), does(finish("blocked"))]}
    rig.run("--on", "big", "Look.")
    assert "fine" in rig.requests("executor")[1].results[0]
    assert list(folder.glob("lib/*/site-packages/actors/step/__pycache__"))


def test_install_says_what_is_missing(rig):
    bare = {"launch": ["sh", "-c", 'PATH=/nowhere; shift; exec /bin/sh "$@"', "sh"]}
    (rig.home / "config.yaml").write_text(json.dumps({"nodes": {"bare": bare}}))
    refused = rig.air("node", "install", "bare")
    assert refused.returncode == 1 and "Python 3.11 or later is missing" in refused.stderr


def test_another_platform_gets_wheels_of_its_own():
    ours = {"python": "3.12", "abi": "a", "system": "linux", "machine": "arm", "release": "2.36"}
    assert runs_ours(ours | {"release": "2.40"}, ours)
    assert not runs_ours(ours | {"python": "3.13"}, ours)
    assert not runs_ours(old := ours | {"release": "2.18"}, ours)
    assert wheel_tags(old) == ["manylinux_2_18_arm", "manylinux_2_17_arm", "manylinux2014_arm"]


@needs("tmux")
def test_the_tui_shows_and_chooses_where_work_runs(rig):
    lay_out(rig.root, projects.BROKEN)
    add_nodes(rig, "big")
    held = Gatepost(does(finish("blocked")))
    rig.script = {"main": DELEGATES, "executor": [held]}
    with rig.terminal("--on", "big", "Mend add.", size=(130, 40)) as terminal:
        held.wait()
        terminal.wait_for("executor@big")
        for line, shown in (("/nodes ", "* big"), ("/nodes local", "run on this machine")):
            terminal.type(line)
            terminal.press("Enter")
            terminal.wait_for(shown)
        held.opened.set()
        terminal.wait_for(lambda screen: "esc interrupts" not in screen)
        terminal.press("C-q")
        assert terminal.wait_exit() == 0
