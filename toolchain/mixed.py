"""The profile of a project with several parts, or with its only one in a sub-folder."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from bus.messages.evidence import Artifact, BuildResult, TestResult
from persistence.layout import PROJECT_FILE
from toolchain.capture import Capture
from toolchain.parts import Part, owner
from toolchain.profile import Audit, Edit, Profile, Site, as_filter
from toolchain.rebase import Rebaser

SEVERITY = ("passed", "unavailable", "failed")
CHOOSE = f"`build.parts` in {PROJECT_FILE} says which parts count."


class Mixed:
    def __init__(self, site: Site, parts: Sequence[Part]) -> None:
        self._site, self._parts = site, parts
        self._logs: dict[str, bytes] = {}
        self._rebasers = {part: Rebaser(site.root, part, parts) for part in parts}
        self._profiles = {
            part: part.language.profile(replace(part.site(site), keep=self._keep))
            for part in parts
            if part.exists(site)
        }

    def is_source(self, path: str) -> bool:
        profiles = self._profiles.items()
        return any(part.holds(path) and one.is_source(part.inner(path)) for part, one in profiles)

    def build(self, target: str = "") -> BuildResult:
        """A target is a part's label, `LABEL:TARGET`, or else one of the first part's."""
        chosen = dict.fromkeys(self._profiles, "")
        if target:
            named = (part for part in chosen if f"{target}:".startswith(f"{part.title}:"))
            part = next(named, None)
            chosen = {part: target[len(part.title) + 1 :]} if part else {self._parts[0]: target}
        builds = {p: self._rebasers[p].build(self._profiles[p].build(t)) for p, t in chosen.items()}
        return self._merged(builds)

    def test(self, filter: str = "", names: Sequence[str] = ()) -> TestResult:
        results = {
            part: self._rebasers[part].tests(profile.test(its_filter, its_names))
            for part, profile, its_filter, its_names in self._selected(filter, names)
        }
        builds = {part: result.build for part, result in results.items()}
        usable = {part: one for part, one in builds.items() if one.status != "unavailable"}
        build = self._merged(usable or builds)
        asked = as_filter(filter, names)
        if build.status != "passed":
            return TestResult(build=build, filter=asked)
        ran = [results[part] for part in usable]
        cases = [case for result in ran for case in result.cases]
        said = {p: f"{p.title}: {r.build.problem or r.problem}" for p, r in results.items()}
        unable = [part for part, r in results.items() if r.incomplete or part not in usable]
        idle = [said[part] for part, r in results.items() if not (r.cases or part in unable)]
        problems = [said[p] for p, r in results.items() if p in unable or (r.cases and r.problem)]
        problems += [*([] if cases else idle), *[CHOOSE] * bool(unable)]
        return TestResult(
            build=build,
            filter=asked,
            narrowed=any(result.narrowed for result in ran),
            problem=" ".join(problems),
            incomplete=bool(unable),
            idle_parts=[] if asked else idle,
            commands=[command for result in ran for command in result.commands],
            seconds=sum(result.seconds for result in ran),
            cases=cases,
            log=self._joined([result.log for result in ran], "test log"),
        )

    def audit(self, edits: Sequence[Edit], start: Callable[[], Site]) -> Audit:
        whole = Audit([], [])
        for part, profile in self._profiles.items():
            own = [
                replace(edit, path=part.inner(edit.path))
                for edit in edits
                if self._concerns(part, edit.path)
            ]
            if own:
                found = profile.audit(own, partial(_site_in, start, part))
                whole.edited_tests.extend(map(part.outer, found.edited_tests))
                whole.uncompiled.extend(map(part.outer, found.uncompiled))
                paths = {edit.path for edit in own}
                rebaser = self._rebasers[part]
                whole.weakenings.extend(rebaser.weakening(one, paths) for one in found.weakenings)
        return replace(whole, edited_tests=sorted(set(whole.edited_tests)))

    def _concerns(self, part: Part, path: str) -> bool:
        """A file in no language may be any part's test data."""
        if not (part.holds(path) and (its := owner(path, self._parts))):
            return False
        return its == part or not its.language.is_code(path)

    def _selected(
        self, filter: str, names: Sequence[str]
    ) -> Iterator[tuple[Part, Profile, str, list[str]]]:
        for part, profile in self._profiles.items():
            rebaser = self._rebasers[part]
            if names:
                if own := rebaser.own_names(names):
                    yield part, profile, "", own
            elif (its := rebaser.own_filter(filter)) is not None:
                yield part, profile, its, []

    def _merged(self, builds: dict[Part, BuildResult]) -> BuildResult:
        results = list(builds.values())
        problems = [f"{part.title}: {one.problem}" for part, one in builds.items() if one.problem]
        return BuildResult(
            status=max((one.status for one in results), key=SEVERITY.index, default="passed"),
            problem=" ".join([*problems, CHOOSE]) if problems else "",
            commands=[command for result in results for command in result.commands],
            seconds=sum(result.seconds for result in results),
            diagnostics=[found for result in results for found in result.diagnostics],
            folder=next(filter(None, (result.folder for result in results)), ""),
            switches=sorted({name for result in results for name in result.switches}),
            more_errors=sum(result.more_errors for result in results),
            more_warnings=sum(result.more_warnings for result in results),
            log=self._joined([result.log for result in results], "build log"),
        )

    def _keep(self, content: bytes, summary: str) -> Artifact:
        artifact = self._site.keep(content, summary)
        self._logs[artifact.hash] = content
        return artifact

    def _joined(self, logs: Sequence[Artifact | None], summary: str) -> Artifact | None:
        if not any(logs):
            return None
        whole = Capture()
        for log in filter(None, logs):
            whole.write(self._logs[log.hash])
        return self._site.keep(whole.content(), summary)


def _site_in(start: Callable[[], Site], part: Part) -> Site:
    site = part.site(start())
    site.root.mkdir(parents=True, exist_ok=True)  # A new part was an empty folder.
    return site
