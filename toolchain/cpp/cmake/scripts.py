"""The two scripts through which air configures its own tree."""

import os

from toolchain.cpp import ccache
from toolchain.cpp.cmake.cache import Variable
from toolchain.cpp.cmake.seed import HOOK, Seed
from toolchain.own import write_own
from toolchain.profile import Site

VCPKG_OPTIONS = "VCPKG_INSTALL_OPTIONS"
VCPKG_FOLDERS = ("buildtrees", "packages")


def write_scripts(site: Site, seed: Seed) -> list[str]:
    """Returns CMake's arguments for them. A preset and `-D` win over the seed's values."""
    hook, first = site.build_root / "air-project.cmake", site.build_root / "air-cache.cmake"
    variables = {name: one for name, one in seed.variables.items() if not _is_gone(one)}
    if not variables.get("CMAKE_BUILD_TYPE", Variable("", "")).value:
        build_type = os.environ.get("CMAKE_BUILD_TYPE") or "Debug"
        variables["CMAKE_BUILD_TYPE"] = Variable("STRING", build_type)
    if (site.root / "vcpkg.json").is_file():
        given = variables.get(VCPKG_OPTIONS, Variable("", "")).value.split(";")
        options = filter(None, [*given, *_vcpkg_options(site, given)])
        variables[VCPKG_OPTIONS] = Variable("STRING", ";".join(options))
    theirs = variables.pop(HOOK, Variable("", "")).value
    lines = [
        f'set({name} {_quoted(value)} CACHE {kind.replace("UNINITIALIZED", "STRING")} "")'
        for name, (kind, value) in variables.items()
    ]
    write_own(first, "\n".join(lines))
    included = [f"include({_quoted(path)})" for path in theirs.split(";") if path]
    write_own(hook, "\n".join([*included, *_additions(site)]))
    return ["-C", str(first), f"-D{HOOK}={hook}", *seed.options]


def _vcpkg_options(site: Site, given: list[str]) -> list[str]:
    """The sandbox keeps vcpkg from locking its root. With folders of its own it needs no lock."""
    wanted = [f"--x-{part}-root={site.build_root}/vcpkg/{part}" for part in VCPKG_FOLDERS]
    wanted.append("--x-ignore-lock-failures")
    named = {option.partition("=")[0] for option in given}
    return [option for option in wanted if option.partition("=")[0] not in named]


def _additions(site: Site) -> list[str]:
    """As options, the flags add to those of a preset or a toolchain file, and come after them."""
    lines = [f"add_link_options({_quoted(flag)})" for flag in site.flags]
    lines += map(_compile_option, site.flags)
    if program := ccache.program():
        for launcher in ("CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER"):
            lines += [f"if(NOT {launcher})", f"set({launcher} {_quoted(program)})", "endif()"]
        if not site.flags:
            lines += [
                'if("${CMAKE_C_COMPILER_ID}${CMAKE_CXX_COMPILER_ID}" MATCHES "GNU|Clang")',
                _compile_option(ccache.sharing_flag(site.root)),
                "endif()",
            ]
    return lines


def _compile_option(flag: str) -> str:
    option = f"$<$<COMPILE_LANGUAGE:C,CXX>:{flag.replace('>', '$<ANGLE-R>')}>"
    return f"add_compile_options({_quoted(option)})"


def _is_gone(variable: Variable) -> bool:
    """Such as a compiler that was uninstalled: CMake then looks for it anew."""
    path = variable.value
    return variable.type == "FILEPATH" and os.path.isabs(path) and not os.path.exists(path)


def _quoted(text: str) -> str:
    return f"[====[{text}]====]"
