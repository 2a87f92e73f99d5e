"""Runs a job, kills one of its processes from outside, and compares it with an undisturbed one."""

import contextlib
import functools
import json
import math
import os
import signal
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from unittest import mock

import apsw
import psutil

from persistence.layout import Project
from tests.support import chaos_checks as checks
from tests.support.chaos_jobs import MARKS, SHAPES, Model
from tests.support.rig import MODELS, Rig
from ui.undoing import idle_history

# The cheap ones are the common ones.
SHAPE_WEIGHTS = {"repair": 58, "compaction": 18, "plan": 14, "node": 10}
API_WEIGHTS = {"responses": 46, "chat": 46, "anthropic": 8}
MOMENT_WEIGHTS = {"at an event": 60, "with the store stopped": 30, "in a command": 10}
POLL_SECONDS = 0.002  # SQLite tells no other process of a commit.
STOPPED_SECONDS = 0.08  # For effects to get ahead of their records.
JOB_SECONDS = 60
AIMS = 10  # A process can end by itself before the kill, and then the job is run again.
ALWAYS = ("supervisor", "template", "broker", "store", "gateway", "main", "scheduler")


@dataclass(frozen=True)
class Kill:
    shape: str
    api: str
    victim: str  # An actor's name.
    moment: str
    delay: int = 0  # In events, after the victim's start or else the user's message.


@dataclass
class Verdict:
    seed: int
    kill: Kill
    landed: bool = False
    api_faults: int = 0
    faults: list[str] = field(default_factory=list)


def run_seed(seed, **fixed):
    """`fixed` are fields of the `Kill` that are not left to the seed."""
    random = Random(seed)
    for _ in range(AIMS):
        verdict = disturb(seed, _draw(random, **fixed), random)
        if verdict.landed or verdict.faults:
            return verdict
    verdict.faults.append("no kill landed")
    return verdict


@functools.cache
def undisturbed(shape):
    with _job(shape, "responses") as (rig, process, _):
        ending = checks.ending_of(rig, rig.result_of(process))
    assert ending.result["outcome"] == "verified", ending.result
    return ending


def disturb(seed, kill, random):
    expected, verdict = undisturbed(kill.shape), Verdict(seed, kill)
    with _job(kill.shape, kill.api, Random(random.random())) as (rig, process, start):
        struck = _strike(rig, process, kill)
        result = rig.result_of(process, JOB_SECONDS)
        if resumed := struck and kill.victim == "supervisor" and result["outcome"] != "verified":
            verdict.faults += [f"left by the supervisor: {name}" for name in rig.end_leftovers()]
            result = rig.result_of(rig.start("resume", "--json"), JOB_SECONDS)
        verdict.faults += [f"left behind: {name}" for name in rig.end_leftovers()]
        ending, log = checks.ending_of(rig, result), rig.server.log
        deaths = [event for event in ending.of("agent_exited") if event["error"]]
        rejoined = len(ending.of("node_joined")) > 1
        end = min((event["seq"] for event in ending.of("job_finished")), default=math.inf)
        in_time = any(death["seq"] < end for death in deaths)
        verdict.landed = struck and (resumed or rejoined or in_time)
        verdict.api_faults = sum(hasattr(exchange.answer, "kind") for exchange in log)
        verdict.faults += [
            *checks.differences(ending, expected),
            *checks.journal_faults(ending),
            *checks.purchase_faults(ending, log, kill.victim in ("gateway", "supervisor")),
            *rig.server.violations,
            *(f"crashed: {death}" for death in deaths if death["error"] != "it was killed"),
        ]
        with mock.patch.dict(os.environ, rig.env):  # `air undo` would add a tenth to the cost.
            idle_history(Project(rig.root)).undo()
        if checks.files_in(rig.root) != start:
            verdict.faults.append(f"undo leaves {checks.files_in(rig.root)}")
    return verdict


def _draw(random, **fixed):
    def pick(name, weights):
        return fixed.get(name) or random.choices(list(weights), list(weights.values()))[0]

    shape, moment = pick("shape", SHAPE_WEIGHTS), pick("moment", MOMENT_WEIGHTS)
    ending = undisturbed(shape)
    lives = _lives(ending)
    if moment == "in a command":
        at = next(event["seq"] for event in ending.of("tool_started") if event["name"] == "shell")
        lives = {name: life for name, life in lives.items() if at in life}
    victim = pick("victim", dict.fromkeys(sorted(lives), 1))
    return Kill(
        shape, pick("api", API_WEIGHTS), victim, moment, random.randrange(len(lives[victim]))
    )


def _lives(ending):
    """The journal positions at which each process can be killed."""
    first, last = ending.of("user_spoke")[0]["seq"], ending.of("job_finished")[0]["seq"] - 1
    ends = {event["attempt"]: event["seq"] for event in ending.of("attempt_finished")}
    lives = dict.fromkeys(ALWAYS, range(first, last))
    for started in ending.of("agent_started"):
        name, start = started["name"], max(first, started["seq"])
        if life := range(start, ends.get(name, last)):
            lives.setdefault(name, life)
    return lives


@contextlib.contextmanager
def _job(shape, api, random=None):
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        options, steps = SHAPES[shape](rig)
        rig.server.policy = Model(steps, random)
        _set_up_models(rig)
        start = checks.files_in(rig.root)
        with rig.server, contextlib.ExitStack() as stack:
            stack.callback(rig.end_leftovers)
            yield rig, rig.start("run", "--json", "-m", MODELS[api], *options, "Mend it."), start


def _set_up_models(rig):
    chat = {"api": "chat", "base_url": f"{rig.server.url}/v1", "key_env": "OPENAI_API_KEY"}
    window = {"context": rig.server.context_limit}
    providers = {"anthropic": window, "openai": window, "compatible": chat | window}
    (rig.home / "models.yaml").write_text(json.dumps({"providers": providers}))


def _strike(rig, process, kill):
    """False if the victim, or the job, ended first."""
    with contextlib.closing(_Journal(rig, process)) as journal, contextlib.suppress(_TooLate):
        start = journal.wait("SELECT min(seq) FROM events WHERE type = 'user_spoke'")
        victim = journal.process(kill.victim)
        if kill.moment == "in a command":
            journal.wait("SELECT count(*) FROM tool_runs WHERE name = 'shell'")
            places = [rig.root, *rig.homes]
            journal.until(lambda: any(f.stat().st_size for p in places for f in _marks(p)))
        else:
            if kill.victim not in ALWAYS:
                start = max(start, journal.started(kill.victim))
            journal.wait("SELECT max(seq) >= ? FROM events", start + kill.delay)
        with contextlib.ExitStack() as stack, contextlib.suppress(psutil.NoSuchProcess):
            if kill.moment == "with the store stopped":
                store = journal.process("store")
                store.suspend()
                stack.callback(_wake, store)
                time.sleep(STOPPED_SECONDS)
            victim.send_signal(signal.SIGKILL)
            return True
    return False


def _wake(store):
    with contextlib.suppress(psutil.NoSuchProcess):
        store.resume()


def _marks(place):
    return [*place.glob(MARKS), *place.glob(f"workspaces/*/*/*/{MARKS}")]


class _TooLate(Exception):
    pass


class _Journal:
    """Watches a running job's database."""

    def __init__(self, rig, process):
        self._rig, self._process, self._db = rig, process, None
        self._deadline = time.monotonic() + JOB_SECONDS

    def close(self):
        if self._db:
            self._db.close()

    def until(self, look):
        while not (found := look()):
            if self._process.poll() is not None or time.monotonic() > self._deadline:
                raise _TooLate
            time.sleep(POLL_SECONDS)
        return found

    def wait(self, sql, *values):
        return self.until(lambda: self._ask(sql, values))

    def started(self, name):
        sql = "SELECT min(seq) FROM events WHERE type = 'agent_started' AND body ->> 'name' = ?"
        return self.wait(sql, name)

    def process(self, name):
        """Only ever one of this rig's."""
        try:
            if name == "supervisor":
                return self.process("template").parent()
            found = psutil.Process(self.wait("SELECT pid FROM agents WHERE name = ?", name))
            if found.environ().get("AIR_HOME") in map(str, self._rig.homes):
                return found
        except psutil.Error as error:
            raise _TooLate from error
        raise _TooLate

    def _ask(self, sql, values):
        if self._db is None:
            logs = list(self._rig.root.glob(".air/local/sessions/*/session.db-wal"))
            if not logs:
                return None
            self._db = apsw.Connection(str(logs[0].with_suffix(".db")), apsw.SQLITE_OPEN_READONLY)
        try:
            return self._db.execute(sql, values).get
        except (apsw.SQLError, apsw.BusyError):  # The store is still making its tables.
            return None
