"""The smoke test that ends `make dist`: both products, as a user gets them."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from persistence.nodes.machines import PACKAGES
from tests.support import projects
from tests.support.nodes import add_nodes
from tests.support.projects import call, does, lay_out
from tests.support.rig import MODELS
from tests.support.standin.model_server import Reply

TOP = Path(__file__).parents[2]
PYTHON = re.compile(r"python|pypy|pip|air$")


def product(pattern):
    [file] = (TOP / "dist").glob(pattern)
    return file


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("tarball") / "my programs").mkdir()
    subprocess.run(["tar", "-xzf", product("*.tar.gz"), "-C", folder], check=True)
    return folder / "air"


@pytest.fixture(scope="module")
def path_without_python(tmp_path_factory, unpacked):
    folder = tmp_path_factory.mktemp("bin")
    (folder / "air").symlink_to(unpacked / "air")
    for place in [*os.get_exec_path(), os.path.dirname(sys.executable)]:  # CMake may be PyPI's.
        for program in Path(place).absolute().glob("*"):
            if not PYTHON.match(program.name) and not (folder / program.name).is_symlink():
                (folder / program.name).symlink_to(program)
    return folder


@pytest.fixture
def bundled(rig, path_without_python):
    rig.command, rig.env["PATH"] = ["air"], str(path_without_python)
    return rig


def test_the_wheel_has_every_file_and_works_in_a_fresh_environment(rig, tmp_path):
    tracked = subprocess.check_output(["git", "ls-files", "-z", *PACKAGES], cwd=TOP, text=True)
    with zipfile.ZipFile(wheel := product("*.whl")) as archive:
        assert set(tracked.split("\0")[:-1]) <= set(archive.namelist())
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "fresh"], check=True)
    subprocess.run([tmp_path / "fresh/bin/pip", "install", "-q", "--no-compile", wheel], check=True)
    rig.command = [tmp_path / "fresh/bin/air"]
    rig.env["PATH"] += os.pathsep + os.path.dirname(sys.executable)

    assert "\nverified\n" in rig.air("demo").stdout


def test_the_demo(bundled):
    ran = bundled.air("demo")

    assert "\nverified\n" in ran.stdout, ran.stderr


def test_the_tui_leads_to_the_demo(bundled):
    del bundled.env["ANTHROPIC_API_KEY"], bundled.env["OPENAI_API_KEY"]

    with bundled.terminal(size=(160, 70)) as terminal:
        terminal.wait_for("Watch the demo")
        terminal.press("Down", "Down", "Down", "Enter")
        terminal.wait_for("─ verified ─")
        terminal.wait_for(lambda screen: "esc interrupts" not in screen)
        terminal.press("C-q")
        assert terminal.wait_exit() == 0


@pytest.mark.parametrize("api", ["anthropic", "responses"])
def test_a_repair_through_each_sdk(bundled, api):
    lay_out(bundled.root, projects.BROKEN)
    bundled.script = projects.REPAIR
    assert bundled.air("test").returncode == 1

    result = bundled.run("--model", MODELS[api], "Mend add.")

    assert result["outcome"] == "verified" and result["usage"]["cost"] > 0
    assert bundled.air("test").returncode == 0


@pytest.mark.parametrize("users", [{}, {"LD_LIBRARY_PATH": "/opt/sdk/lib"}])
def test_commands_get_the_users_environment(bundled, users):
    bundled.env |= users
    bundled.script = {"main": [does(call("shell", command="env > seen")), Reply("Seen.")]}

    bundled.run("--direct", "Look.")

    seen = re.findall(r"^(LD_\w+|_PYI\w+)=(.*)", (bundled.root / "seen").read_text(), re.M)
    assert dict(seen) == users


def test_a_program_is_typed_to(bundled):
    asks = '#include <cstdio>\nint main() { std::printf("code %d\\n", std::getchar()); }\n'
    lay_out(bundled.root, projects.SOUND | {"tests/calc_test.cpp": asks})
    typing = call("debug", action="pty", test="calc_test", input="A\n")
    bundled.script = {"main": [does(typing), Reply("Typed.")]}

    assert "code 65" in json.dumps(bundled.run("--direct", "Type.")["events"])


@pytest.mark.parametrize("install", [False, True])
def test_a_node_runs_the_bundle_or_what_it_installs(bundled, install):
    lay_out(bundled.root, projects.BROKEN)
    homes = add_nodes(bundled, "big")
    bundled.script = projects.REPAIR
    if install:
        installed = bundled.air("node", "install", "big")
        assert list(homes["big"].glob("node/*/bin/air")), installed.stderr

    result = bundled.run("--on", "big", "Mend add.")

    assert (result["outcome"], result["receipt"]["node"]) == ("verified", "big")


def test_every_module_of_air_imports(unpacked):
    walk = (
        "import importlib, pkgutil, sys\n"
        "for top in map(importlib.import_module, sys.argv[1:]):\n"
        "    for module in pkgutil.walk_packages(top.__path__, top.__name__ + '.'):\n"
        "        importlib.import_module(module.name)\n"
    )
    assert subprocess.call([unpacked / "air-python", "-c", walk, *PACKAGES], cwd="/") == 0
