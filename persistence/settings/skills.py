"""Finds skills in the open SKILL.md format, those written for Claude Code included."""

from dataclasses import dataclass, field
from pathlib import Path

from persistence.errors import ConfigError
from persistence.layout import Project, home
from persistence.settings.frontmatter import Document, IsPrivate, entries, read_document


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    file: Path
    metadata: dict[str, str]
    for_models: bool = True  # A model may choose to load it.
    users_own: bool = False  # It is not from the project.

    @property
    def folder(self) -> Path:
        """Its body may name files in here."""
        return self.file.parent


@dataclass
class Library:
    skills: dict[str, Skill] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)  # By the folder's name.


def find_skills(project: Project, is_private: IsPrivate, users_first: bool = False) -> Library:
    """Of two with one name the later place's wins; with `users_first`, never over the user's."""
    library = Library()
    mined = project.origin.root.resolve() / ".air/local/skills"  # The rest of `local` is private.
    places = (
        (mined, lambda file: is_private(file) and not Path(file).is_relative_to(mined)),
        (Path.home() / ".claude/skills", None),
        (home() / "skills", None),
        (project.root / ".claude/skills", is_private),
        (project.shared / "skills", is_private),
    )
    taken: set[str] = set()
    for place, check in places:
        try:
            folders = entries(place)
        except ConfigError as error:
            library.problems[str(place)], folders = str(error), []
        for folder in folders:
            try:
                for file in entries(folder):
                    if file.name.lower() == "skill.md":
                        skill = _skill(read_document(file, check), users_own=not check)
                        if not (check and skill.name in taken):
                            library.skills[skill.name] = skill
            except ConfigError as error:
                library.problems[folder.name.lower()] = str(error)
        if users_first and not check:
            taken = {*library.skills, *library.problems}
    return library


def _skill(document: Document, users_own: bool) -> Skill:
    """Other keys are other agents' business."""
    fields, file = document.fields, document.path
    name, description = fields.get("name", file.parent.name), fields.get("description", "")
    for key, value in (("name", name), ("description", description)):
        if not isinstance(value, str):
            raise document.fault(key, f"`{key}` should be text. Put it in quotes.")
    given = fields.get("metadata")
    pairs = given.items() if isinstance(given, dict) else ()
    texts = ((key.lower(), " ".join(map(str, v)) if isinstance(v, list) else v) for key, v in pairs)
    metadata = {key: value for key, value in texts if isinstance(value, str)}
    for_models = str(fields.get("disable-model-invocation")).lower() not in ("true", "yes")
    description = " ".join(description.split())
    return Skill(name.lower(), description, document.body, file, metadata, for_models, users_own)
