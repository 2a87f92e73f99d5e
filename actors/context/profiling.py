"""From a scan to a proposed profile: what code can tell, and what a model adds."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from actors.context.prompts import joined, prompt, tagged
from actors.step.side_call import side_call
from bus.client import Client
from bus.messages.conversation import Usage
from persistence.scan import Folder, Scan
from persistence.settings.profile import FIELDS, Profile, known_fields
from persistence.text import printable
from toolchain.cpp.systems import systems, systems_in
from toolchain.paths import TEST_WORDS, VENDORED

JOB = "init"  # What the call is billed to.
OVERVIEW_CHARACTERS = 12_000  # Fits a small model's window.
NAMES_SHOWN = 12
FOLDERS_NAMED = 8
REPLY_CHARACTERS = 20_000  # Bounds the search for its JSON.
LANGUAGES = {
    suffix: language
    for language, suffixes in {
        "C++": ".cc .cpp .cxx .c++ .cppm .ixx .hh .hpp .hxx",
        "C": ".c",
        "CUDA": ".cu",
        "Objective-C": ".m .mm",
        "Python": ".py",
        "Rust": ".rs",
        "Go": ".go",
        "Java": ".java",
        "JavaScript": ".js .jsx .mjs",
        "TypeScript": ".ts .tsx",
    }.items()
    for suffix in suffixes.split()
}


def evident_profile(root: Path, scan: Scan) -> Profile:
    languages: Counter[str] = Counter()
    places: dict[str, list[str]] = {name: [] for name in FIELDS}
    for name, folder, kind in _classified(scan):
        if kind in ("third_party", "generated"):
            places[kind].append(name)
            continue
        code = [(LANGUAGES[s], count) for s, count in folder.suffixes.items() if s in LANGUAGES]
        for language, count in code:
            languages[language] += count
        if code or ".h" in folder.suffixes:
            parts = name.split("/")
            depth = next((at for at, part in enumerate(parts) if _names_tests(part)), 0)
            places[kind].append("/".join(parts[: depth + 1]) or ".")
    found = {field: list(dict.fromkeys(names))[:FOLDERS_NAMED] for field, names in places.items()}
    found["languages"] = [language for language, _ in languages.most_common(4)]
    found["build_system"] = [systems()[key].title for key in systems_in(root)]
    return known_fields(found)


def ask_for_profile(bus: Client, root: Path, scan: Scan, users: Profile) -> tuple[Profile, Usage]:
    """One call. What its reply does not give stays unknown."""
    fields = "\n".join(f"- {name}: {field.meaning}" for name, field in FIELDS.items())
    text = joined(
        tagged("tree", printable(f"Name: {root.name}\n{_overview(scan)}")),
        tagged("settled_by_the_user", "\n".join(f"{name}: {v}" for name, v in users.items())),
    )
    system, conversation = prompt("context/profile", fields=fields), f"init-{os.urandom(4).hex()}"
    reply = side_call(bus, conversation, "utility", JOB, system, text)
    return profile_in(reply.text), reply.usage


def profile_in(reply: str) -> Profile:
    """The first usable object, also inside a fence, prose or another object."""
    for brace in re.finditer(r"\{", reply[:REPLY_CHARACTERS]):
        try:
            found = known_fields(json.JSONDecoder().raw_decode(reply, brace.start())[0])
        except (ValueError, RecursionError):
            continue
        if found:
            return found
    return {}


def _classified(scan: Scan) -> Iterator[tuple[str, Folder, str]]:
    """With the field that each belongs to. Not hidden folders, nor the insides of foreign ones."""
    entered = {""}
    for name, folder in scan.folders.items():
        parent, _, last = name.rpartition("/")
        if parent not in entered or last.startswith("."):
            continue
        built = "CMakeFiles" in folder.folders or "meson-private" in folder.folders
        if name and built and "CMakeLists.txt" not in folder.names:
            yield name, folder, "generated"
            continue
        if last in ("CMakeFiles", "__pycache__"):
            continue
        if VENDORED.search(f"{name}/") or last == "node_modules":
            yield name, folder, "third_party"
            continue
        entered.add(name)
        tests = any(map(_names_tests, name.split("/")))
        yield name, folder, "test_folders" if tests else "source_folders"


def _names_tests(name: str) -> bool:
    return not TEST_WORDS.isdisjoint(re.split(r"[-_. ]", name.lower()))


def _overview(scan: Scan) -> str:
    lines = [f"{scan.files} files" + ("" if scan.complete else "; the scan is partial")]
    room = OVERVIEW_CHARACTERS
    for name, folder, _ in _classified(scan):
        common = Counter(folder.suffixes).most_common(4)
        counts = ", ".join(f"{count} {suffix or 'other'}" for suffix, count in common)
        names = folder.names[:NAMES_SHOWN] if name else folder.names
        inner = [f"{each}/" for each in folder.folders[:NAMES_SHOWN]]
        lines.append(f"{name or '.'}/ ({counts or 'no files'}): {', '.join(names + inner)}"[:room])
        if (room := room - len(lines[-1])) <= 0:
            lines.append("[Deeper folders are left out.]")
            break
    return "\n".join(lines)
