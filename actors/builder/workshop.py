"""Builds and tests a project, or copies of its earlier trees. It knows no sockets."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

from actors.builder.build_memory import BuildMemory, changes_between
from actors.builder.gaps import Gaps
from actors.builder.survey import note_build
from bus.messages.builder import Audited, TestOtherTree, TestsFinished
from bus.messages.evidence import Artifact, BuildResult, Change, TestResult
from bus.messages.policy import Confinement
from persistence.history.snapshots import Snapshots
from persistence.layout import PROJECT_FILE, Project
from persistence.locks import locked
from persistence.settings.project_file import build_settings, parse_project_file
from persistence.worktrees.extras import copy_extras
from persistence.worktrees.slots import slots_of
from toolchain.cpp.framework import frameworks
from toolchain.cpp.systems import systems
from toolchain.jobs import pool_size
from toolchain.language import languages
from toolchain.parts import Part, parts_of
from toolchain.plugins import blaming, require_sound
from toolchain.profile import Edit, Site
from toolchain.profiles import no_build, profile_for
from tools.host import Interrupted, Wait
from tools.sandbox.denials import denied, undistributed
from tools.sandbox.runners import Runners

LOCK_POLL_SECONDS = 0.1


@dataclass
class Watch:
    tree: str
    left: str
    moved: list[str]
    cold: bool = False  # Air has never built here.


class Workshop:
    def __init__(
        self,
        project: Project,
        wait: Wait,
        keep: Callable[[bytes, str], Artifact],
        progress: Callable[[str, int, int], None],
        confinement: Confinement,
        recall: Callable[[list[str]], str] = lambda signatures: "",
    ) -> None:
        self._recall = recall
        self.project, self._wait, self._keep = project, wait, keep
        self.confinement = confinement
        self._latest_log = b""
        # Some projects take their target's name from their folder's.
        self._gate = Project(project.workspaces / "gate" / project.root.name)
        self._runners = Runners(project.root, wait)
        self._gate_runners = Runners(project.root, wait, self._gate.root)
        self.snapshots = Snapshots(project, self._pulse)
        self.runner = self._runners.get(confinement)
        jobs = pool_size()
        settings = build_settings(project)
        require_sound(languages, systems, frameworks)
        self.site = Site(
            project.root, project.build_root, self.runner, jobs, self._log, progress, settings
        )
        if project.origin != project:
            self.site = _in_worktree(replace(self.site, origin=project.origin.root), project.origin)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runners.close()
        self._gate_runners.close()

    @cached_property
    def parts(self) -> list[Part]:
        return parts_of(self.project.root, self.site.settings)

    def changes(self, before: str, after: str) -> list[Change]:
        return changes_between(self.project, before, after)

    @blaming(Interrupted)
    def build(self, target: str, since: str = "") -> BuildResult:
        if (profile := profile_for(self.site, self.parts)) is None:
            return self._no_build()
        with self._watched(profile.is_source) as watch:
            result = self._gaps(since, watch.tree).of_build(profile.build(target))
        if not target:
            note_build(self.project, result, watch.cold)
        if result.status == "passed":
            log = self._latest_log.decode(errors="replace")
            return result.model_copy(update={"denied": undistributed(log, self.confinement)})
        return self._with_past(TestResult(build=self._explained(result))).build

    @blaming(Interrupted)
    def test(self, filter: str, since: str = "") -> TestsFinished:
        if (profile := profile_for(self.site, self.parts)) is None:
            tree = self.snapshots.take()
            return TestsFinished(tree=tree, left=tree, result=TestResult(build=self._no_build()))
        with self._watched(profile.is_source) as watch:
            result = self._tests_explained(profile.test(filter))
            result = self._gaps(since, watch.tree).of_tests(result)
        note_build(self.project, result.build, watch.cold)
        result = self._with_past(result)
        return TestsFinished(tree=watch.tree, left=watch.left, result=result, moved=watch.moved)

    @blaming(Interrupted)
    def test_copy(self, order: TestOtherTree) -> TestsFinished:
        restored = {path: self.snapshots.read(order.origin, path) for path in order.restored}
        with self.locked_tree("copy"):
            profile = profile_for(self.copy(order.tree, restored), self.parts)
            result = (
                profile.test(order.filter, order.names)
                if profile
                else TestResult(build=self._no_build())
            )
        result = self._tests_explained(result)
        return TestsFinished(tree="" if restored else order.tree, result=result, in_copy=True)

    @blaming(Interrupted)
    def audit(self, before: str, after: str) -> Audited:
        from toolchain.coverage import changes_by_part, lost_parts

        read = self.snapshots.read
        excused = parse_project_file(read(before, PROJECT_FILE)).tests.excused
        paths = [change.path for change in self.changes(before, after)]
        if not paths or (profile := profile_for(self.site, self.parts)) is None:
            return Audited(edited_tests=[], extended_tests=[], weakenings=[], excused=excused)
        edits = [Edit(path, read(before, path), read(after, path)) for path in paths]
        with self.locked_tree("build"), self.locked_tree("copy"):
            start = cache(lambda: self.copy(before, {}))
            audit = profile.audit(edits, start)
            lost = lost_parts(self.site, self.parts, edits, start)
        return Audited(
            edited_tests=audit.edited_tests,
            extended_tests=[
                e.path for e in edits if e.path in audit.edited_tests and _only_adds(e)
            ],
            weakenings=[*audit.weakenings, *lost],
            by_part=changes_by_part(self.site, self.parts, paths),
            uncompiled=audit.uncompiled,
            excused=excused,
        )

    def _gaps(self, since: str, tree: str) -> Gaps:
        known = since and since != tree and self.snapshots.holds(since)
        changes = self.snapshots.changes(since, tree) if known else []
        return Gaps(self.site, self.parts, [change.path for change in changes], self._pulse)

    def _no_build(self) -> BuildResult:
        return BuildResult(status="unavailable", problem=no_build(self.project.root))

    def _log(self, content: bytes, summary: str) -> Artifact:
        self._latest_log = content
        return self._keep(content, summary)

    def _explained(self, build: BuildResult) -> BuildResult:
        log = self._latest_log.decode(errors="replace")
        what = denied(log, self.confinement, self.project.root)
        return build.model_copy(update={"denied": what})

    def _tests_explained(self, result: TestResult) -> TestResult:
        build = result.build if result.green else self._explained(result.build)
        return result.model_copy(update={"build": build})

    def _with_past(self, result: TestResult) -> TestResult:
        if not (signatures := [error.signature for error in result.errors]):
            return result
        build = result.build.model_copy(update={"past": self._recall(signatures)})
        return result.model_copy(update={"build": build})

    def _pulse(self) -> None:
        self._wait([], 0)

    def copy(self, tree: str, restored: dict[str, bytes | None]) -> Site:
        from toolchain.cpp.cmake.trees import settings_for_copy

        copy, runner = self._gate, self._gate_runners.get(self.confinement)
        self.snapshots.export(tree, copy.root, restored)
        copy_extras(self.project.root, copy.root, self._pulse)
        settings = settings_for_copy(self.project.root, self.site.settings)
        return replace(
            self.site,
            root=copy.root,
            build_root=copy.build_root,
            runner=runner,
            settings=settings,
            origin=self.site.checkout,
        )

    @contextmanager
    def _watched(self, is_source: Callable[[str], bool]) -> Iterator[Watch]:
        """Hold the build tree for one run, and find out what moved in the project meanwhile."""
        with self.locked_tree("build"):
            memory, watch = BuildMemory.load(self.project), Watch(self.snapshots.take(), "", [])
            watch.cold = not any(self.project.build_root.glob("*"))
            self._freshen(memory, watch.tree)
            memory.tree, memory.built_at = watch.tree, None
            memory.save(self.project)
            yield watch
            memory.byproducts = memory.byproducts_in(watch.tree, self.snapshots)
            memory.left = watch.left = self.snapshots.take()
            written = {change.path for change in self.snapshots.changes(watch.tree, memory.left)}
            watch.moved = sorted(filter(is_source, written))
            memory.byproducts |= written.difference(watch.moved)
            memory.built_at = time.time()
            memory.save(self.project)

    def _freshen(self, memory: BuildMemory, tree: str) -> None:
        """A changed file with an old time, as `mv` and `cp -p` leave it, would not be rebuilt."""
        for change in self.snapshots.changes(memory.tree or tree, tree):
            path = self.project.root / change.path
            with suppress(FileNotFoundError):
                if memory.built_at is None or path.stat().st_mtime <= memory.built_at:
                    os.utime(path)

    def locked_tree(self, name: str) -> AbstractContextManager[int]:
        def busy() -> None:
            self.site.progress("waiting for another build", 0, 0)
            self._wait([], LOCK_POLL_SECONDS)

        return locked(self.project.locks / f"{name}.lock", busy)


def _in_worktree(site: Site, checkout: Project) -> Site:
    """With the user's own values, and room for a second build while other tasks are at work."""
    from toolchain.cpp.cmake.trees import settings_for_copy

    if checkout.is_mirror:  # The user's own build tree is at home.
        return replace(site, settings=site.settings.model_copy(update={"tree": ""}))
    crowded = sum(slot.status == "in use" for slot in slots_of(checkout)) > 1
    share = math.ceil(site.jobs / 2) if crowded else None
    return replace(site, settings=settings_for_copy(checkout.root, site.settings), share=share)


def _only_adds(edit: Edit) -> bool:
    after = iter((edit.after or b"").splitlines())
    return all(line in after for line in (edit.before or b"").splitlines())
