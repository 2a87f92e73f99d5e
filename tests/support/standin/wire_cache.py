"""Prompt caching by prefix, in both services' styles."""

from __future__ import annotations

import hashlib
import time
from dataclasses import dataclass, field

from tests.support.standin.wire import Segment, count_tokens, encode

MIN_TOKENS = 1024
LOOKBACK = 20  # Positions that Anthropic searches from each breakpoint, itself included.
STEP_TOKENS = 128  # OpenAI matches prefixes in steps of this size.
HOUR = 3600.0
AUTOMATIC_TTL = HOUR / 2


@dataclass
class Lookup:
    read: int = 0
    written: int = 0
    written_1h: int = 0
    entries: dict[bytes, float] = field(default_factory=dict)  # Prefix digest -> lifetime.


class PromptCache:
    """Looking up and storing are apart: an entry is usable only once its answer has begun."""

    def __init__(self) -> None:
        self._expiry: dict[bytes, float] = {}

    def at_breakpoints(self, model: str, segments: list[Segment]) -> Lookup:
        """Anthropic: entries are written only at breakpoints, and found by looking back."""
        digest, tokens, hour_mark = hashlib.sha256(encode(model)), 0, 0
        positions: list[list[tuple[bytes, int]]] = []  # Each position's prefixes and their sizes.
        found = Lookup()
        for segment in segments:
            digest.update(encode(f"{segment.salt}\0{segment.text}\0"))
            tokens += count_tokens(segment.text)
            if not segment.in_run:
                positions.append([])
            positions[-1].append((digest.digest(), tokens))
            if not segment.ttl or tokens < MIN_TOKENS:
                continue
            hits = [hit for run in positions[-LOOKBACK:] for hit in run if self._live(hit[0])]
            if hits:
                key, size = hits[-1]
                found.read = max(found.read, size)
                found.entries.setdefault(key, segment.ttl)
            found.entries[digest.digest()] = segment.ttl
            hour_mark = tokens if segment.ttl == HOUR else hour_mark
            found.written, found.written_1h = tokens - found.read, max(0, hour_mark - found.read)
        return found

    def automatic(self, model: str, segments: list[Segment]) -> Lookup:
        """OpenAI: the longest prefix shared with any earlier prompt."""
        prompt = encode("".join(segment.text for segment in segments))
        digest, step = hashlib.sha256(encode(model)), STEP_TOKENS * 4
        found = Lookup()
        for end in range(step, len(prompt) + 1, step):
            digest.update(prompt[end - step : end])
            if end // 4 >= MIN_TOKENS:
                key = digest.digest()
                if self._live(key):
                    found.read = end // 4
                found.entries[key] = AUTOMATIC_TTL
                found.written = end // 4 - found.read
        return found

    def store(self, found: Lookup) -> None:
        now = time.monotonic()
        for key, ttl in found.entries.items():
            self._expiry[key] = max(now + ttl, self._expiry.get(key, 0.0))

    def _live(self, key: bytes) -> bool:
        return self._expiry.get(key, 0.0) > time.monotonic()
