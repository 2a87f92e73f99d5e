"""Files whose change reaches far beyond themselves, told by their paths."""

import os
import re
from fnmatch import fnmatchcase

from bus.messages.evidence import Receipt
from toolchain.cpp.files import in_test_folder, named_as_test
from toolchain.language import languages
from toolchain.paths import suffix, words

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
SENSITIVE = re.compile(
    r"\w*auth(?!or(?!i[sz]))\w*|(?:en|de|b|s|g)crypt\w*|cryptograph\w+|\w*passw\w+"
    r"|secur(?:e|ity)\w*|(?:d|m|lib|open|boring|wolf|mbed|gnu)?(?:tls|ssl)\w*"
)
# A name that only has this word in it, such as crypto_ticker, is as likely about something else.
CRYPTO = re.compile(
    r"(?:\w+_|lib)?crypto?(?:pp)?"
    r"(?:[_-]?(?:util|helper|impl|provider|manager|engine|box|key|hash|sign|aes|rsa|sha\d*)s?)?",
    re.IGNORECASE,
)
PROSE = (".md", ".rst", ".adoc", ".txt", ".html")
RISKY_FILES = 10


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
    if suffix(path) in PROSE or in_test_folder(path) or named_as_test(path):
        return False
    names = os.path.splitext(path)[0].split("/")
    return any(map(SENSITIVE.fullmatch, words(path))) or any(map(CRYPTO.fullmatch, names))


def risks(receipt: Receipt) -> list[str]:
    """Why a panel is to review the change. Empty if one reviewer will do."""
    paths = receipt.changed
    header = next(filter(is_public_header, paths), "")
    sensitive = next(filter(is_sensitive, paths), "")
    reasons = {
        f"{header} is a public interface": header,
        f"the name of {sensitive} suggests security": sensitive,
        f"it changes {len(paths)} files": len(paths) > RISKY_FILES,
        "it weakens a test": receipt.weakened,
    }
    return [reason for reason, applies in reasons.items() if applies]
