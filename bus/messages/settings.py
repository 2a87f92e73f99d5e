"""The user's settings as they travel: models.yaml to the gateway, config.yaml with each job."""

from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from bus.messages.base import Data
from bus.messages.hooks import Hooks


class Provider(Data):
    api: Literal["anthropic", "responses", "chat", "replay"]
    base_url: str | None = None  # For `replay`, the path of a recording.
    key_env: str | None = None
    context: PositiveInt | None = None
    max_output: PositiveInt | None = None
    effort: str | None = None
    temperature: NonNegativeFloat | None = None
    stall_seconds: PositiveFloat | None = None


class ModelSettings(Data):
    providers: dict[str, Provider]
    default: str  # PROVIDER/MODEL
    fast: str | None = None
    deep: str | None = None
    roles: dict[str, str] = {}  # Role -> tier or PROVIDER/MODEL.


class Tuning(Data):
    workers: PositiveInt = 4  # At once. They mostly wait for a model, so cores do not matter.
    minutes: PositiveFloat = 30  # A worker's soft time limit. The hard one comes as much later.
    diagnostics: Literal["code", "model"] = "code"  # Who reads a failed build's log.
    mine_every: NonNegativeInt = 10  # Messages of the user's; 0 stops the miner and the curator.
    tracker: Literal["files", "github"] = "files"  # Where a new goal is kept.
    ci_start_seconds: NonNegativeFloat = 30  # For a first check, where nothing shows any CI.
    ci_minutes: PositiveFloat = 120  # After that, a check that has not ended blocks its task.
    hooks: Hooks = {}
