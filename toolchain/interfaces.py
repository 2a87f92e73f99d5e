"""Files whose change reaches far beyond themselves, told by their paths."""

import os
import re
from fnmatch import fnmatchcase

from toolchain.language import languages

PUBLIC_HEADER = re.compile(
    r"(^|/)(include|inc|public|api)/.*\.(h|hh|hpp|hxx|ipp|inl|ixx|cppm)(\.in)?$|\.(proto|idl|fbs)$",
    re.IGNORECASE,
)
BUILD_CONFIGURATION = re.compile(
    r"(^|/)(CMakeLists\.txt|CMake(User)?Presets\.json|meson\.(build|options)|meson_options\.txt"
    r"|(GNU)?makefile(\.am|\.in)?|configure\.ac|BUILD|WORKSPACE|conanfile\.(txt|py)|xmake\.lua"
    r"|vcpkg(-configuration)?\.json|\.gitmodules)$|\.(cmake|mk|bazel|bzl|lock|sln|vcxproj)$",
    re.IGNORECASE,
)
SENSITIVE = re.compile(r"auth(?!or(?!i[sz]))|crypt|passw|secur|(?<![a-z])(tls|ssl)", re.IGNORECASE)


def is_public_header(path: str) -> bool:
    """Or another language's like of one."""
    name, globs = (
        os.path.basename(path),
        (g for one in languages().values() for g in one.interfaces),
    )
    return bool(PUBLIC_HEADER.search(path)) or any(fnmatchcase(name, glob) for glob in globs)


def is_build_configuration(path: str) -> bool:
    """Lock files too."""
    known = (language.is_configuration(path) for language in languages().values())
    return bool(BUILD_CONFIGURATION.search(path)) or any(known)


def is_sensitive(path: str) -> bool:
    return bool(SENSITIVE.search(path))
