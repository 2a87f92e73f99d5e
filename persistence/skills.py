"""Finds skills in the open SKILL.md format, those written for Claude Code included."""

from dataclasses import dataclass, field
from pathlib import Path

from persistence.errors import ConfigError
from persistence.frontmatter import Document, IsPrivate, entries, read_document
from persistence.layout import Project, home


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    folder: Path  # Its body may name files in here.
    metadata: dict[str, str]


@dataclass
class Library:
    skills: dict[str, Skill] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)  # By the folder's name.


def find_skills(project: Project, is_private: IsPrivate) -> Library:
    """Of two with one name, the one in the later place wins."""
    library = Library()
    mined = project.origin.root.resolve() / ".air/local/skills"  # The rest of `local` is private.
    places = (
        (mined, lambda file: is_private(file) and not Path(file).is_relative_to(mined)),
        (Path.home() / ".claude/skills", None),
        (home() / "skills", None),
        (project.root / ".claude/skills", is_private),
        (project.shared / "skills", is_private),
    )
    for place, check in places:
        for folder in entries(place):
            try:
                for file in entries(folder):
                    if file.name.lower() == "skill.md":
                        skill = _skill(read_document(file, check))
                        library.skills[skill.name] = skill
            except ConfigError as error:
                library.problems[folder.name.lower()] = str(error)
    return library


def _skill(document: Document) -> Skill:
    """Other keys are other agents' business."""
    fields, folder = document.fields, document.path.parent
    name, description = fields.get("name", folder.name), fields.get("description", "")
    for key, value in (("name", name), ("description", description)):
        if not isinstance(value, str):
            raise document.fault(key, f"`{key}` should be text. Put it in quotes.")
    given = fields.get("metadata")
    pairs = given.items() if isinstance(given, dict) else ()
    metadata = {key: value for key, value in pairs if isinstance(value, str)}
    return Skill(name.lower(), " ".join(description.split()), document.body, folder, metadata)
