"""Backups of outside files, and `air restore`."""

import subprocess
from datetime import datetime

import pytest

from persistence.errors import StorageError
from persistence.history.backups import Backups
from persistence.layout import Project


def test_restore_by_file_time_and_session(rig, tmp_path):
    backups, file, new = Backups(Project(rig.root)), tmp_path / "配置 .rc", tmp_path / ".git/new"
    file.write_bytes(b"one\r\n")
    file.chmod(0o600)
    backups.save(file, "s1", "executor", "Tune\nit.")
    file.write_text("two")
    backups.save(new, "s1", "executor", "Add it.")
    new.parent.mkdir()
    new.write_text("new")
    between = datetime.now().isoformat()
    for text in ("three", "four"):
        backups.save(file, "s2", "main", "Again.")
        file.write_text(text)
    subprocess.run(["git", "init", "-q"], cwd=rig.root, check=True)
    subprocess.run(["git", "clean", "-xdfq"], cwd=rig.root, check=True)

    assert [each["existed"] for each in rig.listing("restore")] == [True, False, True, True]
    assert "s1  executor" in rig.air("restore").stdout
    for arguments, text in [([], "three"), ([], "four"), (["--at", between], "two")]:
        assert rig.air("restore", str(file), *arguments).returncode == 0
        assert file.read_text() == text
    file.chmod(0o644)
    assert rig.air("restore", "--session", "s1").returncode == 0
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"one\r\n", 0o600)
    assert not new.exists()
    for bad in (["nothing"], ["--at", "noon"], ["--session", "s"]):
        assert rig.air("restore", *bad).returncode == 2


def test_a_backup_that_fails_says_so(tmp_path):
    project = Project(tmp_path)
    project.local.mkdir(parents=True)
    project.backups.write_text("in the way")
    with pytest.raises(StorageError, match="Cannot back up"):
        Backups(project).save(tmp_path / "file", "s", "main", "")
