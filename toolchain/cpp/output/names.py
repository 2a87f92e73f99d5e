"""Library types as a programmer writes them."""

import ctypes
import re
import sys
from collections.abc import Iterable
from functools import lru_cache

from toolchain.findings import Place
from toolchain.paths import is_vendored

BINDINGS = re.compile(r"'([^']*?) \[with ([^']*)\]'")
MANGLED = re.compile(r"\b_Z\w+")
CXX_RUNTIME = "libc++abi.dylib" if sys.platform == "darwin" else "libstdc++.so.6"
AKA = re.compile(r" (?:\{aka '[^']*'\}|\(aka '[^']*'\))")
INLINE_NAMESPACE = re.compile(r"\b__(?:cxx11|1)::|\[abi:\w+\]")
DEFAULT_ARGUMENT = re.compile(
    r", (?:std::)?(?:allocator|char_traits|default_delete|less|equal_to|hash)"
    r"<(?:[^<>]|<(?:[^<>]|<(?:[^<>]|<[^<>]*>)*>)*>)*>(?: (?=>))?"
)


def plain(message: str) -> str:
    message = message.replace("‘", "'").replace("’", "'")
    if "_Z" in message:
        message = MANGLED.sub(lambda symbol: _demangled(symbol[0]), message)
    message = BINDINGS.sub(_bound, AKA.sub("", message))
    message = DEFAULT_ARGUMENT.sub("", INLINE_NAMESPACE.sub("", message))
    return re.sub(r"(?<=>) (?=>)", "", message).replace("basic_string<char>", "string")


def users(places: Iterable[Place]) -> Place | None:
    """The first that the user wrote, or else the first in a library that the project holds."""
    inside = [place for place in places if place.in_project]
    return min(inside, key=lambda place: is_vendored(place.path), default=None)


def _bound(match: re.Match[str]) -> str:
    """GCC's `vector<_Tp> [with _Tp = int]` becomes `vector<int>`."""
    pairs = (binding.partition(" = ") for binding in match[2].split("; "))
    values = {name.rpartition(" ")[2]: value for name, _, value in pairs}
    return "'" + re.sub(r"\w+", lambda word: values.get(word[0], word[0]), match[1]) + "'"


@lru_cache(256)
def _demangled(symbol: str) -> str:
    demangle = ctypes.CDLL(CXX_RUNTIME)["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    if not (text := demangle(symbol.encode(), None, None, None)):
        return symbol
    name = ctypes.string_at(text).decode(errors="replace")
    ctypes.CDLL(None).free(ctypes.c_void_p(text))
    return name
