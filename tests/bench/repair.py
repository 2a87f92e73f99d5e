"""The tokens of one whole repair: a build fails, a fix, a test crashes, a fix, gate, review.

    python -m tests.bench.repair [--claude PROGRAM] [--codex PROGRAM] [--requests FOLDER]

A peer runs only in a network namespace with nothing but loopback:

    unshare --net --map-root-user sh -c 'ip link set lo up && python -m tests.bench.repair ...'
"""

import argparse
import contextlib
import json
import os
import shutil
import socket
import sys
import tempfile
from collections import Counter
from pathlib import Path

import psutil

from tests.bench.repair_script import DIFF, PROMPT, Air, Claude, Codex, reply
from tests.support.projects import lay_out
from tests.support.rig import MODELS, Rig
from tests.support.standin.model_server import Reply

PROJECT = Path(__file__).with_name("repair_project")
PEERS = {"claude": Claude, "codex": Codex}
PROGRAMS = ("node", "git", "rg", "cmake", "ninja", "c++", "gdb")
TARGET_SHARE = 0.5
PATIENCE_SECONDS = 300
OUTPUT_PRICE = 5  # In input tokens.


def require(condition, otherwise):
    if not condition:
        sys.exit(f"The run does not count: {otherwise}")


@contextlib.contextmanager
def fresh_rig():
    """The broken project, an empty home, and an environment with nothing of the user's."""
    with tempfile.TemporaryDirectory() as folder:
        rig, home = Rig(Path(folder)), Path(folder, "home")
        (home / "tmp").mkdir(parents=True)
        shutil.copytree(PROJECT, rig.root, dirs_exist_ok=True)
        lay_out(rig.root, {})
        folders = [os.path.dirname(found) for found in map(shutil.which, PROGRAMS) if found]
        rig.env = {
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "PATH": os.pathsep.join(dict.fromkeys([*folders, "/usr/bin", "/bin"])),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "AIR_HOME": str(rig.home),  # The rig knows its own processes by this.
        }
        with rig.server:
            try:
                yield rig
            finally:
                rig.end_leftovers()


def prove(rig, script, is_scripted=lambda request: True):
    """Every reply was asked for once, and the request after it shows what its calls did."""
    require(not rig.server.violations, rig.server.violations)
    for role, steps in script.items():
        requests = list(filter(is_scripted, rig.requests(role)))
        require(len(requests) == len(steps), f"{len(requests)} of {len(steps)} requests {role}")
        for acts, after in zip(steps, requests[1:], strict=False):
            shown = "\n".join(after.results)
            for act in acts:
                missing = [proof for proof in act.proofs if proof not in shown]
                require(not missing, f"{act.call} did not show {missing}, but:\n{shown}")


def run_air(model):
    with fresh_rig() as rig:
        script = Air().script()
        rig.script = {role: list(map(reply, steps)) for role, steps in script.items()}
        rig.script["miner"] = [Reply('{"lessons": []}')]
        rig.env |= {"ANTHROPIC_BASE_URL": rig.server.url, "ANTHROPIC_API_KEY": "dummy"}
        rig.env |= {"OPENAI_BASE_URL": f"{rig.server.url}/v1", "OPENAI_API_KEY": "dummy"}
        # Detached, the cluster outlives the job, so the miner's call is made and counted.
        started = rig.air("run", "--detach", "--model", model, PROMPT)
        require(started.returncode == 0, started.stderr)
        require(not psutil.wait_procs(rig.processes(), PATIENCE_SECONDS)[1], "air did not end")
        result = rig.result_of(rig.start("resume", "--json"))
        prove(rig, script)
        require(result["outcome"] == "verified", result)
        briefing = rig.requests("reviewer")[0].text
        require(all(line in briefing for line in DIFF), f"the reviewer got no diff:\n{briefing}")
        require(rig.requests("miner"), "the miner never read the repair")
        return rig.server.log


def run_peer(kind, program):
    with fresh_rig() as rig:
        peer = kind(rig.root)
        script = peer.script()

        def is_scripted(request):
            return peer.shell_tool in request.tools

        def answer(request):
            return reply(script[""][request.step]) if is_scripted(request) else Reply("A repair")

        rig.command, rig.script = [str(program.absolute())], {"": answer}
        rig.env |= peer.configure(Path(rig.env["HOME"]), rig.server.url)
        process = rig.start(*peer.arguments)
        output = process.communicate(timeout=PATIENCE_SECONDS)
        require(process.returncode == 0, output)
        prove(rig, script, is_scripted)
        return rig.server.log


def figures(log):
    sent, cached = sum(e.input_tokens for e in log), sum(e.cached_tokens for e in log)
    written = sum(e.output_tokens for e in log)
    return {
        "requests": len(log),
        "input tokens": sent,
        "of which cache reads": cached,
        "output tokens": written,
        "all tokens": sent + written,
        "cache reads at a tenth": sent + written - 0.9 * cached,
        "as billed": sum(e.billed_input_tokens for e in log) + OUTPUT_PRICE * written,
    }


def show(logs):
    """A peer's cells also give air's share of them."""
    columns = {name: figures(log) for name, log in logs.items()}
    own = next(iter(columns.values()))
    print("\n| |", " | ".join(columns), "|\n|" + " --- |" * (len(columns) + 1))
    for row in own:
        cells = [
            f"{column[row]:,.0f}" + (f" ({own[row] / column[row]:.2f})" if name in PEERS else "")
            for name, column in columns.items()
        ]
        print(f"| {row} |", " | ".join(cells), "|")
    roles = Counter()
    for exchange in next(iter(logs.values())):
        roles[exchange.request.role] += exchange.input_tokens + exchange.output_tokens
    print("air by role:", ", ".join(f"{role} {tokens:,}" for role, tokens in roles.items()))


def race(name, program, folder):
    """air, on the API that this peer uses, and then the peer. Returns whether the target is met."""
    kind = PEERS[name]
    logs = {f"air-{kind.api}": run_air(MODELS[kind.api])}
    if program:
        logs[name] = run_peer(kind, program)
    show(logs)
    for title, log in logs.items() if folder else ():
        folder.mkdir(parents=True, exist_ok=True)
        bodies = [exchange.request.body for exchange in log]
        (folder / f"{title}.json").write_text(json.dumps(bodies, indent=1))
    own, *peer = (figures(log)["all tokens"] for log in logs.values())
    return all(own <= TARGET_SHARE * tokens for tokens in peer)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in PEERS:
        parser.add_argument(f"--{name}", type=Path, metavar="PROGRAM")
    parser.add_argument("--requests", type=Path, metavar="FOLDER", help="save every request there")
    options = parser.parse_args()
    programs = {name: path for name in PEERS if (path := getattr(options, name))}
    for path in programs.values():
        if not (path.is_file() and os.access(path, os.X_OK)):
            parser.error(f"{path} is not a program")
    if programs and [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("a peer could reach the network from here; --help shows how to shut it off")
    met = [race(name, programs.get(name), options.requests) for name in PEERS]
    if not all(met):
        sys.exit("The target is missed.")


if __name__ == "__main__":
    main()
