"""Finds the temporary instrumentation that a diff still adds."""

import re

MARKER = "AIR_DEBUG"
MARKED = re.compile(rf"\b{MARKER}\b")
HUNK = re.compile(r"@@ -\S+ \+(\d+)")


def marked_places(diff: str) -> list[str]:
    places, path, number = [], "", 0
    for line in diff.split("\n"):
        if line.startswith(("+++ b/", '+++ "b/')):
            path = line.partition("b/")[2].rstrip('"\t')
        elif hunk := HUNK.match(line):
            number = int(hunk[1])
        elif line.startswith(("+", " ")):
            if line.startswith("+") and MARKED.search(line):
                places.append(f"{path}:{number}")
            number += 1
    return places
