"""Diagnostics from the real compilers, and output that no parser knows."""

import shutil
from pathlib import Path

import pytest

from tests.support import projects
from tests.support.programs import needs
from tests.support.projects import call, does
from tests.support.standin.model_server import Reply
from toolchain.profile import Site
from toolchain.profiles import profile_for
from tools.runner import ProcessRunner

CASES = Path(__file__).parents[1] / "support/cases/broken"


@needs("g++", "clang++")
@pytest.mark.parametrize("name", ["blog-engine", "motor-driver", "packet-filter", "playlist"])
def test_a_signature_survives_a_change_of_compiler(name, tmp_path, monkeypatch):
    root, signatures = shutil.copytree(CASES / name, tmp_path / name), []
    for compiler in ("g++", "clang++"):
        monkeypatch.setenv("CXX", compiler)
        with ProcessRunner() as runner:
            site = Site(root, root / ".air/build", runner, 2, lambda *_: None, lambda *_: None)
            signatures.append(profile_for(site).build().diagnostics[0].signature)

    assert signatures[0] == signatures[1]


def test_the_fast_model_reads_what_no_parser_knows(rig):
    step = 'add_custom_target(idl ALL sh -c "echo IDL: row 2 of api.idl is bad; exit 1" VERBATIM)\n'
    project = "cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\n"
    projects.lay_out(rig.root, {"CMakeLists.txt": project + step, "api.idl": "a\nb\n"})
    (rig.home / "models.yaml").write_text("fast: anthropic/claude-haiku-5-5\n")
    rig.script = {
        "main": [does(call("build")), Reply("Seen.")],
        "utility": [Reply("api.idl:2: the row is bad\ninvented.idl:1: so is this")],
    }

    run = rig.air("run", "--direct", "Build it.")

    [reading], [shown] = rig.requests("utility"), rig.requests("main")[1].results
    assert reading.model == "claude-haiku-5-5" and "row 2 of api.idl" in reading.text
    assert "api.idl:2: the row is bad" in shown and "invented" not in shown + run.stderr


def test_the_fast_model_can_be_given_every_log(rig):
    projects.lay_out(rig.root, projects.SOUND | {"src/calc.cpp": "int add(int, int) { oops }\n"})
    (rig.home / "config.yaml").write_bytes(b"\xef\xbb\xbfdiagnostics: model\r\n")
    rig.script = {
        "main": [does(call("build")), Reply("Seen.")],
        "utility": [Reply("src/calc.cpp:1: nothing is called oops")],
    }

    rig.run("--direct", "Build it.")

    assert "src/calc.cpp:1: nothing is called oops" in rig.requests("main")[1].results[0]
