"""Runs the installed `air` against the model stand-in, in a project and a home of its own."""

import contextlib
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import apsw
import psutil

from tests.support.standin.model_server import ModelServer, Reply
from tests.support.terminal import Terminal
from tools.sandbox.runners import sandbox_problem

AIR = str(Path(sys.executable).with_name("air"))
WAIT_SECONDS = 90
MODELS = {
    "anthropic": "anthropic/claude-opus-5-6",
    "responses": "openai/gpt-6.2-sol",
    "chat": "compatible/deepseek-chat",
}
QUICK = ("--model", MODELS["responses"])  # Its SDK takes the least time to import.


class Gatepost:
    """A scripted reply that is held back until the test lets it pass."""

    def __init__(self, reply):
        self.reply, self.reached, self.opened = reply, threading.Event(), threading.Event()

    def __call__(self, request):
        self.reached.set()
        assert self.opened.wait(WAIT_SECONDS)
        return self.reply

    def wait(self):
        assert self.reached.wait(WAIT_SECONDS), "the model was never asked for this reply"


class Rig:
    def __init__(self, folder):
        self.root, self.home = folder / "my project", folder / "air-home"
        self.root.mkdir()
        self.home.mkdir()
        if sandbox_problem():  # Or every command would ask.
            (self.home / "permissions.yaml").write_text("mode: trusted\n")
        # Role -> replies by step, or a policy. A reply may be a function of the request.
        self.script = {}
        self.server = ModelServer(self._answer)
        inherited = ("PATH", "HOME", "LANG", "CXX", "CC", "CCACHE_DIR")
        self.env = {name: os.environ[name] for name in inherited if name in os.environ} | {
            "AIR_HOME": str(self.home),
            "ANTHROPIC_API_KEY": "test-key-anthropic",
            "ANTHROPIC_BASE_URL": self.server.url,
            "OPENAI_API_KEY": "test-key-openai",
            "OPENAI_BASE_URL": f"{self.server.url}/v1",
        }
        self.command = [AIR]
        self.homes = [self.home]  # With those of its nodes.
        self._started = []

    def _answer(self, request):
        replies = self.script.get(request.role, [])
        if callable(replies):
            return replies(request)
        reply = replies[request.step] if request.step < len(replies) else Reply("Off script.")
        return reply(request) if callable(reply) else reply

    def add_chat_provider(self):
        provider = {"api": "chat", "base_url": f"{self.server.url}/v1", "key_env": "OPENAI_API_KEY"}
        (self.home / "models.yaml").write_text(json.dumps({"providers": {"compatible": provider}}))

    def start(self, *arguments, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [*self.command, *arguments], cwd=self.root, env=self.env, text=True, **pipes | options
        )
        self._started.append(process)
        return process

    def air(self, *arguments, input=None):
        process = self.start(*arguments, stdin=subprocess.PIPE)
        out, err = process.communicate(input, timeout=WAIT_SECONDS)
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def terminal(self, *arguments, size=(80, 24)):
        return Terminal([*self.command, *arguments], self.root, self.env, size)

    def run(self, *arguments):
        """The result line of `air run --json`, with `exit` and the lines before it as `events`."""
        return self.result_of(self.start("run", "--json", *arguments))

    def result_of(self, process, seconds=WAIT_SECONDS):
        out, err = process.communicate(timeout=seconds)
        assert out, err
        *events, result = map(json.loads, out.splitlines())
        return result | {"exit": process.returncode, "events": events}

    def listing(self, command):
        return json.loads(self.air(command, "--json").stdout)

    def pid_of(self, role):
        return next(row["pid"] for row in self.listing("ps") if row["role"] == role)

    def requests(self, role):
        return [exchange.request for exchange in self.server.log if exchange.request.role == role]

    def query(self, sql):
        database = max(self.root.glob(".air/local/sessions/*/session.db"), key=os.path.getmtime)
        with contextlib.closing(apsw.Connection(str(database), apsw.SQLITE_OPEN_READONLY)) as db:
            return db.execute(sql).fetchall()

    def processes(self, wanted=lambda _: True):
        """Every process that this rig has led to, whoever its parent is by now."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("AIR_HOME") in map(str, self.homes) and wanted(process):
                    found.append(process)
        return found

    def end_leftovers(self):
        """Return the command lines of those that were still there."""
        names = []
        for process in psutil.wait_procs(self.processes(), timeout=2)[1]:
            with contextlib.suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE:
                    names.append(" ".join(process.cmdline()))
                    process.kill()
        for process in self._started:
            process.__exit__(None, None, None)
        return names


def events_until(process, kind, **fields):
    """Read a `--json` process's lines up to the first event like this, and return that."""
    line = b""
    while byte := os.read(process.stdout.fileno(), 1):  # Unbuffered: `communicate` reads the rest.
        line += byte
        if byte == b"\n":
            event, line = json.loads(line), b""
            if event["type"] == kind and fields.items() <= event.items():
                return event
    raise AssertionError(f"it ended without {kind}: {process.stderr.read()}")
