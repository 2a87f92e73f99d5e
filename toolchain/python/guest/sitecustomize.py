"""In a copy of the project, leads what was installed as editable from the checkout to the copy."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

CHECKOUT, TREE = os.environ.get("AIR_CHECKOUT", ""), os.environ.get("AIR_TREE", "")
HERE = os.path.dirname(__file__)


def moved(path: str) -> str:
    real = os.path.realpath(path) + os.sep
    kept = (TREE, HERE, os.path.realpath(sys.prefix), os.path.realpath(sys.base_prefix))
    inside = [place for place in kept if place.startswith(CHECKOUT + os.sep)]
    if not real.startswith(CHECKOUT + os.sep) or any(real.startswith(p + os.sep) for p in inside):
        return path
    return TREE + real[len(CHECKOUT) : -1]


class Redirect:
    """Some editable installs are finders, not entries of the path."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)
        if not (spec and spec.has_location and spec.origin) or moved(spec.origin) == spec.origin:
            return spec
        from importlib.util import spec_from_file_location

        origin = moved(spec.origin)
        return spec_from_file_location(name, origin) if os.path.exists(origin) else None


if CHECKOUT != TREE:
    sys.path[:] = map(moved, sys.path)
    sys.meta_path[:] = [
        Redirect(finder)
        if hasattr(finder, "find_spec") and "frozen_importlib" not in finder.__module__
        else finder
        for finder in sys.meta_path
    ]

# This file hides the environment's own.
hidden = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != HERE])
if hidden and hidden.loader:
    from importlib.util import module_from_spec

    hidden.loader.exec_module(module_from_spec(hidden))
