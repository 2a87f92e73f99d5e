"""The specialists that a project can use: the built-in ones, the user's and its own."""

from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from actors.specialists.definition import specialist_from
from bus.messages.task import Specialist
from persistence.errors import ConfigError
from persistence.layout import Project, home
from persistence.settings.frontmatter import entries, read_document
from persistence.settings.skills import find_skills
from persistence.text import printable
from tools.guard.paths import is_private

BUILT_IN = Path(__file__).parent


@dataclass
class Roster:
    specialists: dict[str, Specialist] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # One for each file that was left out.


def load_roster(project: Project) -> Roster:
    """Of two with one name, the later place's wins, but a project cannot change its own judges."""
    roster, private = Roster(), partial(is_private, project.root)
    library = cache(partial(find_skills, project, private))  # Read only if a skill is named.
    places = ((BUILT_IN, None), (home() / "agents", None), (project.shared / "agents", private))
    for place, check in places:
        panel = {one.name for one in roster.specialists.values() if one.panel and check}
        try:
            files = [file for file in entries(place) if _defines_one(file)]
        except ConfigError as error:
            roster.problems.append(printable(str(error)))
            continue
        for file in files:
            try:
                document = read_document(file, check)
                specialist = specialist_from(document, partial(library, not check))
                if specialist.name in panel:
                    cure = "Give it another name, or move it to ~/.air/agents."
                    raise document.fault("name", f"a project cannot replace a panel member. {cure}")
                roster.specialists[specialist.name] = specialist
            except ConfigError as error:
                roster.problems.append(printable(f"A specialist is left out. {error}"))
    return roster


def _defines_one(file: Path) -> bool:
    return file.suffix.lower() == ".md" and file.stem.lower() != "readme"
