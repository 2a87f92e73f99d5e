"""What a file's path says about it, in any language."""

import re
from pathlib import PurePosixPath

PROSE = frozenset({".md", ".rst", ".adoc"})
TEST_WORDS = frozenset({"test", "tests", "unittest", "unittests", "testdata", "testsuite"})
SUBMODULE = re.compile(r'^\s*path\s*=\s*"?(.+?)"?\s*$', re.MULTILINE)  # In .gitmodules.
VENDORED = re.compile(
    r"(?:^|/)(?:\.air|_?deps|third[-_]?party|3rd[-_]?party|vendor|extern(?:als?)?|googletest)/"
    r"|(?:^|/)(?:doctest\.h|catch\.hpp|catch_amalgamated\.\w+)$",
    re.IGNORECASE,
)


def suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def is_vendored(path: str) -> bool:
    return bool(VENDORED.search(path))


def words(name: str) -> set[str]:
    """`XMLTest`, `xml_test` and `xml-test` all give xml and test."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}
