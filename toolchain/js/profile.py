"""JavaScript and TypeScript: the package's own scripts build and test."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.resources import files
from pathlib import Path

from bus.messages.evidence import Diagnostic
from persistence.text import read_text
from toolchain.findings import Finding, Place
from toolchain.js.language import JS
from toolchain.js.modules import link_modules
from toolchain.js.output import failure, findings, read_node, read_vitest
from toolchain.js.package import Package, cure_for
from toolchain.own import own_folder, write_own
from toolchain.profile import NOT_FOUND, Exit, Site, Unavailable
from toolchain.suites.audit import Reader, table
from toolchain.suites.files import own_files
from toolchain.suites.profile import Selection, SuiteProfile, ask, exit_findings
from toolchain.suites.results import Results, events
from toolchain.transcript import Transcript

BUILDS = ("typecheck", "type-check", "build")
SCRIPT = "test script"  # Stands for the test where a result belongs to no file.
VITEST = re.compile(r"(?:^|[\s/])vitest(?:\s[^&|;]*)?$")  # Last, so that arguments reach it.
NODE = re.compile(r"\s--test(?![\w-])")
PLAIN_NODE = re.compile(r"((?:node|tsx)(?: [^&|;$]*)? --test(?: --[\w-]+=\S+)*)(?: [^-&|;$ ]\S*)*")
MISSING = re.compile(r"Cannot find (?:module|package) '([\w@][^']*)'")
NOTHING_RAN = re.compile(r"\s*(?:0 passing|No tests? (?:files )?found)")


class JsProfile(SuiteProfile):
    language = JS
    no_tests = "Give package.json a `test` script that finds tests, such as `node --test`."

    @cached_property
    def _package(self) -> Package:
        return Package.at(self.root)

    @cached_property
    def _manager(self) -> str:
        if not shutil.which(manager := self._package.manager(self.site.checkout)):
            raise Unavailable(f"{manager} is not installed. {cure_for(manager)}")
        return manager

    @cached_property
    def _folder(self) -> Path:
        return own_folder(self.site.build_root, "js")

    @property
    def variables(self) -> dict[str, str]:
        programs = (str(folder / "node_modules/.bin") for folder in (self.root, *self.root.parents))
        return {
            "PATH": os.pathsep.join([*filter(os.path.isdir, programs), *os.get_exec_path()]),
            "CI": "1",  # Runners then neither watch nor write snapshots.
            "NO_COLOR": "1",
            "npm_config_cache": str(self._folder / "npm"),
            "npm_config_update_notifier": "false",
            "npm_config_offline": "true",
            "npm_config_verify_deps_before_run": "false",
            "pnpm_config_verify_deps_before_run": "false",
        }

    def reader(self) -> Reader:
        from toolchain.js.reader import JsReader

        return JsReader(self.root)

    @contextmanager
    def prepared(self) -> Iterator[None]:
        if (checkout := self.site.checkout.resolve()) != self.root:
            link_modules(checkout, self.root)
        yield

    def tsc(self) -> list[str]:
        if not shutil.which("tsc", path=self.variables["PATH"]):
            raise Unavailable(f"tsc is not installed. Run `{self._manager} add -D typescript`.")
        memory = f"{self._folder}/tsbuildinfo"  # It goes by hashes.
        options = ["--noEmit", "--pretty", "false", "--incremental", "--tsBuildInfoFile", memory]
        return ["tsc", *options]

    def compile(self, target: str, transcript: Transcript) -> list[Finding]:
        try:
            scripts = self._package.scripts
        except ValueError as error:
            return [Finding("configure", str(error), Place("package.json"))]
        self._require_packages()
        if target and target not in scripts:
            return [Finding("configure", f"no script {target}; it has: {', '.join(scripts)}")]
        steps = [
            [self._manager, "run", n] for n in ([target] if target else BUILDS) if n in scripts
        ]
        if not steps and (self.root / "tsconfig.json").exists():
            steps = [self.tsc()]
        found: list[Finding] = []
        for argv in steps:
            output: list[str] = []
            limit = self.site.settings.test_seconds  # A script may watch, and so never end.
            ended = transcript.run(argv, output.append, self.variables, limit)
            self._require_programs(ended, output)
            if ended.timed_out:
                raise Unavailable(f"`{shlex.join(argv)}` did not end within `build.test_seconds`.")
            found += exit_findings(ended, findings(self.tree, output), output)
            if ended.code:
                break
        return found

    def run(self, selection: Selection, transcript: Transcript, results: Results) -> None:
        if not (script := self._package.scripts.get("test")):
            return
        report, argv = self._folder / "report", [self._manager, "run", "test"]
        write_own(report, "")
        variables, files = self.variables, self._files(selection)
        if vitest := VITEST.search(script):
            argv += ["--"] * (self._manager == "npm") + ["--reporter=default", "--reporter=json"]
            argv += [f"--outputFile.json={report}", "--bail=0", *files]
        elif options := self._node_options():
            variables |= {"NODE_OPTIONS": options, "AIR_EVENTS": str(report)}
            plain = PLAIN_NODE.fullmatch(script)
            if files and plain and "pretest" not in self._package.scripts:
                argv = [*shlex.split(plain[1]), *files]
        ended = transcript.run(
            argv, results.tail.append, variables, self.site.settings.test_seconds
        )
        self._require_programs(ended, results.tail)
        if vitest:
            read_vitest(json.loads(read_text(report) or "{}"), self.root, results)
        else:
            read_node(events(report), ended, self.root, results)
        if not results.suites and any(map(NOTHING_RAN.match, results.tail)):
            return
        results.account_for(SCRIPT, ended, failure("\n".join(results.tail))[1])
        results.add_cure(MISSING, f"run `{self._manager} install`")
        if not (results.suites or vitest or "AIR_EVENTS" in variables):
            results.note(SCRIPT, SCRIPT, "passed", transcript.seconds)

    def _files(self, selection: Selection) -> list[str]:
        """Those to which a run can be narrowed. With none, all run."""
        if not (selection.names or selection.filter) or SCRIPT in selection.names:
            return []
        tests = (path for path in own_files(self.root) if re.search(r"[.-](?:test|spec)\.", path))
        named = (name for name in selection.names if (self.root / name).is_file())
        chosen = named if selection.names else filter(selection.takes_whole, tests)
        return [f"./{path}" for path in chosen if JS.is_code(path)]

    def _node_options(self) -> str:
        """They reach node through any script. Node wants as many destinations as reporters."""
        scripts = " ".join(self._package.reached_from("test").values())
        if not NODE.search(scripts):
            return ""
        reporter = self._folder / "reporter.mjs"
        write_own(reporter, (files("toolchain.js") / reporter.name).read_text())
        theirs = len(re.findall(r"--test-reporter[= ]", scripts))
        options = [f"--test-reporter={reporter.as_uri()}", *["--test-reporter=spec"] * (not theirs)]
        placed = "--test-reporter-destination" in scripts
        options += ["--test-reporter-destination=stdout"] * (1 if placed else 2)
        return " ".join([os.environ.get("NODE_OPTIONS", ""), *options]).strip()

    def _require_packages(self) -> None:
        """Some scripts need none of the tools for development."""
        folders = (self.root, *self.root.parents)
        if any((folder / ".pnp.cjs").exists() for folder in folders):
            return
        for name in table(self._package.document, "dependencies"):
            if not any((folder / "node_modules" / name).exists() for folder in folders):
                raise Unavailable(f"{name} is not installed. Run `{self._manager} install`.")

    def _require_programs(self, ended: Exit, output: Sequence[str]) -> None:
        missing = (re.match(r".*sh: (?:.*: )?(\S+): (?:command )?not found", o) for o in output)
        if ended.code and ((found := next(filter(None, missing), None)) or ended.code == NOT_FOUND):
            what = found[1] if found else "A program that the script runs"
            raise Unavailable(f"{what} is not installed. Run `{self._manager} install`.")


class Tsc:
    name = "tsc"

    def run(self, site: Site, paths: Sequence[str], seconds: float) -> list[Diagnostic]:
        profile = JsProfile(site)
        with profile.prepared():
            code, output = ask(site, profile.tsc(), profile.variables, seconds)
        found = [one for one in findings(profile.tree, output) if one.place.in_project]
        if code and not found:
            raise Unavailable(" ".join(output[:3]))
        return list(map(profile.tree.diagnostic, found))
