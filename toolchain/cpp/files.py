"""What a file's name says about it."""

import re
from pathlib import PurePosixPath

UNITS = frozenset({".c", ".cc", ".cpp", ".cxx", ".c++", ".cppm", ".ixx", ".cu", ".m", ".mm"})
HEADERS = frozenset({".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".ipp", ".tpp", ".inc", ".cuh"})
TEST_WORDS = frozenset({"test", "tests", "unittest", "unittests", "testdata", "testsuite"})
VENDORED = re.compile(
    r"(?:^|/)(?:\.air|_?deps|third[-_]?party|3rd[-_]?party|vendor|extern(?:als?)?|googletest)/"
    r"|(?:^|/)(?:doctest\.h|catch\.hpp|catch_amalgamated\.\w+)$",
    re.IGNORECASE,
)


def suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def is_code(path: str) -> bool:
    return suffix(path) in UNITS | HEADERS


def is_vendored(path: str) -> bool:
    return bool(VENDORED.search(path))


def words(name: str) -> set[str]:
    """`XMLTest`, `xml_test` and `xml-test` all give xml and test."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def in_test_folder(path: str) -> bool:
    return bool(words(str(PurePosixPath(path).parent)) & (TEST_WORDS | {"testing"}))


def named_as_test(path: str) -> bool:
    return bool(words(PurePosixPath(path).stem) & TEST_WORDS)
