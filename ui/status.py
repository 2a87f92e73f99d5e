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
from bus.messages.task import AttemptFinished


@dataclass
class Status:
    model: str = ""
    context: int = 0  # Tokens in Main's conversation.
    window: int = 0
    job_started: float = 0.0
    job_usage: dict[str, Usage] = field(default_factory=dict)  # By role.
    tools: Counter[str] = field(default_factory=Counter)  # Calls in this job.
    progress: BuildProgress | None = None
    build: BuildResult | None = None
    tests: TestResult | None = None
    # Path -> lines added and removed by edits; none for a file that a command changed.
    files: dict[str, tuple[int, int]] = field(default_factory=dict)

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
                self.progress = None
                self.tools[event.name] += 1
                for path in event.output.seen if event.output.diff else ():
                    self._count_lines(path, event.output.diff)
            case BuildProgress():
                self.progress = event
            case BuildFinished():
                self.progress, self.build = None, event.result
            case TestsFinished(in_copy=False):
                self.progress, self.build, self.tests = None, event.result.build, event.result
            case TestsFinished() | AttemptFinished() | CommandFinished():
                self.progress = None
            case JobFinished():
                self.files |= {path: (0, 0) for path in event.changed if path not in self.files}

    def _count_lines(self, path: str, diff: str) -> None:
        marks = Counter(line[:1] for line in diff.split("\n")[2:])
        added, removed = self.files.get(path, (0, 0))
        self.files[path] = added + marks["+"], removed + marks["-"]
