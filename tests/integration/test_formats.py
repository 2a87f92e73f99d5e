"""Sessions that each format's own air has written, and files that no air can use.

`tests/support/sessions` holds their dumps: a finished repair, and one stopped after its edit.
"""

from contextlib import closing
from pathlib import Path

import apsw
import pytest

from persistence.history.snapshots import Snapshots
from persistence.layout import Project
from persistence.local import prepare_local
from persistence.session.database import SCHEMA
from tests.support import projects
from tests.support.projects import APPROVES, BROKEN, DELEGATES, SOUND, call, does, finish
from tests.support.standin.model_server import Reply

DUMPS = Path(projects.__file__).with_name("sessions")
every_format = pytest.mark.parametrize("format", range(1, SCHEMA.latest + 1))


def execute(path, sql):
    with closing(apsw.Connection(str(path))) as db:
        return db.execute(sql).fetchall()


def restore(rig, format, name):
    project = Project(rig.root)
    projects.lay_out(rig.root, BROKEN)
    prepare_local(project)
    Snapshots(project).take()
    projects.lay_out(rig.root, SOUND, git=False)
    Snapshots(project).take()
    session = project.session_named("stored")
    session.folder.mkdir(parents=True)
    session.lock.touch()
    for path in (session.database, project.checkpoints):
        execute(path, (DUMPS / f"format_{format}" / name / f"{path.stem}.sql").read_text())
    return session


@every_format
def test_a_finished_session_is_listed_exported_and_continued(rig, format):
    session = restore(rig, format, "finished")
    events = rig.query("SELECT * FROM events")
    rig.script = {"main": lambda request: Reply("Still mended.")}

    assert [(s["status"], s["title"]) for s in rig.listing("sessions")] == [
        ("verified", "Mend it.")
    ]
    assert "It is mended." in rig.air("export").stdout
    assert rig.query("PRAGMA user_version") == [(format,)]
    assert rig.run("-c", "And now?")["summary"] == "Still mended."

    assert rig.query("PRAGMA user_version") == [(SCHEMA.latest,)]
    assert rig.query("SELECT * FROM events")[: len(events)] == events
    backups = [execute(path, "SELECT * FROM events") for path in session.folder.glob("*.format-*")]
    assert backups == [events] * (format < SCHEMA.latest)


@every_format
def test_a_stopped_session_is_resumed(rig, format):
    restore(rig, format, "stopped")
    stillborn = Project(rig.root).new_session()  # A start on a full disk leaves one like it.
    stillborn.lock.touch()
    stillborn.database.touch()
    work = [None, does(call("test"), finish("completed"))]
    rig.script = {"main": DELEGATES, "executor": work, "reviewer": APPROVES}

    result = rig.result_of(rig.start("resume", "--json"))

    assert (result["outcome"], result["changed"]) == ("verified", ["src/calc.cpp"])


@pytest.mark.parametrize(
    ("harm", "cure"),
    [
        ("PRAGMA user_version = 99", "Upgrade air"),
        ("UPDATE events SET type = 'novelty' WHERE type = 'job_started'", "(novelty)"),
        ("UPDATE events SET body = '{}' WHERE type = 'task_created'", "cannot read event"),
        ("", "is damaged"),
    ],
)
def test_an_unusable_session_names_its_cure_and_is_left_alone(rig, harm, cure):
    database = restore(rig, SCHEMA.latest, "stopped").database
    execute(database, harm) if harm else database.write_bytes(b"junk" * 999)

    for command in ("export", "resume"):
        done = rig.air(command)
        assert done.returncode and cure in done.stdout + done.stderr
        assert "Traceback" not in done.stderr

    assert rig.listing("sessions")[0]["status"] == "unreadable"
    assert not rig.server.log
