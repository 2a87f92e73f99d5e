import apsw
import pytest

from persistence.errors import StorageError
from persistence.migrations import Schema

SCRIPTS = {
    "one.sql": "CREATE TABLE t (a); INSERT INTO t VALUES (1);",
    "two.sql": "UPDATE t SET a = 2;",
    "bad.sql": "UPDATE t SET a = 3; UPDATE absent SET a = 3;",
}


@pytest.fixture
def db(tmp_path, monkeypatch):
    for name, sql in SCRIPTS.items():
        (tmp_path / name).write_text(sql)
    monkeypatch.setattr("persistence.migrations.files", lambda package: tmp_path)
    db = apsw.Connection(str(tmp_path / "a.db"))
    Schema("", ["one.sql"]).upgrade(db)
    return db


def state(db):
    return db.pragma("user_version"), db.execute("SELECT a FROM t").get


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_an_upgrade_keeps_a_private_copy(db, tmp_path, mode):
    db.pragma("journal_mode", mode)

    Schema("", ["one.sql", "two.sql"]).upgrade(db)

    [copy] = tmp_path.glob("*.format-*")
    assert (state(db), state(apsw.Connection(str(copy)))) == ((2, 2), (1, 1))
    assert copy.stat().st_mode & 0o077 == 0


def test_a_failed_step_takes_back_those_before_it(db):
    with pytest.raises(StorageError, match="It is unchanged"):
        Schema("", list(SCRIPTS)).upgrade(db)

    assert state(db) == (1, 1)


def test_nothing_changes_without_a_copy(db, tmp_path):
    (tmp_path / "a.db.format-1").mkdir()

    with pytest.raises(IsADirectoryError):
        Schema("", ["one.sql", "two.sql"]).upgrade(db)

    assert state(db) == (1, 1)
