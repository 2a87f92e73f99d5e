"""Starts a session's cluster, once the settings that it needs are known to be sound."""

import os
from importlib import import_module
from pathlib import Path

from actors.runtime.cluster import Cluster
from bus.messages.cluster import OpenCluster
from bus.messages.conversation import ModelChosen
from bus.messages.settings import ModelSettings
from bus.messages.store import Fetch
from persistence.errors import ConfigError
from persistence.layout import PROJECT_FILE, Project, Session
from persistence.local import prepare_local
from persistence.secrets import secret_files, secret_variables, secrets_in
from persistence.settings.models import key_variables, load_keys, load_models, require_keys
from persistence.settings.permissions import refuse_shipped_state
from persistence.settings.project_file import parse_project_file
from persistence.text import printable
from toolchain.cpp.systems import systems
from toolchain.language import languages
from toolchain.plugins import require_sound, third_party
from tools import masking
from ui.journal import stored


def models_for(session: Session | None, choice: str | None) -> ModelSettings:
    """A session keeps the model that was last chosen in it."""
    if choice is None and session and session.database.exists():
        with stored(session) as journal:
            for entry in journal.read(Fetch(stream="job", types=[ModelChosen.type])):
                assert isinstance(entry.message, ModelChosen)
                choice = entry.message.model
    return load_models(choice)


def known_secrets(project: Project, models: ModelSettings | None = None) -> dict[str, str]:
    """Value -> name. This process masks them too from now on."""
    secrets = secret_variables(os.environ)
    for file in (*secret_files(project.root), *secret_files(Path.home() / ".ssh", folders=1)):
        secrets |= secrets_in(file)
    for provider, key in load_keys(models).items() if models else ():
        secrets.setdefault(key, f"{provider} key")
    masking.learn(secrets)
    return secrets


def start_cluster(
    project: Project, session: Session | None, models: ModelSettings, *, tied: bool
) -> Cluster:
    """With no `session`, a new one."""
    keys = load_keys(models)
    require_keys(models, keys)
    if printable(str(project.root)) != str(project.root):
        raise ConfigError(f"The path {str(project.root)!r} is not UTF-8. Rename the folder.")
    if (project.root / PROJECT_FILE).exists():  # Now, and not only at the gate.
        parse_project_file((project.root / PROJECT_FILE).read_bytes())
    if third_party():
        _require_sound_plugins()
    prepare_local(project)
    folder = (session or project.new_session()).folder
    order = OpenCluster(
        root=str(project.root),
        session=str(folder),
        models=models,
        keys=keys,
        secrets=known_secrets(project, models),
        tied=tied,
    )
    return Cluster.start(order, key_variables(models))


def cluster_for(
    project: Project, session: Session | None, model: str | None, *, tied: bool
) -> tuple[Cluster, bool]:
    """The session's cluster, and whether we have started it."""
    refuse_shipped_state(project)
    if session and (cluster := Cluster.find(session)):
        return cluster, False
    return start_cluster(project, session, models_for(session, model), tied=tied), True


def _require_sound_plugins() -> None:
    """Here, as an actor could only crash."""
    from toolchain.cpp.framework import frameworks

    require_sound(languages, systems, frameworks, lambda: import_module("tools.catalog"))
