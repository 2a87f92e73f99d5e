"""What the builder does for the user's own commands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bus.client import Client, expected
from bus.messages.base import Command, Envelope, Message
from bus.messages.builder import (
    BuildFinished,
    CommandFinished,
    CommandStarted,
    Confined,
    RunBuild,
    RunCommand,
    RunTests,
    ShowChanges,
    TestsFinished,
)
from bus.messages.conversation import Delta, ToolOutput
from bus.messages.evidence import Artifact
from bus.messages.policy import Confinement
from bus.messages.store import Fetch
from persistence.errors import StorageError
from persistence.layout import Project
from toolchain.capture import Capture
from toolchain.profile import Runner
from tools.build import build_output, test_output
from tools.host import Interrupted, Wait
from tools.runner import ProcessRunner
from tools.sandbox.runners import no_sandbox_notice, sandbox_problem
from tools.shell import run_command

COMMAND_SECONDS = 24 * 3600  # The user is watching, and can interrupt it.
NEW_FILES_SHOWN = 100
GIT = ("git", "--no-optional-locks", "-c", "core.quotepath=off")
DIFF = (
    "diff",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--src-prefix=a/",
    "--dst-prefix=b/",
)


@dataclass
class _Display:
    bus: Client
    id: str

    def show(self, text: str) -> None:
        self.bus.publish(Delta(conversation=self.id, position=0, kind="output", text=text))

    def keep(self, content: bytes, summary: str) -> Artifact:
        return self.bus.keep(content, summary)


def confinement_for(command: Message, project: Project) -> Confinement:
    match command:
        case Confined():
            return command.confinement
        case ShowChanges():
            return Confinement(sandboxed=not sandbox_problem(project.root))
    return Confinement()  # The rest run nothing.


def run_for_user(
    order: Envelope, root: Path, bus: Client, wait: Wait, builder: Callable[[Command], Message]
) -> CommandFinished:
    assert isinstance(order.message, RunCommand)
    id, tool, command = order.id, order.message.tool, order.message.command

    def run() -> ToolOutput:
        if tool == "build":
            return build_output(expected(builder(RunBuild(target=command)), BuildFinished).result)
        if tool == "test":
            return test_output(expected(builder(RunTests(filter=command)), TestsFinished).result)
        with ProcessRunner(wait) as runner:
            return run_command(command, COMMAND_SECONDS, root, runner, _Display(bus, id))

    earlier = (e.message for e in bus.fetch(Fetch(stream="job", types=[CommandStarted.type])))
    if any(isinstance(started, CommandStarted) and started.id == id for started in earlier):
        output = ToolOutput(text="[cut short by a restart; not run again]", is_error=True)
    else:
        bus.record(CommandStarted(id=id, tool=tool, command=command))
        try:
            output = run()
        except (Interrupted, StorageError) as error:
            output = ToolOutput(text=str(error) or "[interrupted]", is_error=True)
        if tool != "shell" and (notice := no_sandbox_notice(root)):
            output = output.model_copy(update={"text": f"{output.text}\n[{notice}]"})
    finished = CommandFinished(id=id, tool=tool, command=command, output=output)
    bus.record(finished, id=f"{id}/finished")
    return finished


def uncommitted_diff(root: Path, runner: Runner) -> str | None:
    """With new files too. None where git has no commit to compare with."""

    def git(arguments: Sequence[str], output: Capture) -> int:
        return runner.run([*GIT, *arguments], cwd=root, output=output.write).code

    diff, listing = Capture(), Capture()
    if git([*DIFF, "--relative", "HEAD", "--"], diff):
        return None
    git(["ls-files", "-z", "--others", "--exclude-standard"], listing)
    new = listing.content().decode(errors="surrogateescape").split("\0")[:-1]
    for path in new[:NEW_FILES_SHOWN]:
        git([*DIFF, "--no-index", "--", "/dev/null", path], diff)
    more = f"[{len(new) - NEW_FILES_SHOWN} more new files]\n" if new[NEW_FILES_SHOWN:] else ""
    return diff.content().decode(errors="replace").replace("\r\n", "\n") + more
