"""models.yaml and keys.yaml: which model each role uses, and with which key."""

import os
import re
from pathlib import Path
from typing import Any, Literal, get_args
from urllib.parse import urlsplit

from pydantic import BaseModel, RootModel, field_validator

from bus.messages.settings import ModelSettings, Provider
from persistence import layout
from persistence.atomic import write_private
from persistence.errors import ConfigError
from persistence.settings.parsing import (
    Location,
)
from persistence.settings.validation import place_in, read_yaml

Role = Literal[
    "main",
    "architect",
    "scheduler",
    "executor",
    "reviewer",
    "debugger",
    "verifier",
    "researcher",
    "compactor",
    "miner",
    "curator",
    "utility",
]
TIERS = ("default", "fast", "deep")
USUAL_TIERS = {"architect": "deep", "miner": "fast", "curator": "fast", "utility": "fast"}
BUILT_IN = {"anthropic": "anthropic", "openai": "responses"}  # Provider -> its API.
ANTHROPIC_DEFAULT = "anthropic/claude-opus-5-6"
OPENAI_DEFAULT = "openai/gpt-6.2-sol"
# The SDKs would use these too, so they are as secret as the providers' own variables.
SDK_SECRETS = {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY"}


class MissingKey(ConfigError):
    def __init__(self, variable: str, model: str) -> None:
        super().__init__(f"{model} needs a key. Set {variable}, or add it to {_keys_path()}.")
        self.variable = variable


class _ModelsFile(BaseModel, extra="forbid"):
    providers: dict[str, Provider] = {}
    default: str | None = None
    fast: str | None = None
    deep: str | None = None
    roles: dict[Role, str] = {}

    @field_validator("providers", mode="before")
    @classmethod
    def _amend_built_in(cls, given: object) -> object:
        """An entry for a built-in provider need only say what it changes."""
        if not isinstance(given, dict):
            return given
        return {
            name: _built_in(name) | entry if name in BUILT_IN and isinstance(entry, dict) else entry
            for name, entry in given.items()
        }


class _KeysFile(RootModel[dict[str, str]]):
    pass


def _built_in(name: str) -> dict[str, Any]:
    base_url = os.environ.get(f"{name.upper()}_BASE_URL", "").strip() or None
    return {"api": BUILT_IN[name], "base_url": base_url, "key_env": f"{name.upper()}_API_KEY"}


def _models_path() -> Path:
    return layout.home() / "models.yaml"


def _keys_path() -> Path:
    return layout.home() / "keys.yaml"


def load_models(choice: str | None = None) -> ModelSettings:
    """`choice` replaces the file's `default`."""
    file = read_yaml(_models_path(), _ModelsFile)
    settings = ModelSettings(
        providers={name: Provider(**_built_in(name)) for name in BUILT_IN} | file.providers,
        default=choice or file.default or _usual_default(),
        fast=file.fast,
        deep=file.deep,
        roles={str(role): model for role, model in file.roles.items()},
    )
    for role, model in settings.roles.items():
        if model not in TIERS and "/" not in model:
            raise ConfigError(
                f"{place_in(_models_path(), 'roles', role)}: unknown tier `{model}` for {role}. "
                f"Use {', '.join(TIERS)} or PROVIDER/MODEL."
            )
    for model in models_in_use(settings):
        try:
            provider_of(settings, model)
        except ConfigError as error:
            if not (location := _blamed(file, model, choice)):
                raise
            raise ConfigError(f"{place_in(_models_path(), *location)}: {error}") from error
    return settings


def _blamed(file: _ModelsFile, model: str, choice: str | None) -> Location:
    """Where the file spoils this model; empty if the fault lies elsewhere."""
    name, _, rest = model.partition("/")
    if rest and name in file.providers:
        return "providers", name, "base_url"
    uses: dict[Location, str | None] = {(tier,): getattr(file, tier) for tier in TIERS}
    uses |= {("roles", role): named for role, named in file.roles.items()}
    in_file = model != choice and not (rest and name in BUILT_IN)
    return next((location for location, named in uses.items() if in_file and named == model), ())


def _usual_default() -> str:
    known = _known_keys({"ANTHROPIC_API_KEY", "OPENAI_API_KEY"})
    return OPENAI_DEFAULT if known.keys() == {"OPENAI_API_KEY"} else ANTHROPIC_DEFAULT


def model_for(settings: ModelSettings, role: str, tier: str = "") -> str:
    """A tier that is not set means the default; if it is only this call's, the role's own."""
    wanted = settings.roles.get(role) or USUAL_TIERS.get(role, "default")
    if tier and (getattr(settings, tier) or wanted == "fast"):
        wanted = tier
    return (getattr(settings, wanted) or settings.default) if wanted in TIERS else wanted


def models_in_use(settings: ModelSettings) -> list[str]:
    usual = [model_for(settings, role) for role in get_args(Role)]
    return list(dict.fromkeys(filter(None, [*usual, settings.fast, settings.deep])))


def provider_of(settings: ModelSettings, model: str) -> tuple[str, Provider]:
    if not (found := re.fullmatch(r"([^/\s]+)/\S(.*\S)?", model)):
        raise ConfigError(
            f"{model!r} is not a model's name. Write PROVIDER/MODEL, as in {ANTHROPIC_DEFAULT}."
        )
    name = found[1]
    if (provider := settings.providers.get(name)) is None:
        raise ConfigError(
            f"Unknown provider `{name}` in {model}. Use one of {', '.join(settings.providers)}, "
            f"or add it under `providers` in {_models_path()}."
        )
    # Without an address, an SDK would send the user's code to its own vendor.
    if provider.base_url or name not in BUILT_IN:
        _check_address(name, provider)
    return name, provider


def _check_address(name: str, provider: Provider) -> None:
    try:
        url = urlsplit(provider.base_url or "")
        sound = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        sound = False
    if not (provider.base_url if provider.api == "replay" else sound):
        variable = f", or {name.upper()}_BASE_URL" if name in BUILT_IN else ""
        raise ConfigError(
            f"Provider `{name}` needs an address like http://127.0.0.1:8080/v1. "
            f"Set its `base_url` in {_models_path()}{variable}."
        )


def saved_keys() -> dict[str, str]:
    """Variable -> key."""
    return read_yaml(_keys_path(), _KeysFile).root


def _known_keys(variables: set[str]) -> dict[str, str]:
    saved = saved_keys()
    keys = {v: os.environ.get(v, "").strip() or saved.get(v, "").strip() for v in variables}
    return {variable: key for variable, key in keys.items() if key}


def load_keys(settings: ModelSettings) -> dict[str, str]:
    """Provider name -> key. The environment comes before keys.yaml."""
    known = _known_keys(key_variables(settings))
    return {name: known[p.key_env] for name, p in settings.providers.items() if p.key_env in known}


def save_key(variable: str, key: str) -> None:
    import yaml

    path = _keys_path()
    keys = saved_keys() | {variable: key.strip()}
    try:
        write_private(path, yaml.safe_dump(keys).rstrip())
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}. Set {variable}.") from error


def require_keys(settings: ModelSettings, keys: dict[str, str]) -> None:
    for model in models_in_use(settings):
        name, provider = provider_of(settings, model)
        if provider.key_env and name not in keys:
            raise MissingKey(provider.key_env, model)
        if name in keys and not (keys[name].isascii() and keys[name].isprintable()):
            raise ConfigError(f"{provider.key_env} has characters that no key has. Copy it again.")


def key_variables(settings: ModelSettings) -> set[str]:
    return SDK_SECRETS | {p.key_env for p in settings.providers.values() if p.key_env}
