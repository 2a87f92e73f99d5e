"""Whether the keys, the model services and the nodes answer. No model is asked, so it is free."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from actors.gateway.connection import Endpoint
from actors.gateway.faults import Fault
from actors.gateway.listing import unlisted
from actors.nodes.checkup import check_up
from bus.messages.settings import ModelSettings
from persistence.errors import ConfigError
from persistence.layout import Project, home
from persistence.nodes.machines import Node
from persistence.settings.models import (
    key_variables,
    load_keys,
    load_models,
    models_in_use,
    provider_of,
    require_keys,
    saved_keys,
)
from persistence.settings.tuning import load_config
from persistence.settings.validation import place_in
from ui.doctor.check import Check, Status, fault
from ui.words import gigabytes

NODES_AT_ONCE = 16


def models(choice: str | None) -> Iterator[Check]:
    """Only the providers in use are asked, and none without its key."""
    saved, file = saved_keys(), home() / "keys.yaml"
    settings = load_models(choice)
    if saved and file.stat().st_mode & 0o077:
        yield Check("keys", "warn", f"Others may read {file}", f"Run `chmod 600 {file}`.")
    # The name is not quoted: it may be a key that was written in the wrong place.
    for name in sorted(saved.keys() - key_variables(settings)):
        cure = "Correct its spelling, or name it as a provider's `key_env`."
        yield Check("keys", "warn", f"{place_in(file, name)}: no provider uses this", cure)
    keys, used = load_keys(settings), dict[str, list[str]]()
    for model in models_in_use(settings):
        used.setdefault(provider_of(settings, model)[0], []).append(model)
    for name, names in used.items():
        try:
            require_keys(ModelSettings(providers=settings.providers, default=names[0]), keys)
        except ConfigError as error:
            yield fault(f"key {name}", "fail", str(error))
            continue
        endpoint = Endpoint(settings.providers[name], keys.get(name))
        if variable := endpoint.provider.key_env:
            source = file if saved.get(variable, "").strip() == keys[name] else "the environment"
            yield Check(f"key {name}", "ok", f"{variable} is set, in {source}")
        yield _endpoint(f"endpoint {name}", endpoint, [m.partition("/")[2] for m in names])


def _endpoint(name: str, endpoint: Endpoint, wanted: list[str]) -> Check:
    address = endpoint.provider.base_url or "The vendor's service"
    if endpoint.provider.api == "replay":
        if Path(address).expanduser().is_file():
            return Check(name, "ok", f"The recording {address}")
        return Check(name, "fail", f"{address} is missing", "Correct its `base_url`.")
    unsure = "Check the provider's `base_url`, unless this server has no list of models."
    try:
        missing = unlisted(endpoint, wanted)
    except Fault as error:
        if error.reason.startswith("The service does not know"):
            return Check(name, "warn", f"{address} answers, but with 404", unsure)
        key = endpoint.provider.key_env or "the provider's `key_env`"
        return Check(name, "fail", error.reason, error.cure.replace("{key}", key))
    except ValueError:
        return Check(name, "warn", f"{address} answers, but not with a list of models", unsure)
    if missing:
        cure = "Correct the name in models.yaml or --model, unless it is an alias."
        return Check(name, "warn", f"{address} does not list {', '.join(missing)}", cure)
    return Check(name, "ok", f"{address} answers, for {', '.join(wanted)}")


def nodes(project: Project) -> Iterator[Check]:
    """One that is down fails only if requests run on it by default."""
    settings = load_config(project)
    needed = settings.nodes_named(None)
    with ThreadPoolExecutor(NODES_AT_ONCE) as pool:
        yield from pool.map(
            lambda name: _node(name, settings.nodes[name], "fail" if name in needed else "warn"),
            settings.nodes,
        )


def _node(name: str, node: Node, bad: Status) -> Check:
    found, title = check_up(name, node), f"node {name}"
    if "`air node install" in found.problem:
        return fault(title, bad, found.problem)
    if found.problem:
        way = f"`{node.way}`" if node.ssh else "its `launch` command"  # Which may hold a password.
        cure = f"See that {way} works with no question."
        return Check(
            title, bad, found.problem, "Run `air node join` there." if node.ticket else cure
        )
    if not found.compilers:
        return Check(title, "warn", "It has no C++ compiler", "Install one there.")
    about = f"{found.cores} cores, {gigabytes(found.memory)}, {' '.join(found.compilers)}"
    if not found.sandbox:
        return Check(title, "warn", f"{about}, but no sandbox", "Run `air doctor` there.")
    return Check(title, "ok", about)
