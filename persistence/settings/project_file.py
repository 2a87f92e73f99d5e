""".air/shared/project.json: what the user has settled about a project."""

from pydantic import BaseModel, PositiveInt

from persistence.errors import ConfigError
from persistence.layout import PROJECT_FILE, Project
from persistence.settings.parsing import content_of, parse_json, place_of, unknown_key
from persistence.settings.validation import validated

PROFILED = ("project_id", "profile")  # `air init` writes them, and profile.py reads them.
REMARKS = ("$", "_", "//")  # As `$schema` and `_comment` begin.
SCHEMA_VERSION = 1
CHOICE = "build-system"  # In .air/local, as an answer is no change to the project.


class TestSettings(BaseModel, extra="forbid"):
    # Names of tests and paths of files, or globs, that may fail, be edited or check less.
    excused: list[str] = []


class BuildSettings(BaseModel, extra="forbid"):
    system: str = ""  # Where the root has several.
    parts: dict[str, list[str]] = {}  # The languages in each folder, in place of those found.
    preset: str = ""  # CMake's.
    tree: str = ""  # An existing build tree of the user's.
    options: list[str] = []  # For configuring air's own tree.
    command: str = ""  # A shell command that builds, in place of any build system.
    test: str = ""  # A shell command that tests what `command` built.
    compile_commands: str = ""  # Where `command` leaves its compile_commands.json.
    # Turns a hang into a failure where one command, such as `make check`, runs every test.
    test_seconds: PositiveInt = 600


class ProjectFile(BaseModel, extra="allow"):
    schema_version: int = 0  # A file that `air init` has not written has none.
    build: BuildSettings = BuildSettings()
    tests: TestSettings = TestSettings()


def parse_project_file(content: bytes | None) -> ProjectFile:
    document = parse_json(PROJECT_FILE, content or b"")
    _refuse_newer(document)
    settings = validated(ProjectFile, document, PROJECT_FILE, content or b"")
    for key in _foreign_keys(settings):
        if cure := _cure_of(key):
            place = place_of(PROJECT_FILE, content or b"", [key])
            raise ConfigError(f"{place}: unknown key `{key}`. {cure}, or remove it.")
    return settings


def _cure_of(key: str) -> str:
    """Empty unless the key was plainly meant for air."""
    from difflib import get_close_matches

    if meant := get_close_matches(key.lower(), [*ProjectFile.model_fields, *PROFILED], 1, 0.75):
        return f"Write `{meant[0]}`"
    for section, kind in (("build", BuildSettings), ("tests", TestSettings)):
        if (inner := key.lower().removeprefix(f"{section}.")) in kind.model_fields:
            return f'Write it as `"{section}": {{"{inner}": ...}}`'
    return ""


def _foreign_keys(settings: ProjectFile) -> list[str]:
    extra = settings.model_extra or ()
    return [key for key in extra if key not in PROFILED and not key.startswith(REMARKS)]


def ignored_keys(project: Project) -> list[str]:
    """A notice for each. They stop nothing, as a teammate's newer air may have written them."""
    content = content_of(project.root / PROJECT_FILE)
    try:
        keys = _foreign_keys(parse_project_file(content))
    except ConfigError:  # Whatever needs the file says so; a request to mend it must still pass.
        return []
    return [f"{place_of(PROJECT_FILE, content, [key])}: {unknown_key(key)}" for key in keys]


def _refuse_newer(document: object) -> None:
    """Before its other keys are judged, as they may mean something else by now."""
    version = document.get("schema_version") if isinstance(document, dict) else None
    if str(version).isdecimal() and int(str(version)) > SCHEMA_VERSION:
        raise ConfigError(
            f"{PROJECT_FILE} has schema {version}, newer than {SCHEMA_VERSION}. Upgrade air."
        )


def build_settings(project: Project) -> BuildSettings:
    """The project's own, or else with the system that the user chose when asked."""
    file, choice = project.root / PROJECT_FILE, project.origin.local / CHOICE
    settings = parse_project_file(file.read_bytes() if file.exists() else None).build
    if settings.system or not choice.exists():
        return settings
    return settings.model_copy(update={"system": choice.read_text().strip()})


def remember_system(project: Project, system: str) -> None:
    project.origin.local.mkdir(parents=True, exist_ok=True)
    (project.origin.local / CHOICE).write_text(system)
