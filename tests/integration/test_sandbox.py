"""The sandbox, on a project, a home and servers that each test makes for itself."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from bus.messages.policy import Confinement, Grants
from tests.support.programs import needs
from tools.host import Interrupted
from tools.runner import plain_wait
from tools.sandbox.denials import explain_denial
from tools.sandbox.runners import Runners, sandbox_problem

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason=f"needs bwrap: {sandbox_problem()}")
PYTHON = f"{sys.executable} -ISc"
GIT = "git -c user.name=a -c user.email=a@b -c protocol.file.allow=always"
# Says that it has begun, once a process in a session of its own runs.
HANGS = "setsid sh -c 'echo go; exec sleep 999' & wait"


class Box:
    def __init__(self, folder):
        self.root, self.home = folder / "my 项目", folder / "home"
        self.root.mkdir()
        self.home.mkdir()
        self.runners = Runners(self.root, plain_wait)

    def run(self, script, timeout=60, sandboxed=True, read_only=False, **grants):
        chunks = []
        confinement = Confinement(sandboxed=sandboxed, read_only=read_only, grants=Grants(**grants))
        self.exit = self.runners.get(confinement).run(
            ["bash", "-ec", script], cwd=self.root, output=chunks.append, timeout=timeout
        )
        self.said = b"".join(chunks).decode()
        return self.exit.code == 0

    def outside(self, script):
        assert self.run(script, sandboxed=False), self.said

    def processes(self):
        living = psutil.process_iter(["environ"])
        mine = (p for p in living if (p.info["environ"] or {}).get("HOME") == str(self.home))
        return [process for process in mine if process.pid != os.getpid()]


@pytest.fixture
def box(tmp_path, monkeypatch):
    box = Box(tmp_path)
    monkeypatch.setenv("HOME", str(box.home))
    for name in ("AIR_HOME", "XDG_CACHE_HOME", "CCACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    with box.runners:
        yield box
    assert not psutil.wait_procs(box.processes(), timeout=5)[1]


def test_only_the_workspace_and_what_is_granted_can_be_written(box):
    assert box.run("touch a .air/build/b; mv a c") and (box.root / "c").exists()
    assert not box.run("touch ~/a")
    assert f"{box.home}/a" in explain_denial(box.said, Confinement(), box.root)
    assert not box.run("touch a", read_only=True)
    assert box.run("touch ~/a", writable=["~"])


def test_temporary_files_are_private_and_a_sibling_checkout_is_readable(box):
    with tempfile.TemporaryDirectory() as other, tempfile.TemporaryDirectory() as sibling:
        Path(sibling, "CMakeLists.txt").touch()
        assert box.run(f"mkdir {other}; touch {other}/a /var/tmp/a /dev/shm/a"), box.said
        assert box.run(f"ls {other}/a {sibling}/CMakeLists.txt") and not os.listdir(other)
        assert not box.run(f"touch {sibling}/a")


def test_git_and_air_s_own_files_are_protected_even_if_they_come_later(box):
    assert box.run("true")
    box.outside(f"""git init -q; git init -q ../lib
        {GIT} -C ../lib commit -qm a --allow-empty; {GIT} submodule -q add "$PWD/../lib" deps/lib
        mkdir .air/local ~/.air ~/.ssh; echo hush | tee .air/local/a ~/.air/a ~/.ssh/a ~/.netrc""")
    for script in (
        "touch .git/hooks/pre-commit",
        "mv .git old",
        "echo >deps/lib/.git",
        "mv deps old",
        "echo >.gitmodules",
        "mkdir .air/shared",
        "mv .air old",
        "grep -r hush .air ~",
    ):
        assert not box.run(script) and "hush" not in box.said, script
    assert box.run("git status; git diff; touch deps/lib/a"), box.said


def test_a_linked_worktree_s_repository_is_read_only(box):
    box.outside(f"""git init -q ~/main; {GIT} -C ~/main commit -qm a --allow-empty
        git -C ~/main worktree add -q --detach "$PWD" """)
    assert box.run("git status"), box.said
    assert not box.run("touch ~/main/.git/hooks/a", writable=["~"])


def test_a_build_tree_that_is_a_link_opens_nothing(box):
    box.outside("mkdir .air; ln -s ~ .air/build")
    assert box.run("true") and not box.run("touch .air/build/a")


def test_a_git_entry_that_is_a_link_shows_no_secret(box):
    box.outside("mkdir ~/.ssh; echo hush >~/.ssh/a; ln -s ~/.ssh/a .git")
    assert box.run("true") and not box.run("cat .git")


def test_a_build_tree_that_was_made_anew_is_writable(box):
    assert box.run("true")
    box.outside("rm -r .air/build; mkdir .air/build")
    assert box.run("touch .air/build/a")


def test_the_network_takes_a_grant_and_its_own_loopback_none(box):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f": </dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert not box.run(connect) and box.run(connect, network=True)
    serve = "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    assert box.run(f'{PYTHON} "import os, socket; {serve}; os.openpty()"'), box.said


def test_a_socket_takes_a_grant_wherever_it_is(box):
    with tempfile.TemporaryDirectory() as folder:
        for path in (f"{folder}/s", f"{box.home}/s"):
            with socket.create_server(path, family=socket.AF_UNIX):
                box.runners.close()
                connect = f"{PYTHON} \"import socket; socket.socket(1).connect('{path}')\""
                assert not box.run(connect) and box.run(connect, sockets=[path])


def test_it_has_no_privileges_terminal_or_view_of_other_processes(box):
    assert box.run("grep CapEff /proc/self/status") and int(box.said.split()[1], 16) == 0
    assert not box.run(": </dev/tty")
    assert box.run("echo /proc/[0-9]*") and len(box.said.split()) == 2


@pytest.mark.parametrize("sandboxed", [True, False])
def test_secret_variables_take_a_grant(box, monkeypatch, sandboxed):
    monkeypatch.setenv("SHOP_API_KEY", "hush")
    script = "env; cat /proc/$PPID/environ"
    assert box.run(script, sandboxed=sandboxed) and "hush" not in box.said
    assert box.run(script, sandboxed=sandboxed, env=["SHOP_API_KEY"]) and "hush" in box.said


@pytest.mark.parametrize(
    ("flags", "body", "report"),
    [
        ("-fsanitize=address", "int* p = new int[1]; return p[1];", "heap-buffer-overflow"),
        ("-fsanitize=address", "for (int i = 0; i < 9; i++) new int;", "detected memory leaks"),
        ("-fsanitize=thread", "pthread_t t; pthread_create(&t, 0, f, 0); n++; "
         "pthread_join(t, 0);", "data race"),
    ],
)  # fmt: skip
def test_sanitizers_work(box, flags, body, report):
    start = "#include <pthread.h>\nint n; void* f(void*) { n++; return 0; }\n"
    (box.root / "a.cpp").write_text(f"{start}int main() {{ {body} }}")
    box.run(f"c++ {flags} a.cpp; setarch -R ./a.out")
    assert report in box.said


@needs("gdb", "ccache")
def test_gdb_and_ccache_work(box, monkeypatch):
    (box.root / "a.cpp").write_text("int main() { return *(volatile int*)0; }")
    assert box.run("ccache c++ -g -c a.cpp; c++ a.o; gdb -batch -ex run ./a.out"), box.said
    assert "SIGSEGV" in box.said and any((box.home / ".cache/ccache").iterdir())
    monkeypatch.setenv("CCACHE_DIR", str(box.home / "moved"))
    box.runners.close()
    assert box.run("ccache c++ -c a.cpp") and not box.run("echo >>$CCACHE_DIR/ccache.conf")


def test_a_timeout_and_the_end_of_a_command_leave_nothing(box):
    assert box.run("sleep 999 & echo hi") and box.exit.left_running
    assert not box.run(f"trap '' TERM; {HANGS}", timeout=0.3) and box.exit.timed_out
    assert not box.processes() and box.run("true")


@pytest.mark.parametrize("victim", ["nobody", "bwrap", "spawner"])
def test_an_interrupt_or_a_killed_helper_leaves_nothing(box, victim):
    def begun(_):
        if victim == "nobody":
            raise Interrupted
        for bwrap in psutil.Process().children():
            if bwrap.name() == "bwrap" and not said:
                said.append(bwrap if victim == "bwrap" else bwrap.children()[0])
                said[0].kill()

    said, runner = [], box.runners.get(Confinement())
    try:
        assert runner.run(["sh", "-c", HANGS], cwd=box.root, output=begun, timeout=1).code < 0
    except Interrupted:
        assert victim == "nobody"
    assert not psutil.wait_procs(box.processes(), timeout=5)[1] and box.run("true")


def test_a_killed_owner_leaves_nothing(box):
    program = (
        "import os, sys; from tools.sandbox.runners import *; from tools.runner import plain_wait\n"
        "Runners(Path.cwd(), plain_wait).get(Confinement())"
        ".run(sys.argv[1:], cwd=Path.cwd(), output=lambda said: os.write(1, said))"
    )
    argv = [sys.executable, "-c", program, "sh", "-c", HANGS]
    with subprocess.Popen(argv, cwd=box.root, stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline() == b"go\n"
        owner.kill()
    assert not psutil.wait_procs(box.processes(), timeout=5)[1]


def test_the_project_s_bwrap_is_never_used_and_nothing_runs_without_one(box, monkeypatch):
    shutil.copy(shutil.which("true"), box.root / "bwrap")
    monkeypatch.setenv("PATH", f"{box.root}:.")
    assert not box.run(": >ran") and "install bubblewrap" in box.said
    assert not (box.root / "ran").exists()


def test_refused_user_namespaces_are_named_with_the_cure(box):
    refusing = ["bwrap", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    program = "from tools.sandbox.runners import *; print(sandbox_problem())"
    argv = [*refusing, "--dev-bind", "/", "/", sys.executable, "-c", program]
    assert "Allow user namespaces" in subprocess.check_output(argv, cwd=box.root, text=True)
