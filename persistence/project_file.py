""".air/shared/project.json: what the user has settled about a project."""

import json

from pydantic import BaseModel, ValidationError

from persistence.errors import ConfigError
from persistence.layout import PROJECT_FILE


class TestSettings(BaseModel, extra="forbid"):
    # Names of tests and paths of files, or globs, that may fail, be edited or check less.
    excused: list[str] = []


class BuildSettings(BaseModel, extra="forbid"):
    system: str = ""  # Where the root has several.
    preset: str = ""  # CMake's.
    tree: str = ""  # An existing build tree of the user's.
    options: list[str] = []  # For configuring air's own tree.


class ProjectFile(BaseModel, extra="allow"):
    build: BuildSettings = BuildSettings()
    tests: TestSettings = TestSettings()


def parse_project_file(content: bytes | None) -> ProjectFile:
    try:
        return ProjectFile.model_validate(
            json.loads(content) if content and content.strip() else {}
        )
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "the file"
        raise ConfigError(f"{PROJECT_FILE}: `{where}`: {fault['msg']}. Correct it.") from error
    except ValueError as error:
        raise ConfigError(f"{PROJECT_FILE} is not JSON: {error}. Correct it.") from error
