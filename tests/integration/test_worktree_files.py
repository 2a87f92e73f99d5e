"""Worktrees in process: what one holds, and what its merge does to the checkout."""

import os
import subprocess

import pytest

from actors.builder import worktrees
from actors.builder.build_memory import BuildMemory
from actors.builder.survey import fresh_build_seconds, note_build
from bus.messages.evidence import BuildResult
from bus.messages.worktrees import PlaceTask
from persistence.errors import StorageError
from persistence.git import no_pulse
from persistence.history.pruning import prune
from persistence.history.snapshots import Snapshots
from persistence.history.undo import History
from persistence.layout import Project
from persistence.worktrees import landing
from persistence.worktrees.slots import Slot
from tests.support.projects import lay_out

LINES = "".join(f"line {number}\n" for number in range(9))
LEGACY = LINES.replace("line", "行").replace("\n", "\r\n").encode("gbk")


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("AIR_HOME", str(tmp_path / "air"))
    files = {"a.txt": LINES, "gbk.txt": LEGACY, "dir/b.txt": "b", "data.bin": b"\0a"}
    lay_out(root := tmp_path / "project", files | {".gitignore": "*.local\n"})
    return Project(root)


def git(root, *words):
    return subprocess.run(["git", *words], cwd=root, check=True, capture_output=True).stdout


def place(checkout, task="t", **more):
    order = PlaceTask(task=task, isolated=True, **more)
    return Slot(checkout, worktrees.place(checkout, "s", order, no_pulse).worktree)


def merge(slot, task="t"):
    return worktrees.merge(slot, "s", "job", task, lambda _: None)


def swap(file, old, new):
    file.write_bytes(file.read_bytes().replace(old, new))


def test_a_worktree_is_the_checkout_as_it_stands(checkout):
    root = checkout.root
    git(root, "checkout", "-qb", "feature")
    git(root, "tag", "v1")
    files = {"a.txt": "dirty", "new.txt": "n", "x.local": "x", ".air/shared/plan/p.md": "p"}
    lay_out(root, files, git=False)
    git(root, "add", "a.txt")
    (root / "new.txt").chmod(0o600)
    Snapshots(checkout).take()
    before = {file: file.stat().st_mtime_ns for file in (root / ".git").rglob("*")}

    slot = place(checkout)

    assert before == {file: file.stat().st_mtime_ns for file in (root / ".git").rglob("*")}
    copy = slot.project.root
    assert {name: (copy / name).read_text() for name in files} == files
    assert (copy / "new.txt").stat().st_mode & 0o777 == 0o600
    for command in ("status -sb", "diff HEAD", "log", "describe --tags --dirty"):
        assert git(copy, *command.split()) == git(root, *command.split())
    assert (slot.project.origin, slot.claim.base) == (checkout, Snapshots(checkout).take())
    assert (place(checkout), place(checkout, "other").number) == (slot, 2)


def test_a_slot_is_reused_warm_but_never_while_it_is_dirty(checkout):
    slot = place(checkout)
    lay_out(slot.project.root, {".air/build/a.o": "o", "left.local": "x"}, git=False)
    stamp = (slot.project.root / "a.txt").stat().st_mtime_ns
    assert worktrees.release(slot, "s", "t").status == "released"
    assert place(checkout, "next") == slot
    assert (slot.project.root / "a.txt").stat().st_mtime_ns == stamp
    assert (slot.project.build_root / "a.o").exists()
    assert not (slot.project.root / "left.local").exists()
    (slot.project.root / "a.txt").write_text("work")
    assert worktrees.release(slot, "s", "next").status == "kept"
    assert place(checkout, "third").number == 2


def test_a_merge_keeps_every_detail_and_is_undone(checkout):
    root, slot = checkout.root, place(checkout)
    copy, snapshots = slot.project.root, Snapshots(slot.project)
    swap(copy / "gbk.txt", b" 1", b" one")
    (copy / "a.txt").chmod(0o755)
    (copy / "link").symlink_to("a.txt")
    (copy / "dir/b.txt").unlink()
    (copy / "dir").rmdir()
    lay_out(copy, {"dir": "now a file", "test.log": "by-product"}, git=False)
    BuildMemory(left=snapshots.take(), byproducts={"test.log"}).save(slot.project)
    swap(root / "gbk.txt", b" 7", b" seven")
    users = Snapshots(checkout).take()

    assert merge(slot).status == "merged"

    assert (root / "gbk.txt").read_bytes() == LEGACY.replace(b"1\r", b"one\r").replace(
        b" 7", b" seven"
    )
    assert os.access(root / "a.txt", os.X_OK) and os.readlink(root / "link") == "a.txt"
    assert (root / "dir").is_file() and not (root / "test.log").exists()
    assert place(checkout, "next") == slot
    assert (merge(slot).status, slot.claim.task) == ("merged", "next")
    History(checkout).undo()
    assert Snapshots(checkout).take() == users


def test_a_conflict_writes_nothing_and_is_laid_out_in_the_worktree(checkout):
    root, slot = checkout.root, place(checkout)
    copy = slot.project.root
    mine = {"a.txt": "task\n", "data.bin": b"\0t", "fine.txt": "f", "x/y": "y", "dir/b.txt": "t"}
    lay_out(copy, mine, git=False)
    lay_out(root, {"a.txt": "user\n", "data.bin": b"\0u", "x": "a file"}, git=False)
    (root / "dir/b.txt").unlink()
    users = Snapshots(checkout).take()

    result = merge(slot)

    assert result.conflicts == ["a.txt", "data.bin", "dir/b.txt", "x/y"]
    assert result.base == users == Snapshots(checkout).take()
    prune(checkout, list(worktrees.trees_in_use(checkout)), cap=0, grace="now")
    place(checkout, base=result.base, tree=result.tree)
    assert (copy / "a.txt").read_text() == "<<<<<<< checkout\nuser\n=======\ntask\n>>>>>>> task\n"
    assert (slot.claim.base, (copy / "data.bin").read_bytes()) == (users, b"\0t")
    (copy / "a.txt").write_text("both\n")
    place(checkout, base=result.base, tree=result.tree)
    assert merge(slot).status == "merged"
    assert [(root / name).read_text() for name in ("a.txt", "x/y")] == ["both\n", "y"]


@pytest.mark.parametrize("fault", [SystemExit, OSError])
def test_a_merge_that_is_cut_short_is_all_or_nothing(checkout, monkeypatch, fault):
    slot, start, put_back = place(checkout), Snapshots(checkout).take(), landing.put_back
    lay_out(slot.project.root, {"a.txt": "1", "z.txt": "2"}, git=False)

    def failing(store, file, state):
        if file.name == "z.txt":
            raise fault
        put_back(store, file, state)

    with monkeypatch.context() as patch, pytest.raises(fault):
        patch.setattr(landing, "put_back", failing)
        merge(slot)
    assert (Snapshots(checkout).take() == start) == (fault is OSError)

    assert merge(slot).status == "merged"
    assert [step.path for step in History(checkout).undo().steps] == ["a.txt", "z.txt"]
    assert Snapshots(checkout).take() == start


def test_a_file_that_the_task_only_ignores_is_not_deleted(checkout):
    (checkout.root / "notes.txt").write_text("mine")
    slot = place(checkout)
    (slot.project.root / ".gitignore").write_text("notes.txt\n")
    assert merge(slot).status == "merged"
    assert (checkout.root / "notes.txt").exists()


def test_a_dropped_worktree_does_not_pass_for_merged(checkout):
    (slot := place(checkout)).remove()
    with pytest.raises(StorageError, match="merged or removed"):
        merge(slot)


def test_the_survey_prefers_what_a_worktree_took(checkout):
    worktree = place(checkout).project
    assert fresh_build_seconds(checkout) == 0
    cache = f"CMAKE_HOME_DIRECTORY:INTERNAL={checkout.root}\n"
    log = "# ninja log v5\n0\t9000\t1\ta.o\tf\n"
    files = {"CMakeLists.txt": "", "build/CMakeCache.txt": cache, "build/.ninja_log": log}
    lay_out(checkout.root, files, git=False)
    assert fresh_build_seconds(checkout) == 9
    for project, seconds, cold, known in (
        (checkout, 50, False, 50),
        (checkout, 2, False, 50),
        (worktree, 20, True, 20),
        (worktree, 1, False, 20),
    ):
        note_build(project, BuildResult(status="passed", seconds=seconds), cold)
        assert fresh_build_seconds(checkout) == known
