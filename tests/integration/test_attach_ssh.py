"""`air attach` and `air tap` through a real sshd on loopback."""

import os
import socket
import subprocess

import pytest

from tests.support.hosts import SSH, SSHD, daemon, program
from tests.support.programs import needs
from tests.support.rig import Gatepost
from tests.support.standin.model_server import Reply


@pytest.fixture
def host(rig):
    """Its home folder holds the rig's project."""
    folder, sshd = rig.root.parent, program("sshd")
    for key in ("host", "user"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True
        )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    settings = SSHD.format(far=address, folder=folder, home=rig.home, path=rig.env["PATH"])
    (folder / "sshd").write_text(settings)
    (folder / "ssh").write_text(SSH.format(folder=folder) + "StrictHostKeyChecking accept-new\n")
    (ssh := folder / "bin/ssh").parent.mkdir()
    ssh.write_text(f'#!/bin/sh\nexec {program("ssh")} -F {folder}/ssh "$@"\n')
    ssh.chmod(0o755)
    rig.env["PATH"] = f"{ssh.parent}:{rig.env['PATH']}"
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    with daemon([sshd, "-De", "-f", folder / "sshd"], "Server listening"):
        yield f"ssh://{address}"


@needs("tmux")
def test_a_detached_job_is_watched_from_another_machine(rig, host):
    held = Gatepost(Reply("It is a calculator."))
    rig.script = {"main": [held]}
    rig.air("run", "--detach", "What is this?")
    held.wait()

    with rig.terminal("attach", "--observe", f"{host}/~/my project") as terminal:
        terminal.wait_for("observing")
        held.opened.set()
        terminal.wait_for("It is a calculator.")
        terminal.press("C-q")
        assert terminal.wait_exit() == 0
    rig.air("stop")
    tapped = rig.air("tap", "--from-start", f"{host}{rig.root}", "--json")
    astray = rig.air("tap", f"{host}/no such folder")

    assert "job_finished" in tapped.stdout
    assert astray.returncode == 2 and "has no folder /no such folder" in astray.stderr
    assert "Write ssh://" in rig.air("tap", "ssh://-v/app").stderr
