"""Distributed compilers as the compiler launcher, from inside the sandbox."""

import socket

import pytest

from tests.support.hosts import daemon, program
from tests.support.programs import needs
from tests.support.projects import lay_out
from tools.sandbox.runners import sandbox_problem

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason="needs the sandbox")
CMAKE = "cmake_minimum_required(VERSION 3.17)\nproject(one C)\nadd_library(one one.c)\n"


@pytest.fixture
def port(rig, tmp_path):
    """A free one, and a project whose user has a home of their own."""
    lay_out(rig.root, {"CMakeLists.txt": CMAKE, "one.c": "int one;\n"})
    (tmp_path / "user").mkdir()
    rig.env |= {"HOME": str(tmp_path / "user"), "CCACHE_DIR": str(tmp_path / "ccache")}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


@needs("distcc", "ccache")
@pytest.mark.parametrize("variable", ["CMAKE_C_COMPILER_LAUNCHER", "CCACHE_PREFIX"])
def test_distcc_needs_the_network_and_air_says_so(rig, tmp_path, port, variable):
    rig.env |= {variable: "distcc", "DISTCC_HOSTS": f"127.0.0.1:{port}"}
    where = ["--listen=127.0.0.1", "--allow=127.0.0.1", f"--port={port}", "--jobs=1"]
    server = [program("distccd"), "--daemon", "--no-detach", "--log-stderr", "--verbose", *where]
    with daemon(server, "listening on"):
        offline = rig.air("build")
        (rig.home / "permissions.yaml").write_text("build_grants: {network: true}\n")
        (rig.root / "one.c").write_text("int two;\n")
        for backoff in tmp_path.glob("user/.distcc/lock/backoff*"):
            backoff.unlink()
        rig.env["DISTCC_FALLBACK"] = "0"  # So it passes only if the server has compiled it.
        online = rig.air("build")

    assert offline.returncode == 0 and "denied distcc the network" in offline.stdout
    assert "build_grants" in offline.stdout
    assert (online.returncode, online.stdout) == (0, "Build passed.\n")


@needs("sccache")
def test_sccache_keeps_its_cache_with_no_grant(rig, tmp_path, port):
    rig.env |= {"CMAKE_C_COMPILER_LAUNCHER": "sccache", "SCCACHE_SERVER_PORT": port}

    assert rig.air("build").stdout == "Build passed.\n"
    assert any(file.is_file() for file in (tmp_path / "user/.cache/sccache").rglob("*"))
