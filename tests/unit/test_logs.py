import logging
import os
import shlex
import time
from concurrent.futures import ThreadPoolExecutor

import click
import pytest

from actors.runtime import logbook
from persistence import developer_log, log_keys, logs, project_index
from persistence.errors import ConfigError
from persistence.layout import Project
from ui.cli.app import COMMANDS, air


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("AIR_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(logging.root, "handlers", [])
    return tmp_path / "home"


def texts(key=None):
    return [record["text"] for record in developer_log.read(key)]


def test_writers_that_start_together_agree_on_one_private_key():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(developer_log.write, [[{"text": str(n)}] for n in range(8)]))
    assert sorted(texts()) == list("01234567")
    assert log_keys.key_file().stat().st_mode & 0o777 == 0o600


def test_the_key_may_be_kept_elsewhere_and_a_damaged_segment_costs_only_itself(tmp_path):
    developer_log.write([{"text": "first"}])
    [segment] = developer_log.folder().iterdir()
    segment.write_bytes(segment.read_bytes()[:-5])
    key = log_keys.key_file().rename(tmp_path / "safe.txt")
    developer_log.write([{"text": "second"}])
    with pytest.raises(ConfigError, match="--key"):
        texts()
    damaged, sound = texts(key)
    assert "cannot be read" in damaged and sound == "second"


def test_the_oldest_segments_go_by_age_and_by_size(monkeypatch):
    with monkeypatch.context() as past:
        past.setattr(time, "time_ns", lambda: int((time.time() - 7.01 * 86400) * 1e9))
        developer_log.write([{"text": "last week"}])
    developer_log.write([{"text": "a"}])
    assert texts() == ["a"]
    monkeypatch.setattr(developer_log, "KEPT_BYTES", 2 * developer_log.BLOCK_BYTES)
    for text in "bc":
        developer_log.write([{"text": text}])
    assert texts() == ["b", "c"]


def test_a_flood_is_cut_and_air_log_rotates(monkeypatch):
    monkeypatch.setattr(logs, "FILE_BYTES", 100)
    logbook.open_logs("builder", echo=False)
    for number in range(100):
        logging.getLogger("actors.any").warning("again %s", number)
    assert logbook.REPEATS <= len(texts()) <= 2 * logbook.REPEATS  # The minute may turn.
    assert all(0 < file.stat().st_size < 300 for file in logs.files())


def test_the_index_takes_writers_at_once_and_forgets_slowly(tmp_path, monkeypatch):
    many = [Project(tmp_path / os.fsdecode(b"p\xff%d" % n)) for n in range(8)]
    for project in many:
        (project.local / "sessions").mkdir(parents=True)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(project_index.remember, many))
    for patience, left in ((3600, many), (-1, many[1:])):
        monkeypatch.setattr(project_index, "MISSING_SECONDS", patience)
        away = many[0].root.rename(tmp_path / "unmounted")
        assert set(project_index.known_projects()) == set(many[1:])
        away.rename(many[0].root)
        assert set(project_index.known_projects()) == set(left)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_help_has_an_example_that_uses_real_options(name):
    top = air.get_command(click.Context(air), name)
    verbs = getattr(top, "commands", {})
    commands = {f"{name} {verb}": each for verb, each in verbs.items() if not each.hidden}
    for called, command in ({name: top} | commands).items():
        assert command.get_short_help_str()
        examples = command.help.partition("\b")[2].strip()
        assert examples, called
        for line in map(str.strip, examples.splitlines()):
            if line.startswith(f"air {called} ") and not isinstance(command, click.Group):
                given = line.removeprefix(f"air {called} ").split(" > ")[0].split(" | ")[0]
                words = shlex.split(given, comments=True)
                command.make_parser(click.Context(command)).parse_args(words)
