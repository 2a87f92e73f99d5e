"""What a tool is: a model of its arguments that can run itself."""

from abc import abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from bus.messages.conversation import ToolOutput, ToolSpec
from bus.messages.policy import Confinement
from toolchain.profile import Runner
from tools.background import Background
from tools.host import Host

UNKNOWN_OUTCOME = (
    "air was restarted while this ran, so its outcome is unknown: it may have run in part, "
    "in full or not at all. Check its effects before you run it again."
)


class ToolError(Exception):
    """A call that cannot be carried out. The text tells the model how to mend it."""


@dataclass(frozen=True)
class Workspace:
    root: Path  # Absolute, with links resolved.
    host: Host
    runner: Runner
    seen: dict[str, str] = field(default_factory=dict)  # Every `ToolOutput.seen` so far, merged.
    confinement: Confinement = field(default_factory=Confinement)  # That of `runner`.
    background: Background = field(default_factory=Background)


class Arguments(BaseModel):
    """Something that a model can call. Its docstring is the description that the model reads."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    name: ClassVar[str]
    # After a crash: run it again, look at the file's hash, or report an unknown outcome.
    recovery: ClassVar[Literal["rerun", "settle", "never"]] = "rerun"
    writes: ClassVar[bool] = False  # It may change the tree, so a snapshot must come first.

    @property
    def subject(self) -> str:
        """What the call is about, for people: its first argument."""
        return next((str(value) for _, value in self if value), "")

    @classmethod
    def spec(cls) -> ToolSpec:
        whole = cls.model_json_schema()
        schema = _lean(whole, whole.pop("$defs", {}))
        description = " ".join(schema.pop("description").split())
        return ToolSpec(name=cls.name, description=description, input_schema=schema)

    @classmethod
    def parse(cls, arguments: dict[str, Any]) -> Self:
        # Some models spell "not given" as null.
        given = {key: value for key, value in arguments.items() if value is not None}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            shown = cls.spec().input_schema["properties"]
            usage = (key + "?" * (not cls.model_fields[key].is_required()) for key in shown)
            raise ToolError(
                f"Bad arguments ({'; '.join(faults)}). Call {cls.name}({', '.join(usage)})."
            ) from error


class Tool(Arguments):
    @abstractmethod
    def run(self, workspace: Workspace) -> ToolOutput: ...


def _lean(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Drop what costs tokens in every request and tells a model nothing."""
    if "$ref" in schema:  # Not every service follows one.
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    noise = ("title", "default", "additionalProperties", "minLength", "minimum", "exclusiveMinimum")
    lean = {key: value for key, value in schema.items() if key not in noise}
    if "properties" in lean:
        lean["properties"] = {k: _lean(v, definitions) for k, v in lean["properties"].items()}
    if "items" in lean:
        lean["items"] = _lean(lean["items"], definitions)
    return lean
