"""A stage's method is a skill: the built-in one, or the user's or the project's of that name."""

from functools import partial
from pathlib import Path

from actors.context.prompts import tagged
from bus.messages.policy import Policy
from persistence.errors import ConfigError
from persistence.layout import Project
from persistence.settings.frontmatter import read_document
from persistence.settings.skills import find_skills
from persistence.text import printable
from tools.guard.paths import is_private, rules_allow_reading
from tools.masking import mask

BUILT_IN = Path(__file__).parent / "skills"


class Methods:
    def __init__(self, project: Project, policy: Policy) -> None:
        self._project, self._policy = project, policy
        self._library = find_skills(project, partial(is_private, project.root))

    def of(self, step: str) -> str:
        """Raises `ConfigError` for a faulty override: the built-in one is not what was wanted."""
        name = f"flow-{step}"
        if problem := self._library.problems.get(name):
            raise ConfigError(problem)
        skill = self._library.skills.get(name)
        # What a model has mined is no decision of anybody's about the method.
        if skill is None or skill.file.is_relative_to(self._project.local.resolve()):
            return tagged("method", read_document(BUILT_IN / name / "SKILL.md").body)
        if not rules_allow_reading(self._policy, self._project.root, str(skill.file)):
            raise ConfigError(f"{skill.file}: a rule in permissions.yaml withholds this skill.")
        return tagged("method", printable(mask(skill.body)))
