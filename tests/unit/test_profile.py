"""The scan, the profile, and project.json's schema."""

import json
import os

import pytest

from actors.context.facts import project_facts
from actors.context.profiling import evident_profile, profile_in
from persistence import scan
from persistence.errors import ConfigError, StorageError
from persistence.layout import PROJECT_FILE, Project
from persistence.settings import profile
from persistence.settings.project_file import parse_project_file
from tests.support.host import Bench
from tests.support.projects import SOUND, lay_out

OLD = '{"build": {"preset": "dev"}, "tests": {"excused": ["slow"]}, "队": 1}'


@pytest.fixture
def project(tmp_path):
    lay_out(tmp_path, SOUND | {PROJECT_FILE: OLD}, git=False)
    return Project(tmp_path)


def test_a_rescan_reads_only_what_changed_and_odd_entries_do_no_harm(project, monkeypatch):
    monkeypatch.setattr(scan, "SETTLED_NANOSECONDS", -(10**9))
    (project.root / "src/loop").symlink_to("..")
    os.mkfifo(project.root / "pipe")
    os.mkdir(bytes(project.root) + b"/odd\xff\n")
    first = scan.scan_project(project)
    assert (first.files, first.reread, first.complete) == (5, 4, True)
    assert scan.scan_project(project).reread == 0

    (project.root / "tests").rename(project.root / "checks")
    again = scan.scan_project(project)
    assert again.reread == 2 and "checks" in again.folders and "tests" not in again.folders
    (project.local / scan.CACHE).write_text("[1")
    assert scan.scan_project(project).files == 5


def test_a_scan_out_of_time_has_the_top_and_says_so(project):
    partial = scan.scan_project(project, seconds=0)
    assert list(partial.folders) == [""] and not partial.complete


def test_code_tells_own_sources_from_tests_and_foreign_ones(project):
    more = ("third_party/z/z.c", "out/CMakeFiles/id.c", "lib/unit_tests/a/a.cc", ".venv/a.py")
    lay_out(project.root, dict.fromkeys(more, ""), git=False)
    assert evident_profile(project.root, scan.scan_project(project)) == {
        "languages": "C++",
        "build_system": "CMake",
        "source_folders": "src",
        "test_folders": "tests, lib/unit_tests",
        "third_party": "third_party",
        "generated": "out",
    }


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ('So {x}:\n```json\n{"profile": {"Kind": ["a", "b\\nc"]}}\n```', {"kind": "a, b c"}),
        ('{"kind": null, "summary": "Unknown", "standard": 17}', {"standard": "17"}),
        ('{"build": {"command": "make"}, "kind": {"a": 1}}', {}),
        ('{"kind": "\\u001b[32mtool\\u0000"}', {"kind": "tool"}),
        ('{"kind": "cut', {}),
    ],
)
def test_a_reply_gives_what_it_can(reply, found):
    assert profile_in(reply) == found


def test_migration_keeps_the_users_keys_and_the_id_stays(project):
    file = project.root / PROJECT_FILE
    assert profile.save_profile(project, {"kind": "library"}, {}).read_text() == OLD
    first = json.loads(file.read_text())
    assert json.loads(OLD).items() <= first.items() and first["schema_version"] == 1
    assert first["profile"]["summary"] == "unknown" and not profile.users_fields(project)

    file.write_text(file.read_text().replace("library", "plugin"))
    assert profile.users_fields(project) == {"kind": "plugin"}
    assert profile.save_profile(project, {}, {}) is None
    assert json.loads(file.read_text())["project_id"] == first["project_id"]


def test_a_failed_migration_is_rolled_back(project):
    (project.local / profile.PROPOSED).mkdir(parents=True)
    with pytest.raises(StorageError, match="stays as it was"):
        profile.save_profile(project, {}, {})
    assert (project.root / PROJECT_FILE).read_text() == OLD


def test_a_newer_schema_is_refused_as_such():
    with pytest.raises(ConfigError, match="Upgrade air"):
        parse_project_file(b'{"schema_version": 2, "build": {"new": 1}}')


def test_the_project_layer_has_the_profile_and_names_the_folders_that_are_left(project):
    files = {f"part{n}/a_rather_long_name_{m}.cpp": "" for n in range(3) for m in range(25)}
    lay_out(project.root, files | {"tests/unit/a.cpp": ""}, git=False)
    profile.save_profile(project, {"kind": "library"}, {})
    with Bench(project.root) as bench:
        facts = project_facts(bench.workspace)
    assert "\nkind: library\n" in facts and "unknown" not in facts
    assert "more folders: " in facts and facts.endswith("tests/unit/")


def test_a_folder_that_cannot_be_read_is_named_and_the_scan_goes_on(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):  # No mode keeps root out.
        if path.endswith("/locked"):
            raise PermissionError(path)
        return real(path)

    for name in ("locked", "open"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.cpp").touch()
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        found = scan.scan_project(Project(tmp_path))
    assert (found.unreadable, found.files, found.complete) == (["locked"], 1, True)
    assert scan.scan_project(Project(tmp_path)).files == 2
