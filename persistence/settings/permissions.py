"""permissions.yaml: the user's, the project's, and what was answered with "always"."""

import re
import time
from pathlib import Path
from typing import Annotated, get_args

from pydantic import AfterValidator, BeforeValidator

from bus.messages.base import Data
from bus.messages.policy import Action, Amendment, Grants, Mode, Policy, Rule
from persistence.errors import ConfigError, StorageError
from persistence.git import Git, no_pulse
from persistence.layout import Project, home
from persistence.listing import enclosing_repository
from persistence.settings import trust
from persistence.settings.validation import read_yaml

MODES: tuple[Mode, ...] = get_args(Mode)  # The strictest comes first.
ALWAYS = "always.yaml"
RULE = r"^(\*|build|fetch( +[^\s/]+)?|(shell|unsandboxed|read|write|mcp|plugin)( +\S.*)?)$"


def _checked(rule: str) -> str:
    if not re.match(RULE, rule):
        raise ValueError(
            "a rule is `build`, `fetch` and a host name, or one of shell, unsandboxed, read, "
            "write, mcp, plugin and then a pattern, as in `deny: shell git push`"
        )
    return rule


class Permissions(Data):
    """One file. A rule is written as `deny: shell git push`."""

    mode: Annotated[Mode | None, BeforeValidator(lambda name: name and str(name).lower())] = None
    rules: list[dict[Action, Annotated[str, AfterValidator(_checked)]]] = []
    grants: Grants = Grants()
    build_grants: Grants = Grants()

    @property
    def parsed_rules(self) -> list[Rule]:
        written = ((act, text.split(None, 1)) for line in self.rules for act, text in line.items())
        return [
            Rule(action=a, tool=tool, pattern="".join(rest) or "*") for a, (tool, *rest) in written
        ]


def mode_named(name: str) -> Mode:
    for mode in MODES:
        if mode == name.lower():
            return mode
    raise ConfigError(f"There is no permission mode {name!r}. Use {' or '.join(MODES)}.")


def project_permissions(project: Project) -> Permissions:
    return read_yaml(project.shared / "permissions.yaml", Permissions)


def load_policy(project: Project, mode: Mode | None = None) -> Policy:
    """`mode` is the user's choice for this run, and outranks the files."""
    project = project.origin
    trusted = trust.standing(project) == "trusted"
    user, own = read_yaml(home() / "permissions.yaml", Permissions), project_permissions(project)
    usual = user.mode or "auto"
    if trusted:
        policy = Policy(
            mode=mode or own.mode or usual,
            rules=[*user.parsed_rules, *own.parsed_rules],
            grants=user.grants + own.grants,
            build_grants=user.build_grants + own.build_grants,
            project_trusted=True,
        )
    else:
        policy = Policy(
            mode=mode or min(usual, own.mode or usual, key=MODES.index),
            rules=user.parsed_rules,
            restrictions=own.parsed_rules,
            grants=user.grants,
            build_grants=user.build_grants,
        )
    stamp = {"project": str(project.root), "issued": time.time()}
    return policy.model_copy(update=stamp).amended(_remembered(project))


def trust_notice(project: Project) -> str:
    """One line, if the project's config is held back."""
    standing = trust.standing(project)
    if standing == "trusted" or (standing == "unknown" and not trust.config_of(project)):
        return ""
    state = "has changed since you trusted it" if standing == "changed" else "is not trusted"
    return f"This project's config {state}, so it can only tighten. See `air trust --show`."


def refuse_shipped_state(project: Project) -> None:
    """A stored session carries a policy, so it must never come with a clone."""
    top = enclosing_repository(project.root)
    if not (top and project.local.exists()):
        return
    git = Git(top / ".git", project.root, no_pulse, {"GIT_WORK_TREE": str(top)})
    linked = project.local.parent.is_symlink()
    try:
        tracked = git("ls-files", "--", ".air" if linked else ".air/local")
    except StorageError:
        return  # A copied worktree's `.git` points nowhere, and tracks nothing.
    if tracked:
        raise ConfigError(
            f"The repository tracks {project.local}, which only air may write. "
            "Remove it with `git rm -r .air/local`."
        )


def remember(project: Project, amendment: Amendment) -> None:
    """Keep it for later sessions."""
    import yaml

    old = _remembered(project)
    new = Amendment(
        rules=list(dict.fromkeys([*old.rules, *amendment.rules])),
        build_grants=old.build_grants + amendment.build_grants,
    )
    trust.record(project, ALWAYS, yaml.safe_dump(new.model_dump(exclude_defaults=True)))


def always_file(project: Project) -> Path:
    return trust.records(project) / ALWAYS


def _remembered(project: Project) -> Amendment:
    return read_yaml(always_file(project), Amendment)
