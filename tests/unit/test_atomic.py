import os
import subprocess
import sys

import pytest

from persistence.atomic import put, write_whole
from persistence.git import Git, create_repository, no_pulse


def python(code, *arguments, **variables):
    code = f"import os, pathlib, sys; from persistence.atomic import put; {code}"
    return subprocess.run([sys.executable, "-c", code, *arguments], env=os.environ | variables)


def test_text_is_written_as_utf8_in_any_locale(tmp_path):
    code = r"put(pathlib.Path(sys.argv[1]), '\u76ee\u6807')"
    python(code, tmp_path / "goal.md", LC_ALL="C", PYTHONUTF8="0").check_returncode()
    assert (tmp_path / "goal.md").read_bytes() == "目标".encode()


def test_a_kill_while_a_ref_is_written_does_not_stop_pruning(tmp_path):
    create_repository(store := tmp_path / ".git")
    code = "pathlib.Path.replace = lambda *_: os._exit(9); put(pathlib.Path(sys.argv[1]), '')"
    assert python(code, store / "refs/copy-1").returncode == 9
    assert len(os.listdir(store / "refs")) == 1
    git = Git(store, tmp_path, no_pulse)
    git("hash-object", "-w", "--stdin", feed=b"unreachable")
    git("prune")
    assert git("count-objects").startswith(b"0 objects")


def test_a_failed_write_leaves_no_draft(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(IsADirectoryError):
        write_whole(tmp_path / "taken", b"new")
    assert os.listdir(tmp_path) == ["taken"]


def test_the_same_text_is_not_written_again(tmp_path):
    put(file := tmp_path / "note", "same")
    first = file.stat().st_ino
    put(file, "same")
    assert file.stat().st_ino == first
