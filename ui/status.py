"""The part of the view model that is not the transcript: what the HUD and the sidebar show."""

from collections import Counter
from dataclasses import dataclass, field

from bus.messages.base import Envelope
from bus.messages.builder import BuildFinished, BuildProgress, CommandFinished, TestsFinished
from bus.messages.conversation import (
    ModelChosen,
    ModelReplied,
    ModelRetried,
    ToolFinished,
    Usage,
)
from bus.messages.evidence import BuildResult, TestResult
from bus.messages.job import JobFinished, JobStarted
from bus.messages.task import AttemptFinished, MergerResult
from ui.team import Team, conversation_of

Lines = dict[str, tuple[int, int]]  # Path -> lines added and removed.


@dataclass
class Status:
    """Its build, tests and files are those of the user's checkout."""

    team: Team
    model: str = ""
    context: int = 0  # Tokens in Main's conversation.
    window: int = 0
    job_started: float = 0.0
    job_usage: dict[str, Usage] = field(default_factory=dict)  # By role.
    tools: Counter[str] = field(default_factory=Counter)  # Calls in this job.
    progress: BuildProgress | None = None
    builds: dict[str, BuildProgress] = field(
        default_factory=dict
    )  # Tagged workers', by conversation.
    build: BuildResult | None = None
    tests: TestResult | None = None
    files: Lines = field(default_factory=dict)  # No lines for a file that a command changed.
    unmerged: dict[str, Lines] = field(default_factory=dict)  # By task.

    def apply(self, entry: Envelope) -> None:
        match event := entry.message:
            case JobStarted():
                self.job_started, self.job_usage, self.tools = entry.time, {}, Counter()
            case ModelChosen():
                self.model = event.model
            case ModelReplied() | ModelRetried():
                self.job_usage[event.role] = self.job_usage.get(event.role, Usage()) + event.usage
                if isinstance(event, ModelReplied) and event.conversation == "main":
                    self.context, self.window = event.usage.tokens, event.window
            case ToolFinished():
                self._edited(event)
                self.tools[event.name] += 1
                if self.builds.pop(event.conversation, None) is None:
                    self.progress = None
            case BuildProgress() if (whose := conversation_of(entry.cause)) in self.team.tags:
                self.builds[whose] = event
            case BuildProgress():
                self.progress = event
            case BuildFinished() | TestsFinished():
                self._built(event, conversation_of(entry.cause))
            case AttemptFinished(result=MergerResult(status="merged")):
                for path, lines in self.unmerged.pop(event.task, {}).items():
                    _add(self.files, path, *lines)
            case AttemptFinished() | CommandFinished():
                self.progress = None
            case JobFinished():
                self.builds.clear()
                self.files |= {path: (0, 0) for path in event.changed if path not in self.files}

    def _built(self, event: BuildFinished | TestsFinished, conversation: str) -> None:
        self.progress = None
        self.builds.pop(conversation, None)
        match event:
            case BuildFinished(worktree=0):
                self.build = event.result
            case TestsFinished(worktree=0, in_copy=False):
                self.build, self.tests = event.result.build, event.result

    def _edited(self, call: ToolFinished) -> None:
        task = self.team.apart(call.conversation)
        files = self.unmerged.setdefault(task, {}) if task else self.files
        for path in call.output.seen if call.output.diff else ():
            _add(files, path, *changed_lines(call.output.diff))


def changed_lines(diff: str) -> tuple[int, int]:
    marks = Counter(line[:1] for line in diff.split("\n")[2:])
    return marks["+"], marks["-"]


def _add(files: Lines, path: str, added: int, removed: int) -> None:
    before = files.get(path, (0, 0))
    files[path] = before[0] + added, before[1] + removed
