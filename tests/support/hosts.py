"""Two network namespaces and one cable: a laptop's end, and a build machine with real daemons.

The machine has no route but the cable, and cannot see the project or the home of the rig.
"""

import json
import os
import select
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.rig import WAIT_SECONDS

NEAR, FAR = "192.0.2.1", "192.0.2.2"  # Reserved for examples, and only ever in our namespaces.
SEARCH_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"

SSHD = """\
ListenAddress {far}
HostKey {folder}/host
AuthorizedKeysFile {folder}/user.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
SetEnv HOME={folder} AIR_HOME={home} "PATH={path}"
"""
SSH = """\
IdentityFile {folder}/user
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {folder}/known_hosts
"""
SLURM = """\
ClusterName=test
SlurmctldHost={host}({far})
SlurmUser=root
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
NodeName=far NodeHostname={host} NodeAddr={far} CPUs=2 RealMemory=2048
PartitionName=all Nodes=far Default=YES State=UP
"""


def program(name):
    return shutil.which(name, path=SEARCH_PATH) or pytest.skip(f"needs {name}")


def ip(*arguments):
    subprocess.run([program("ip"), *arguments], check=True)


@contextmanager
def daemon(command, ready, env=None):
    """Runs in the foreground. It is ready when it has logged `ready`."""
    with tempfile.TemporaryFile() as rest:
        process = subprocess.Popen(
            command,
            env={"PATH": SEARCH_PATH, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        drain, said = None, b""
        try:
            while ready.encode() not in said:
                assert select.select([process.stdout], [], [], WAIT_SECONDS)[0], said.decode()
                more = os.read(process.stdout.fileno(), 2**16)
                assert more, said.decode()
                said += more
            drain = subprocess.Popen(["cat"], stdin=process.stdout, stdout=rest)
            yield process
        finally:
            for child in filter(None, (process, drain)):
                with child:
                    child.terminate()


class Hosts(ExitStack):
    def __init__(self, rig):
        super().__init__()
        self._rig = rig
        self.folder = rig.home.with_name("far")
        self.home = self.folder / "air-home"
        self.near, self.far = (f"air-{os.urandom(4).hex()}-{end}" for end in ("near", "far"))

    def wire(self):
        for name in (self.near, self.far):
            made = subprocess.run([program("ip"), "netns", "add", name], capture_output=True)
            if made.returncode:
                pytest.skip(f"needs network namespaces: {made.stderr.decode().strip()}")
            self.callback(ip, "netns", "delete", name)
        self.callback(self._end_logins)
        peer = ("peer", "name", "cable", "netns", self.far)
        ip("-n", self.near, "link", "add", "cable", "type", "veth", *peer)
        for name, address in ((self.near, NEAR), (self.far, FAR)):
            ip("-n", name, "address", "add", f"{address}/24", "dev", "cable")
            for device in ("lo", "cable"):
                ip("-n", name, "link", "set", device, "up")
        self.home.mkdir(parents=True)
        self._rig.homes.append(self.home)

    def _end_logins(self):
        """Behind a cut cable, sshd's child for a connection would wait for hours."""
        for pid in subprocess.check_output([program("ip"), "netns", "pids", self.far]).split():
            with suppress(ProcessLookupError, FileNotFoundError):
                if Path(f"/proc/{int(pid)}/comm").read_text().startswith("sshd"):
                    os.kill(int(pid), signal.SIGTERM)

    def cut(self):
        """Packets vanish, and neither end is told."""
        ip("-n", self.far, "link", "set", "cable", "down")

    def mend(self):
        ip("-n", self.far, "link", "set", "cable", "up")

    def here(self, *command):
        return [program("ip"), "netns", "exec", self.near, *command]

    def there(self, *command):
        """`ip netns exec` gives it mounts of its own, so nothing else sees these."""
        hidden = (shlex.quote(str(folder)) for folder in (self._rig.root, self._rig.home))
        script = "".join(f"mount -t tmpfs none {folder} && " for folder in hidden) + 'exec "$@"'
        return [program("ip"), "netns", "exec", self.far, "sh", "-c", script, "sh", *command]

    def start_sshd(self):
        """Returns the node's settings. The rig's `ssh` is the real one, at the near end."""
        for key in ("host", "user"):
            keygen = [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", ""]
            subprocess.run([*keygen, "-f", self.folder / key], check=True)
        self._write("known_hosts", f"{FAR} {(self.folder / 'host.pub').read_text()}")
        os.makedirs("/run/sshd", 0o755, exist_ok=True)  # Its empty chroot; the path is built in.
        sshd = self.there(program("sshd"), "-De", "-f", self._write("sshd_config", SSHD))
        self.enter_context(daemon(sshd, "Server listening"))
        ssh = shlex.join(self.here(program("ssh"), "-F", self._write("ssh_config", SSH)))
        wrapper = self.folder / "bin/ssh"
        wrapper.parent.mkdir()
        wrapper.write_text(f'#!/bin/sh\nexec {ssh} "$@"\n')
        wrapper.chmod(0o755)
        self._rig.env["PATH"] = f"{wrapper.parent}:{self._rig.env['PATH']}"
        return {"ssh": FAR}

    def start_slurm(self):
        """Returns the start of a command line for one of its clients."""
        key = self.folder / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        files = [f"--{kind}-file={self.folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        munged = [program("munged"), "-Ff", f"--socket={self.folder}/munge", *files]
        self.enter_context(daemon(munged, "work thread"))
        for name in ("state", "spool"):
            (self.folder / name).mkdir()
        self._write("cgroup.conf", "CgroupPlugin=cgroup/v1\n")  # It uses none, but would look.
        env = {"SLURM_CONF": self._write("slurm.conf", SLURM)}
        controller = self.there(program("slurmctld"), "-D")
        self.enter_context(daemon(controller, "Running as primary", env))
        worker = self.there(program("slurmd"), "-D", "-N", "far")
        self.enter_context(daemon(worker, "slurmd started", env))
        return self.here("env", f"SLURM_CONF={env['SLURM_CONF']}")

    def add_node(self, name, **settings):
        (self._rig.home / "config.yaml").write_text(json.dumps({"nodes": {name: settings}}))

    def _write(self, name, template):
        host = socket.gethostname().partition(".")[0]
        known = {"far": FAR, "folder": self.folder, "home": self.home, "host": host}
        (self.folder / name).write_text(template.format(**known, path=os.environ["PATH"]))
        return str(self.folder / name)


@contextmanager
def two_hosts(rig):
    with Hosts(rig) as hosts:
        hosts.wire()
        yield hosts
