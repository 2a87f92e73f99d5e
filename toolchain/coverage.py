"""Which part's tests must vouch for each changed file, and which files no part can vouch for."""

from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from bus.messages.evidence import Weakening
from toolchain.language import languages
from toolchain.parts import Part, found_in, has_code, is_included, owner
from toolchain.paths import PROSE, is_vendored, suffix
from toolchain.profile import Edit, Site
from toolchain.suites.files import in_test_folder

# Projects that air can tell, though only a plugin could build them.
OTHER_MANIFESTS = {
    ".go": ("go.mod",),
    ".java": ("pom.xml", "build.gradle", "build.gradle.kts"),
    ".kt": ("pom.xml", "build.gradle", "build.gradle.kts"),
    ".rb": ("Gemfile",),
    ".swift": ("Package.swift",),
    ".zig": ("build.zig",),
}


def changes_by_part(
    site: Site, parts: Sequence[Part], paths: Sequence[str]
) -> dict[str, list[str]]:
    """By the part's title. Under "" are those that nothing builds."""
    found: dict[str, list[str]] = {}
    if site.settings.command and not site.settings.parts:  # The user says that it covers all.
        return found
    for path in paths:
        if suffix(path) in PROSE or is_vendored(path) or _is_setting(path):
            continue
        part = owner(path, parts)
        if part is None or _is_unbuilt(path, part) or _is_left_out(site.root, path, parts):
            found.setdefault("", []).append(path)
        elif len(parts) > 1:
            found.setdefault(part.title, []).append(path)
    return found


def lost_parts(
    site: Site, parts: Sequence[Part], edits: Sequence[Edit], start: Callable[[], Site]
) -> list[Weakening]:
    """To delete or empty a manifest would otherwise be rid of a part's failing tests."""
    if site.settings.command or site.settings.parts:
        return []
    if not any(_may_lose_a_part(site.root, edit, parts) for edit in edits):
        return []
    return [
        Weakening(
            subject=part.folder or part.key,
            detail=f"its {part.language.title} code is no longer built or tested",
        )
        for part in found_in(start().root)
        if not is_included(site.root, part, parts)
    ]


def _may_lose_a_part(root: Path, edit: Edit, parts: Sequence[Part]) -> bool:
    path = PurePosixPath(edit.path)
    if path.name == ".gitignore" or (edit.before is None and not path.suffix and path.parent.parts):
        return True  # As a new LICENSE does, it may pass a folder off as someone else's.
    folder = "/".join(path.parent.parts)
    return edit.before is not None and any(
        language.claims(edit.path) and not is_included(root, Part(folder, key), parts)
        for key, language in languages().items()
        if edit.after is None or not language.is_code(edit.path)
    )


def _is_setting(path: str) -> bool:
    """Of git, an editor or CI."""
    return path.startswith(".") and not any(one.claims(path) for one in languages().values())


def _is_unbuilt(path: str, part: Part) -> bool:
    return suffix(path) in part.language.unbuilt and not in_test_folder(path)


def _is_left_out(root: Path, path: str, parts: Sequence[Part]) -> bool:
    """Whether it belongs to a project inside this one that is none of its parts."""
    folders = ["/".join(folder.parts) for folder in PurePosixPath(path).parents]
    claiming = {key: one for key, one in languages().items() if one.claims(path)}
    for key, language in claiming.items():
        for folder in folders:
            if language.has_manifest(root / folder) and language.is_present(root / folder):
                if is_included(root, Part(folder, key), parts):
                    return False
                if has_code(root / folder, language):
                    return True
    manifests = () if claiming else OTHER_MANIFESTS.get(suffix(path), ())
    return any((root / folder / name).is_file() for folder in folders for name in manifests)
