"""Checks a settings file against its model. Every fault names its line and its cure."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from persistence.errors import ConfigError
from persistence.settings.parsing import (
    Location,
    Name,
    content_of,
    parse_yaml,
    place_of,
    unknown_key,
)

Model = TypeVar("Model", bound=BaseModel)


def read_yaml(path: Path, model: type[Model]) -> Model:
    """A missing or empty file gives the model's defaults."""
    content = content_of(path)
    return validated(model, parse_yaml(path, content), path, content)


def validated(model: type[Model], data: Any, name: Name, content: bytes) -> Model:
    """`data` is what was parsed from `content`, a YAML or JSON file."""
    while True:
        try:
            return model.model_validate({} if data is None else data)
        except ValidationError as error:
            # A misspelt key is both unknown and missing, and the first says more.
            fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
            if _mend(data, fault["type"], fault["loc"]):
                continue
            where = ".".join(str(part) for part in fault["loc"] if part != "[key]") or "the file"
            advice = {
                "extra_forbidden": unknown_key(where),
                "missing": f"`{where}` is missing. Add it.",
                "model_type": f"`{where}` should be a mapping of keys to values. Write it as one.",
            }.get(fault["type"], f"`{where}`: {fault['msg']}. Correct it.")
            # The cause would quote the value, which may be a key.
            raise ConfigError(f"{place_of(name, content, fault['loc'])}: {advice}") from None


def _mend(data: Any, fault: str, location: Location) -> bool:
    """Where the meaning is plain: a blank heading is the default, and a keyword has any case."""
    for part in location[:-1]:
        data = data.get(part) if isinstance(data, dict) else None
    if not (location and isinstance(data, dict)) or fault == "extra_forbidden":
        return False
    if (value := data.get(key := location[-1], "")) is None:
        del data[key]
        return True
    if fault == "literal_error" and isinstance(value, str) and value != value.strip().lower():
        data[key] = value.strip().lower()
        return True
    return False


def place_in(path: Path, *location: int | str) -> str:
    return place_of(path, content_of(path), location)
