"""config.yaml: the user's, and over it that of a project which they trust."""

import hashlib
from typing import Annotated

from pydantic import Field

from bus.messages.hooks import Hooks
from bus.messages.settings import Tuning
from persistence.errors import ConfigError
from persistence.layout import Project, home
from persistence.nodes.machines import NAME, Node
from persistence.nodes.tickets import admissions
from persistence.settings import claude_hooks, trust
from persistence.settings.hook_scripts import scripts_named
from persistence.settings.validation import read_yaml

HERE, ALL = "local", "all"


class ConfigFile(Tuning):
    nodes: dict[Annotated[str, Field(pattern=f"^{NAME}$")], Node] = {}
    run_on: str = ""  # The default of --on.

    @property
    def tuning(self) -> Tuning:
        """The part that travels with a job."""
        return Tuning(**{name: getattr(self, name) for name in Tuning.model_fields})

    def nodes_named(self, names: str | None) -> list[str]:
        """As `--on` takes them; None for the default."""
        wanted = (self.run_on if names is None else names).replace(",", " ").split()
        if wanted in ([], [HERE]):
            return []
        if wanted == [ALL] and self.nodes:
            return list(self.nodes)
        for name in wanted:
            self.node(name)
        return list(dict.fromkeys(wanted))

    def node(self, name: str) -> Node:
        if name not in self.nodes:
            known = f"Use one of {', '.join(self.nodes)}, or add" if self.nodes else "Add"
            raise ConfigError(
                f"There is no node `{name}`. {known} it to {home() / 'config.yaml'}, "
                f"as in `nodes: {{{name}: {{ssh: me@host}}}}`."
            )
        return self.nodes[name]


def load_config(project: Project) -> ConfigFile:
    config = read_yaml(home() / "config.yaml", ConfigFile)
    standing = {name: Node(ticket=name, patience=a.patience) for name, a in admissions().items()}
    config = config.model_copy(update={"nodes": standing | config.nodes})
    if not trust.is_granted(project, files := trust.config_of(project)):
        return config.model_copy(update={"hooks": _pinned(project, config.hooks)})
    own = read_yaml(project.shared / "config.yaml", ConfigFile)
    given = {name: getattr(own, name) for name in own.model_fields_set}
    theirs = claude_hooks.imported(project.root, files).hooks
    hooks = _pinned(project, config.hooks, own.hooks, theirs)
    both = {"nodes": config.nodes | own.nodes, "hooks": hooks}
    return config.model_copy(update=given | both)


def _pinned(project: Project, *files: Hooks) -> Hooks:
    """Those of all the files, each with its scripts as they are now."""
    hooks: Hooks = {}
    for moment, listed in (entry for file in files for entry in file.items()):
        for hook in listed:
            scripts = scripts_named(hook.run, project.root).items()
            hashes = {name: hashlib.sha256(content).hexdigest() for name, content in scripts}
            hooks.setdefault(moment, []).append(hook.model_copy(update={"scripts": hashes}))
    return hooks
