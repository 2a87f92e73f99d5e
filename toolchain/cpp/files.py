"""What a path says about a file of a C++ project."""

from pathlib import PurePosixPath

from toolchain.paths import TEST_WORDS, suffix, words

UNITS = frozenset({".c", ".cc", ".cpp", ".cxx", ".c++", ".cppm", ".ixx", ".cu", ".m", ".mm"})
HEADERS = frozenset({".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".ipp", ".tpp", ".inc", ".cuh"})


def is_code(path: str) -> bool:
    return suffix(path) in UNITS | HEADERS


def in_test_folder(path: str) -> bool:
    return bool(words(str(PurePosixPath(path).parent)) & (TEST_WORDS | {"testing"}))


def named_as_test(path: str) -> bool:
    return bool(words(PurePosixPath(path).stem) & TEST_WORDS)
