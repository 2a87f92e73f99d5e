"""Splits text for FTS5, whose own tokenizers cannot find a Chinese word of two characters."""

import re
import unicodedata

UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
RUN = re.compile(rf"([{UNSPACED}]+)|([^\W_{UNSPACED}]+)")
HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
QUERY_WORDS = 64


def words(text: str) -> list[str]:
    """A script without spaces gives its pairs of characters."""
    found: list[str] = []
    for run, word in RUN.findall(unicodedata.normalize("NFKC", text)):
        pairs = [run[at : at + 2] for at in range(max(1, len(run) - 1))]
        found += pairs if run else [word.casefold()]
    return found


def indexed(text: str) -> str:
    """With single characters and the parts of camelCase, so that those are found too."""
    extra = (
        part.casefold()
        for run, word in RUN.findall(unicodedata.normalize("NFKC", text))
        for part in run or HUMP.split(word)
    )
    return " ".join(dict.fromkeys([*words(text), *extra]))


def expression(terms: list[str], joiner: str) -> str:
    """Every term is quoted, so nothing in a query is syntax."""
    quoted = ['"{}"'.format(term.replace('"', '""')) for term in dict.fromkeys(terms)]
    return f"({f' {joiner} '.join(quoted[:QUERY_WORDS])})"


def shared_words(a: str, b: str) -> int:
    """Short Latin words are mostly grammar, and do not count."""
    return sum(len(word) > 3 or not word.isascii() for word in set(words(a)) & set(words(b)))


def likeness(a: str, b: str) -> float:
    ours, theirs = set(words(a)), set(words(b))
    return len(ours & theirs) / max(1, len(ours | theirs))
