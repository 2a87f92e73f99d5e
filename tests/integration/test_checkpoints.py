"""Attribution, undo and pruning, on real files and a real git store."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

import apsw
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from persistence.errors import StorageError
from persistence.history import undo
from persistence.history.checkpoints import Checkpoints
from persistence.history.kept_trees import keep_tree
from persistence.history.pruning import prune
from persistence.history.undo import History
from persistence.layout import Project
from tests.support.projects import lay_out

LINES = "".join(f"line {n}\r\n" for n in range(12)).encode()


class Agent:
    """Does what a session's builder does around each call."""

    def __init__(self, root, session="s"):
        self.root, self.project, self.session, self.jobs = root, Project(root), session, 0
        self.checkpoints, self.history = Checkpoints(self.project), History(self.project)

    def job(self):
        self.jobs += 1
        return self.checkpoints.begin_job(self.session, f"j{self.jobs}", f"request {self.jobs}")

    def begin(self, *edit):
        self.checkpoints.begin_call(self.session, "main", f"j{self.jobs}", "call", *edit)

    def end(self):
        self.checkpoints.end_call(self.session, "main")

    def write(self, name, content):
        self.begin(name, hashlib.sha256(content).hexdigest())
        lay_out(self.root, {name: content}, git=False)
        self.end()

    def shell(self, command):
        self.begin()
        subprocess.run(command, shell=True, cwd=self.root, stderr=subprocess.DEVNULL)
        self.end()

    def changed(self):
        return self.checkpoints.conclude(self.session, [f"j{self.jobs}"])


def picture(root):
    found = {}
    for path in root.rglob("*"):
        name = path.relative_to(root)
        if not {".air", ".git"} & set(name.parts):
            content = os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes()
            found[str(name)] = (path.lstat().st_mode, content)
    return found


def actions(move):
    return {step.path: step.action for step in move.steps}


@pytest.fixture
def agent(tmp_path):
    lay_out(tmp_path, {"a.txt": LINES, "src/b.txt": "b", ".gitignore": "*.env\n"})
    return Agent(tmp_path)


@pytest.mark.parametrize("git", [True, False])
def test_undo_and_redo_are_exact(tmp_path, git):
    files = {"a.txt": LINES, "源 码/b": b"\xff\0", "key": "k", "d/e/f": "f", "g": "g", "h": "h"}
    lay_out(tmp_path, files | {".gitignore": "*.env\n", "my.env": "1"}, git)
    (tmp_path / "key").chmod(0o600)
    (tmp_path / "link").symlink_to("a.txt")
    agent, before = Agent(tmp_path), picture(tmp_path)
    agent.job()
    agent.write("my.env", b"2")
    agent.write("new/deep/file", b"new")
    agent.shell("rm -r key d link g; echo x >d; mkdir g; echo y >g/y; ln -s d link; chmod +x h")
    agent.shell("mv '源 码' moved; printf more >>a.txt")
    after = picture(tmp_path)

    assert "left" not in actions(agent.history.undo()).values()
    assert picture(tmp_path) == before
    assert agent.history.undo() is None
    agent.history.redo()
    assert picture(tmp_path) == after
    assert agent.history.redo() is None


def test_the_users_edits_are_merged_or_left(agent):
    agent.job()
    agent.write("a.txt", LINES.replace(b"line 1\r", b"agent\r"))
    (agent.root / "a.txt").write_bytes(b"".join([(agent.root / "a.txt").read_bytes(), b"user"]))
    (agent.root / "mine").write_text("mine")
    agent.shell("sed -i.bak s/line.5/five/ a.txt; rm a.txt.bak; echo agent >src/b.txt")
    (agent.root / "src/b.txt").write_text("user")
    assert agent.changed() == {"a.txt", "src/b.txt"}
    before = picture(agent.root)

    assert actions(agent.history.undo()) == {"a.txt": "merged", "src/b.txt": "left"}
    assert (agent.root / "a.txt").read_bytes() == LINES + b"user"
    assert [(agent.root / name).read_text() for name in ("mine", "src/b.txt")] == ["mine", "user"]
    agent.history.redo()
    assert picture(agent.root) == before


def test_a_file_that_a_command_only_uncovers_is_not_deleted(agent):
    (agent.root / "my.env").write_text("precious")
    before = picture(agent.root)
    agent.job()
    agent.shell("rm .gitignore; echo 'src/' >.gitignore")

    assert actions(agent.history.undo()) == {".gitignore": "restored"}
    assert picture(agent.root) == before


def test_another_sessions_edit_is_not_taken_for_a_commands(agent):
    other = Agent(agent.root, "other")
    other.job()
    agent.job()
    agent.begin()
    other.write("a.txt", b"other")
    agent.end()

    assert (agent.changed(), other.changed()) == (set(), {"a.txt"})


def test_a_call_and_an_undo_that_were_cut_short_are_finished(agent, monkeypatch):
    before = picture(agent.root)
    agent.job()
    agent.write("earlier", b"stays")
    agent.job()
    agent.begin()
    lay_out(agent.root, {"a.txt": "1", "src/b.txt": "2"}, git=False)

    def die_after_one(*step, real=undo.put_back):
        real(*step)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(undo, "put_back", die_after_one)
        agent.history.undo()

    assert actions(agent.history.undo()) == {"a.txt": "restored", "src/b.txt": "restored"}
    assert picture(agent.root).keys() - before.keys() == {"earlier"}
    assert before.items() <= picture(agent.root).items()


def test_nothing_is_written_through_a_link(agent, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    agent.job()
    agent.shell("rm -r src")
    (agent.root / "src").symlink_to(elsewhere)

    assert actions(agent.history.undo()) == {"src/b.txt": "left"}
    assert not list(elsewhere.iterdir())


def test_pruning_drops_the_oldest_and_keeps_what_is_needed(agent):
    trees, versions = [], [os.urandom(100_000) for _ in range(8)]
    for version in versions:
        trees.append(agent.job())
        agent.write("data", version)

    keep_tree(agent.project, "a goal", trees[0])
    prune(agent.project, in_use=[trees[2]], cap=350_000, grace="now")

    snapshots = agent.checkpoints.snapshots
    assert snapshots.pins().keys() == {trees[0], trees[2], trees[-1]}
    assert snapshots.read(trees[2], "data") == versions[1]
    assert sum(f.stat().st_size for f in snapshots.git.store.glob("objects/*/*")) < 600_000
    undone = len(list(iter(agent.history.undo, None)))
    assert 1 <= undone < 7
    assert (agent.root / "data").read_bytes() == versions[-1 - undone]
    assert snapshots.take()


def test_a_command_does_not_claim_the_edit_that_another_session_is_making(agent):
    other = Agent(agent.root, "other")
    agent.job(), other.job()
    agent.begin()
    other.begin("theirs", hashlib.sha256(b"x").hexdigest())
    (agent.root / "theirs").write_bytes(b"x")
    (agent.root / "ours").write_bytes(b"y")

    assert agent.checkpoints.conclude("s", ["j1"]) == {"ours"}
    assert other.checkpoints.conclude("other", ["j1"]) == {"theirs"}


def test_a_newer_record_is_refused(agent):
    agent.job()
    apsw.Connection(str(agent.project.checkpoints)).pragma("user_version", 99)
    with pytest.raises(StorageError, match="Upgrade air"):
        agent.history.undo()


NAMES = st.sampled_from(["a", "d/b", "d/e/中 文"])
COMMANDS = st.sampled_from(
    ["rm -r d", "rm a", "echo x >>a", "chmod +x d/b", "mv d m", "ln -sf a l", "cp a c; rm l"]
)
CALLS = st.one_of(st.tuples(NAMES, st.binary(max_size=8)), COMMANDS)
STEPS = st.one_of(
    st.lists(CALLS, min_size=1, max_size=3), st.sampled_from(["undo", "redo", "user"])
)


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.lists(STEPS, min_size=3, max_size=8))
def test_any_history_ends_on_identical_bytes(steps):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        lay_out(root, {"a": LINES, "d/b": "b", "mine": ""}, git=False)
        agent, mine = Agent(root), b""

        def theirs():
            return {name: state for name, state in picture(root).items() if name != "mine"}

        past, future = [theirs()], []
        for step in [*steps, *["undo"] * len(steps)]:
            if step == "user":
                (root / "mine").write_bytes(mine := mine + b"more")
            elif step == "undo":
                future += [past.pop()] if agent.history.undo() else []
            elif step == "redo":
                past += [future.pop()] if agent.history.redo() else []
            else:
                agent.job()
                for call in step:
                    agent.shell(call) if isinstance(call, str) else agent.write(*call)
                if agent.changed():
                    past, future = [*past, theirs()], []
            assert theirs() == past[-1]
        assert (len(past), (root / "mine").read_bytes()) == (1, mine)
