"""Whether the compiler, the sandbox and the other programs work. Each is really run."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from bus.messages.policy import Confinement, Policy
from persistence.artifacts import Artifacts
from persistence.errors import ConfigError
from persistence.layout import Project, home
from persistence.settings.permissions import load_policy
from persistence.settings.project_file import BuildSettings, build_settings
from persistence.settings.tuning import load_config
from toolchain.cpp.programs import located
from toolchain.cpp.systems import systems_in
from toolchain.parts import Part, parts_of
from toolchain.profile import Runner, Site, Unavailable
from tools.runner import CannotStart, ProcessRunner, plain_wait
from tools.sandbox.runners import Runners, build_confinement, sandbox_problem
from ui.doctor.check import Check, Status, fault

SECONDS = 60
PROGRAM = '#include <cstdio>\n#include <string>\nint main() { puts(std::string("air").c_str()); }\n'
# Alternatives, of which the first is also the package -> what air uses them for.
BUILDERS = {"cmake": ("cmake",), "meson": ("meson",), "bazel": ("bazel", "bazelisk")}
HELPERS = {
    ("ccache",): "quick rebuilds",
    ("gdb", "lldb"): "the stacks of crashes and hangs",
    ("clangd",): "finding symbols",
    ("clang-tidy",): "static analysis",
    ("cppcheck",): "static analysis",
}
BACK_ENDS = {"cmake": ("ninja", "make"), "meson": ("ninja",), "make": ("make",)}


def tools(project: Project) -> Iterator[Check]:
    needed: dict[tuple[str, ...], str] = {("git",): "snapshots and undo", ("bash",): "commands"}
    parts = _parts(project)
    for system in (_system(project, part) for part in parts if part.key == "cpp"):
        for table in (BUILDERS, BACK_ENDS):
            needed |= {table[system]: "this project's build"} if system in table else {}
    with suppress(ConfigError):  # It has its own line.
        config = load_config(project)
        needed |= {("gh",): "`tracker: github`"} if config.tracker == "github" else {}
    optional = HELPERS if _is_for_cpp(parts) else {}
    if not parts:
        optional = {("cmake",): "new projects", **optional}
    with _scratch() as folder, ProcessRunner(plain_wait) as runner:
        for names, use in (optional | needed).items():
            yield _version(runner, folder, names, use, "fail" if names in needed else "warn")


def _version(runner: Runner, folder: Path, names: Sequence[str], use: str, bad: Status) -> Check:
    if not (program := located(*names)):
        package = {"ninja": "ninja-build", "bazel": "bazel-bootstrap"}.get(names[0], names[0])
        cure = f"Install it, e.g. with `sudo apt install {package}`."
        return Check(names[0], bad, f"Not installed; air uses it for {use}", cure)
    name = Path(program).name
    if name.startswith("bazel"):  # Asked for its version, Bazelisk would download one.
        return Check(name, "ok", f"{program} (not run)")
    worked, said = _run(runner, folder, [program, "--version"])
    if not worked:
        return Check(name, bad, f"{program} does not run: {said}", "Install it again.")
    return Check(name, "ok", f"{_number(said)} {program}".strip())


def languages(project: Project) -> Iterator[Check]:
    """A project may bring its own interpreter, so these run only where its build could unasked."""
    policy = _policy(project)
    confinement = build_confinement(policy)
    parts = parts_of(project.root, settings := _settings(project))
    if not (confinement.sandboxed or policy.mode == "trusted" or policy.project_trusted):
        for title in {part.language.title: None for part in parts if part.key != "cpp"}:
            yield Check(title, "warn", "Not tried, as there is no sandbox", "Run `air trust`.")
        return
    with (
        _no_trace(project),
        _scratch() as folder,
        Runners(project.root, plain_wait, folder) as runners,
    ):
        runner, keep = runners.get(confinement), Artifacts(folder / "logs").keep
        site = Site(project.root, folder, runner, 1, keep, lambda *_: None, settings)
        for part in parts:
            yield from _trials(part, part.site(site))


def _trials(part: Part, site: Site) -> Iterator[Check]:
    where = f" in {part.folder}" * bool(part.folder)
    try:
        trials = part.language.trials(site)
    except Unavailable as error:
        yield fault(part.key + where, "fail", str(error))
        return
    for name, argv, cure, needed in trials:
        worked, said = _run(site.runner, site.root, argv)
        if worked:
            yield Check(name + where, "ok", _number(said))
        else:
            last = said.rpartition("\n")[2]
            yield Check(name + where, "fail" if needed else "warn", f"Does not run: {last}", cure)


def compiler(project: Project) -> Iterator[Check]:
    """Under the confinement of a real build, which may hide what a compiler needs."""
    bad: Status = "fail" if _is_for_cpp(_parts(project)) else "warn"
    try:
        given = shlex.split(os.environ.get("CXX", ""))
    except ValueError as error:
        raise ConfigError(f"CXX is not a command ({error}). Correct it, or unset it.") from error
    if not (command := given or list(filter(None, [located("c++", "g++", "clang++")]))):
        cure = "Install one, e.g. with `sudo apt install g++`, or set CXX."
        yield Check("compiler", bad, "There is no C++ compiler", cure)
        return
    name = shlex.join(command)
    with _scratch() as folder, Runners(folder, plain_wait) as runners:
        runner = runners.get(build_confinement(_policy(project)))
        (folder / "trial.cpp").write_text(PROGRAM)
        worked, said = _run(runner, folder, [*command, "trial.cpp", "-o", "trial"])
        if not worked:
            cure = "Correct CXX." if given else "Install it again, with its standard library."
            cure += " If it works outside air, grant it what it needs: see docs/safety.md."
            yield Check("compiler", bad, f"{name} cannot build a tiny program: {said}", cure)
            return
        worked, said = _run(runner, folder, ["./trial"])
        if not (worked and said == "air"):
            cure = "Set CXX to a compiler for this machine, unless you cross-compile."
            yield Check("compiler", "warn", f"What {name} builds does not run: {said}", cure)
            return
        version = _number(_run(runner, folder, [*command, "--version"])[1])
        yield Check("compiler", "ok", f"{version} {name} built and ran a tiny program")


def sandbox(project: Project) -> Iterator[Check]:
    mode = _policy(project).mode
    if problem := sandbox_problem(project.root):
        check = fault("sandbox", "ok" if mode == "trusted" else "warn", problem)
        loss = "`trusted` mode needs none" if mode == "trusted" else "commands will ask first"
        yield check._replace(found=f"{check.found}; {loss}")
        return
    with _scratch() as folder, Runners(folder, plain_wait) as runners:
        (folder / ".air").mkdir()
        runner = runners.get(Confinement(sandboxed=True))
        trial = 'echo >inside; echo >.air/protected; ls -A "$0"; true'
        said = _run(runner, folder, ["sh", "-c", f"({trial}) 2>/dev/null", str(home())])[1]
        if not (folder / "inside").exists():
            cure = "See docs/safety.md, or use `--permissions trusted`."
            yield Check("sandbox", "fail", f"A command cannot work in it: {said}", cure)
        elif (folder / ".air/protected").exists() or "logs" in said.split():
            yield Check("sandbox", "fail", "It does not confine a command", "Install it again.")
        else:
            unused = "; `trusted` mode does not use it" * (mode == "trusted")
            found = "A command could write in its project, but not in .air, nor see air's home"
            yield Check("sandbox", "ok", found + unused)


def _parts(project: Project) -> list[Part]:
    try:
        return parts_of(project.root, _settings(project))
    except ConfigError:  # `languages` reports it.
        return []


def _is_for_cpp(parts: list[Part]) -> bool:
    return not parts or any(part.key == "cpp" for part in parts)


def _system(project: Project, part: Part) -> str:
    found, settings = systems_in(project.root / part.folder), _settings(project)
    if not found or (settings.command and not part.label):
        return ""
    return settings.system if settings.system in found else found[0]


def _settings(project: Project) -> BuildSettings:
    try:
        return build_settings(project)
    except ConfigError:  # It has its own line.
        return BuildSettings()


def _policy(project: Project) -> Policy:
    try:
        return load_policy(project)
    except ConfigError:  # It has its own line.
        return Policy()


@contextmanager
def _no_trace(project: Project) -> Iterator[None]:
    """A sandbox makes .air/build to mount it. Once air has worked here, a job may be using it."""
    new = [path for path in (project.build_root, project.local.parent) if not path.exists()]
    try:
        yield
    finally:
        for folder in () if project.local.exists() else new:
            with suppress(OSError):  # It was never made, or has come into use.
                folder.rmdir()


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="air-doctor-") as folder:
        yield Path(folder).resolve()


def _run(runner: Runner, folder: Path, command: Sequence[str]) -> tuple[bool, str]:
    output = bytearray()
    try:
        end = runner.run(command, cwd=folder, output=output.extend, timeout=SECONDS)
    except CannotStart as error:
        return False, str(error)
    if end.timed_out:
        return False, f"no end in {SECONDS} s"
    said = output.decode(errors="replace").strip()
    return end.code == 0, said or f"exit code {end.code}" * bool(end.code)


def _number(said: str) -> str:
    return found[0] if (found := re.search(r"\d+(\.\d+)+", said)) else ""
