"""Files whose change reaches far beyond themselves, told by their paths."""

import re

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
    return bool(PUBLIC_HEADER.search(path))


def is_build_configuration(path: str) -> bool:
    """Lock files too."""
    return bool(BUILD_CONFIGURATION.search(path))


def is_sensitive(path: str) -> bool:
    return bool(SENSITIVE.search(path))
