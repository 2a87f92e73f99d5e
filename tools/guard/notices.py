"""What the user is told of their protection and their settings before the first job."""

from bus.messages.policy import Policy
from persistence.layout import Project
from persistence.settings.permissions import trust_notice
from persistence.settings.project_file import ignored_keys
from tools.sandbox.runners import sandbox_problem


def protection_notices(project: Project, policy: Policy) -> list[str]:
    problem = "" if policy.mode == "trusted" else sandbox_problem()
    exposed = problem and f"There is no sandbox, so commands ask first. {problem}"
    return [line for line in (trust_notice(project), exposed, *ignored_keys(project)) if line]
