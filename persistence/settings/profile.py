"""The profile in project.json. It only describes: nothing in it is run, or excuses a test."""

import json
import re
import time
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from persistence.atomic import put, write_whole
from persistence.errors import ConfigError, StorageError
from persistence.layout import PROJECT_FILE, Project
from persistence.settings.parsing import has_comments, parse_json
from persistence.settings.project_file import SCHEMA_VERSION, parse_project_file
from persistence.text import printable

UNKNOWN = "unknown"
VALUE_CHARACTERS = 200  # Every conversation carries the profile.
CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f]")  # What a paste from a terminal brings.
PROPOSED = "state/proposed-profile.json"  # A value that differs from this is a person's.

Profile = dict[str, str]


class Field(NamedTuple):
    meaning: str
    related: tuple[str, ...] = ()


FIELDS = {
    "summary": Field("what the project is, in one sentence", ("kind",)),
    "kind": Field("library, application, firmware or the like", ("summary",)),
    "languages": Field("the main one first", ("standard", "build_system", "test_framework")),
    "standard": Field("such as C++20", ("languages",)),
    "build_system": Field("such as CMake", ("test_framework", "generated")),
    "test_framework": Field("such as GoogleTest", ("test_folders", "third_party")),
    "source_folders": Field("the project's own code", ("test_folders", "third_party")),
    "test_folders": Field("its tests", ("test_framework", "source_folders")),
    "third_party": Field("folders of other people's code", ("source_folders", "languages")),
    "generated": Field("folders of build output or generated code", ("source_folders",)),
}


def known_fields(given: object) -> Profile:
    """Whatever is usable of a profile, from a model or a person."""
    pairs = given.items() if isinstance(given, Mapping) else ()
    texts = {str(name).lower(): _as_text(value) for name, value in pairs}
    return {
        name: texts[name] for name in FIELDS if texts.get(name, "").lower() not in ("", UNKNOWN)
    }


def _as_text(value: object) -> str:
    parts = value if isinstance(value, list) else [value]
    text = ", ".join(str(part) for part in parts if type(part) in (str, int, float))
    return printable(" ".join(CONTROLS.sub(" ", text).split()))[:VALUE_CHARACTERS]


def stored_profile(project: Project) -> Profile:
    return known_fields(_document(_content(project)).get("profile"))


def users_fields(project: Project) -> Profile:
    """Those that a person has set, or that came with the repository. No proposal replaces them."""
    try:
        proposed = known_fields(json.loads((project.local / PROPOSED).read_bytes()))
    except (FileNotFoundError, ValueError):
        proposed = {}
    return {name: v for name, v in stored_profile(project).items() if proposed.get(name) != v}


def needs_migration(project: Project) -> bool:
    content = _content(project)
    return content is not None and parse_project_file(content).schema_version < SCHEMA_VERSION


def save_profile(project: Project, profile: Profile, users: Profile) -> Path | None:
    """`users` is a person's share of it. Returns the backup, if it was migrated or had comments."""
    old, file = _content(project), project.root / PROJECT_FILE
    document = _document(old)
    if not isinstance(earlier := document.get("profile", {}), dict):
        raise ConfigError(f"{PROJECT_FILE}: `profile` is not an object. Rename or remove that key.")
    head = {"schema_version": SCHEMA_VERSION, "project_id": document.get("project_id")}
    head["project_id"] = head["project_id"] or str(uuid.uuid4())
    fields = {name: profile.get(name, UNKNOWN) for name in FIELDS}
    document = head | document | head | {"profile": earlier | fields}
    new = (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode(
        errors="backslashreplace"
    )
    (state := project.local / "state").mkdir(parents=True, exist_ok=True)
    backup = None
    if old is not None and (needs_migration(project) or has_comments(old)):
        backup = state / f"project-{time.strftime('%Y%m%d-%H%M%S')}.json"
        backup.write_bytes(old)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, new)
        parse_project_file(file.read_bytes())
        proposed = {name: value for name, value in profile.items() if name not in users}
        put(project.local / PROPOSED, json.dumps(proposed))
    except (OSError, ConfigError) as error:
        if _content(project) != old:
            file.unlink() if old is None else write_whole(file, old)
        raise StorageError(f"{PROJECT_FILE} stays as it was, as saving failed: {error}") from error
    return backup


def _content(project: Project) -> bytes | None:
    file = project.root / PROJECT_FILE
    return file.read_bytes() if file.exists() else None


def _document(content: bytes | None) -> dict[str, Any]:
    """As the user wrote it, with no defaults filled in."""
    parse_project_file(content)
    return dict(parse_json(PROJECT_FILE, content or b"") or {})
