"""permissions.yaml: the user's, the project's, and what was answered with "always"."""

from bus.messages.policy import Amendment, Mode, Policy
from persistence.layout import Project


def load_policy(project: Project, mode: Mode | None = None) -> Policy:
    return Policy(mode=mode or "auto")


def remember(project: Project, amendment: Amendment) -> None:
    """Keep it for later sessions."""
