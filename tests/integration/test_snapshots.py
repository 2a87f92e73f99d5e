import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from persistence.errors import StorageError
from persistence.history import staging
from persistence.history.snapshots import Snapshots
from persistence.layout import Project
from persistence.local import prepare_local


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "项目 one").mkdir()
    return tmp_path / "项目 one"


@pytest.fixture
def store(root):
    return Snapshots(Project(root))


def git(folder, *arguments):
    options = ["user.name=a", "user.email=a@b.c", "protocol.file.allow=always"]
    command = ["git", *(part for option in options for part in ("-c", option)), *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def repository(folder, files):
    fill(folder, files)
    git(folder, "init")
    git(folder, "add", "--force", ".")
    git(folder, "commit", "-m", "start")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def held(root):
    tree = Snapshots(Project(root)).take()
    return set(git(root / ".air/local", "ls-tree", "-rz", "--name-only", tree).split("\0")[:-1])


def test_changes_and_reads_without_a_repository(root, store):
    fill(root, {"a.c": b"1", "源 [x].c": b"2", "gone/c.c": b"3"})
    first = store.take()
    assert store.take() == first
    fill(root, {"a.c": b"9", "new\nline": b""})
    shutil.rmtree(root / "gone")
    second = store.take()
    assert [(change.path, change.status) for change in store.changes(first, second)] == [
        ("a.c", "modified"),
        ("gone/c.c", "deleted"),
        ("new\nline", "added"),
    ]
    git(root / ".air/local", "gc", "--prune=now")
    names = ["a.c", "源 [x].c", "gone", "new\nline"]
    assert [store.read(first, name) for name in names] == [b"1", b"2", None, None]
    with pytest.raises(StorageError):
        store.read("1" * 40, "a.c")


def test_quick_edits_of_the_same_size_are_seen(root, store):
    for number in range(10):
        fill(root, {"a.c": b"%d" % number})
        assert store.read(store.take(), "a.c") == b"%d" % number


def test_bytes_are_exact_whatever_git_is_told(root, store, tmp_path, monkeypatch):
    files = {
        ".gitattributes": b"* text=auto eol=crlf ident filter=x working-tree-encoding=UTF-16\n",
        "a.c": b"$Id: 1 $\r\nmixed\n",
    }
    git(root, "init")
    fill(root, files)
    config = f"[core]\nautocrlf=true\nfsmonitor=touch {tmp_path}/ran\n[filter 'x']\nclean=rev\n"
    (tmp_path / ".gitconfig").write_text(config.replace("'", '"'))
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE"):
        monkeypatch.setenv(name, str(tmp_path / "ran"))
    store.export(store.take(), tmp_path / "out")
    assert contents(tmp_path / "out") == files
    assert not (tmp_path / "ran").exists()


def test_what_is_ignored_is_left_out_unless_tracked(root, tmp_path):
    repository(root, {".gitignore": b"*.o\n", "kept.o": b""})
    fill(tmp_path, {".config/git/ignore": b"*.swp\n"})
    fill(root, {".git/info/exclude": b"notes", "notes": b"", "a.o": b"", "a.swp": b"", "b.c": b""})
    assert held(root) == {".gitignore", "kept.o", "b.c"}
    fill(root, {".gitignore": b"b.c\n"})
    assert held(root) == {".gitignore", "kept.o", "a.o"}


def test_build_trees_are_left_out_but_not_sources_built_in_place(root):
    built = ["CMakeCache.txt", "CMakeFiles/a.o", "b/CMakeCache.txt", "b/x/a.o", "m/meson-private/x"]
    sources = [".gitignore", "a.c", "lib/CMakeLists.txt", "lib/b.c"]
    fill(root, dict.fromkeys([*built, "m/a.o", "lib/CMakeCache.txt", *sources], b"CMakeCache.txt"))
    assert held(root) == set(sources)


def test_size_limits_apply_to_untracked_files(root, store, monkeypatch):
    monkeypatch.setattr(staging, "UNTRACKED_FILE_BYTES", 4)
    monkeypatch.setattr(staging, "UNTRACKED_TOTAL_BYTES", 6)
    repository(root, {"tracked": b"123456789"})
    fill(root, {"big": b"12345", "grows": b"1"})
    assert held(root) == {"tracked", "grows"}
    fill(root, {"grows": b"12345"})
    assert held(root) == {"tracked"}
    fill(root, {"a": b"1234", "b": b"1234"})
    with pytest.raises(StorageError, match=r"\.gitignore"):
        store.take()


def test_submodules_and_nested_repositories_are_plain_files(root, store, tmp_path):
    repository(tmp_path / "lib", {"lib.c": b"1", ".gitignore": b"*.o", "kept.o": b""})
    repository(root, {"a.c": b""})
    git(root, "submodule", "add", str(tmp_path / "lib"), "third/lib")
    repository(root / "nested", {"n.c": b""})
    fill(root, {"third/lib/x.o": b"", "third/lib/lib.c": b"2", "copy/c.c": b""})
    fill(root, {"copy/.git": b"gitdir: /nowhere"})
    theirs = contents(root / ".git") | contents(root / "nested/.git")
    inner = {f"third/lib/{name}" for name in ("lib.c", ".gitignore", "kept.o")}
    assert held(root) == {"a.c", ".gitmodules", "nested/n.c", "copy/c.c", *inner}
    assert store.read(store.take(), "third/lib/lib.c") == b"2"
    now = contents(root / ".git") | contents(root / "nested/.git")
    assert {name for name in now if now[name] != theirs.get(name)} <= {"info/exclude"}
    assert contents(root / ".git")["info/exclude"].endswith(b"/.air/build/\n")


def test_a_project_inside_a_bigger_repository(root):
    repository(root, {".gitignore": b"*.o\nscratch/", "part/a.c": b"", "other.c": b""})
    fill(root, {"part/a.o": b"", "scratch/b.c": b""})
    assert held(root / "part") == {"a.c"}
    assert held(root / "scratch") == {"b.c"}


def test_files_folders_and_links_change_places(root, store):
    repository(root, {"a/x": b"", "b": b"", "c/x": b"", "d": b""})
    store.take()
    for name in "ac":
        shutil.rmtree(root / name)
    for name in "bd":
        (root / name).unlink()
    fill(root, {"a": b"", "b/x": b""})
    (root / "c").symlink_to("b")
    os.mkfifo(root / "d")
    assert held(root) == {"a", "b/x", "c"}


@pytest.mark.parametrize("linked", [False, True])
def test_local_is_hidden_from_git_and_survives_git_clean(root, tmp_path, linked):
    repository(root, {"a.c": b""})
    if linked:
        git(root, "worktree", "add", str(root := tmp_path / "linked"))
    for _ in range(2):
        prepare_local(Project(root))
    fill(root, {".air/local/sessions/x": b""})
    assert held(root) == {"a.c"}
    git(root, "clean", "-xdf")
    assert (root / ".air/local/sessions/x").exists()
    assert git(root, "status", "--porcelain") == ""


def test_local_is_hidden_from_a_repository_made_later(root):
    prepare_local(Project(root))
    git(root, "init")
    assert git(root, "status", "--porcelain") == ""


def test_a_project_that_cannot_be_written_to(root):
    (root / ".air").touch()  # Stops root too, which permissions do not.
    with pytest.raises(StorageError, match="writable"):
        prepare_local(Project(root))


def test_two_sessions_at_once(root):
    def take(number):
        fill(root, {f"{number}.c": b"x"})
        store = Snapshots(Project(root))
        return store.read(store.take(), f"{number}.c")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(take, range(8))) == [b"x"] * 8


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_kill_9_in_mid_snapshot(root, kill):
    names = {f"{number}.c": b"%d" % number for number in range(2000)}
    fill(root, names)
    program = (
        "import pathlib, sys; from persistence.history.snapshots import *\n"
        "from persistence.layout import Project\n"
        "Snapshots(Project(pathlib.Path(sys.argv[1]))).take()"
    )
    with subprocess.Popen([sys.executable, "-c", program, root], process_group=0) as taker:
        while not (root / ".air/local/.git/index.lock").exists():
            assert taker.poll() is None
        kill(taker.pid, 9)
    assert held(root) == set(names)


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_a_diff_is_readable(root, store, encoding):
    text = "// 计算两个数的和\r\nint a = 1;\r\n"
    fill(root, {"源.c": text.encode(encoding), "logo.png": b"\x89\0\0\0a"})
    first = store.take()
    fill(root, {"源.c": text.replace("1", "2").encode(encoding), "logo.png": b"\x89\0\0\0b"})
    second = store.take()
    diff = store.diff(first, second, ["源.c"])
    assert diff.startswith("diff --git a/源.c b/源.c\n")
    assert diff.endswith("// 计算两个数的和\n-int a = 1;\n+int a = 2;\n")
    assert "Binary files a/logo.png and b/logo.png differ" in store.diff(first, second)
    assert store.diff(first, second, []) == ""


def test_export_reuses_a_folder_and_touches_only_what_differs(root, store, tmp_path):
    files = {"same.c": b"1", "run.sh": b"2", "dropped.c": b"3", "d/spoilt.c": b"4"}
    fill(root, {**files, ".air/shared/project.json": b"theirs"})
    (root / "run.sh").chmod(0o755)
    tree, out = store.take(), tmp_path / "out"
    fill(out, {"same.c": b"1", "d": b"", "junk/x.o": b"", ".air/build/a.o": b"warm"})
    os.utime(out / "same.c", (1, 1))
    store.export(tree, out)
    assert contents(out) == {**files, ".air/build/a.o": b"warm"}

    fill(out, {"d/spoilt.c": b"5"})
    store.export(tree, out, {"run.sh": b"new", "dropped.c": None, "t/new.c": b"6", "no": None})
    del files["dropped.c"]
    expected = {**files, "run.sh": b"new", "t/new.c": b"6", ".air/build/a.o": b"warm"}
    assert contents(out) == expected
    assert os.access(out / "run.sh", os.X_OK)
    assert (out / "same.c").stat().st_mtime == 1
    assert store.take() == tree
    with pytest.raises(ValueError, match="overwrite"):
        store.export(tree, root)
