"""Static analysis of what changed: which files, and compared with what."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from actors.builder.for_user import GIT
from actors.builder.symbols import files_of
from actors.builder.workshop import Workshop
from bus.messages.analysis import RunAnalysis
from bus.messages.conversation import ToolOutput
from bus.messages.evidence import Diagnostic
from persistence.git import split
from toolchain.analysis import Analysis
from toolchain.parts import Part, owner
from toolchain.paths import is_vendored
from toolchain.plugins import blaming
from toolchain.profile import Site, Unavailable
from tools.host import Interrupted

SECONDS = 180  # Then the files that are left are named, and not analyzed.
UNASKED_SECONDS = 8


@dataclass(frozen=True)
class Baseline:
    name: str
    changed: Sequence[str]
    lay_out: Callable[[], Site] | None = None


def answer(inquiry: RunAnalysis, workshop: Workshop) -> ToolOutput:
    try:
        report, findings = analyze(inquiry, workshop)
    except (Unavailable, OSError, ValueError) as error:  # The last, for a path with a NUL.
        return ToolOutput(text=f"Cannot analyze: {error}", is_error=True)
    signatures = [found.signature for found in findings] if inquiry.unasked else None
    return ToolOutput(text=report, signatures=signatures)


@blaming(Interrupted, Unavailable)
def analyze(order: RunAnalysis, workshop: Workshop) -> tuple[str, list[Diagnostic]]:
    """The report and the new findings. Raises `Unavailable` if nothing can be analyzed."""
    tree, root = workshop.snapshots.take(), workshop.project.root
    parts, files = workshop.parts or [Part("", "cpp")], files_of(tree, workshop)
    code = [path for path in files if _is_code(path, parts)]
    baseline = _since(order.start_tree, tree, workshop) or _since_head(tree, code, workshop)
    changed = sorted(path for path in set(baseline.changed) & set(code) if not is_vendored(path))
    paths = sorted({path for given in order.paths for path in _under(given, code, root)}) or changed
    seconds = UNASKED_SECONDS if order.unasked else SECONDS
    analysis = Analysis(workshop.site, files, baseline.lay_out, seconds, workshop.locked_tree)
    if not paths:
        if len(parts) == 1:
            parts[0].language.analyze(analysis, parts[0], [])  # It may have no analyzer.
        return f"No source file has changed. Baseline: {baseline.name}.", []
    for part in parts:
        if own := [path for path in paths if owner(path, parts) == part]:
            try:
                part.language.analyze(analysis, part, own)
            except Unavailable as reason:
                if own == paths:
                    raise
                analysis.gaps[str(reason)] += own
    report = analysis.report(baseline.name)
    if not analysis.analyzed:
        raise Unavailable(report.partition("\n")[2])
    return report, analysis.findings


def _is_code(path: str, parts: Sequence[Part]) -> bool:
    return any(part.holds(path) and part.language.is_code(path) for part in parts)


def _under(given: str, code: Sequence[str], root: Path) -> list[str]:
    place = (root / given).resolve()
    if found := [path for path in code if (root / path).is_relative_to(place)]:
        return found
    raise Unavailable(f"{given} is no source file that the project builds, nor a folder with one.")


def _since(start: str, tree: str, workshop: Workshop) -> Baseline | None:
    if not workshop.snapshots.holds(start):
        return None
    changed = [change.path for change in workshop.changes(start, tree)]
    return Baseline("the job's start", changed, lambda: workshop.copy(start, {}))


def _since_head(tree: str, code: Sequence[str], workshop: Workshop) -> Baseline:
    def git(*arguments: str) -> bytes | None:
        output = bytearray()
        argv = [*GIT, "-c", "core.safecrlf=false", *arguments]  # Its warning would join the output.
        ended = workshop.runner.run(argv, cwd=workshop.project.root, output=output.extend)
        return None if ended.code else bytes(output)

    def lay_out() -> Site:
        old = {path: git("cat-file", "blob", f"HEAD:./{path}") for path in changed}
        return workshop.copy(tree, old)

    edited = git("diff", "--name-only", "-z", "--no-renames", "--relative", "HEAD", "--")
    if edited is None:
        return Baseline("none, as there is no git commit, so every finding counts", code)
    added = git("ls-files", "-z", "--others", "--exclude-standard") or b""
    names = (path.decode(errors="replace") for path in split(edited + added))
    changed = [
        path for path in names if _is_code(path, workshop.parts) and not path.startswith(".air/")
    ]
    return Baseline("git's HEAD", changed, lay_out)
