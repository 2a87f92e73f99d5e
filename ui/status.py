"""The part of the view model that is not the transcript: what the HUD and the sidebar show."""

from collections import Counter
from dataclasses import dataclass, field

from bus.messages.base import Envelope, Message
from bus.messages.builder import BuildFinished, BuildProgress, CommandFinished, TestsFinished
from bus.messages.conversation import (
    BackgroundEnded,
    EpochOpened,
    MessageAdded,
    ModelChosen,
    ModelReplied,
    ModelRetried,
    ToolFinished,
    Usage,
)
from bus.messages.evidence import BuildResult, TestResult
from bus.messages.job import JobFinished, JobStarted
from bus.messages.task import AttemptFinished, MergerResult, TaskPlaced
from ui.team import Team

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
    builds: dict[int, BuildProgress] = field(default_factory=dict)  # In progress, by worktree.
    build: BuildResult | None = None
    tests: TestResult | None = None
    files: Lines = field(default_factory=dict)  # No lines for a file that a command changed.
    unmerged: dict[str, Lines] = field(default_factory=dict)  # By task.
    background: dict[tuple[str, str], str] = field(default_factory=dict)  # By whose, and address.

    def apply(self, entry: Envelope) -> None:
        self._follow_background(entry.message)
        match event := entry.message:
            case JobStarted():
                self.job_started, self.job_usage, self.tools = entry.time, {}, Counter()
            case ModelChosen():
                self.model = event.model
            case ModelReplied() | ModelRetried():
                self.job_usage[event.role] = self.job_usage.get(event.role, Usage()) + event.usage
                if isinstance(event, ModelReplied) and event.conversation == "main":
                    self.context, self.window = event.usage.tokens, event.window
            case EpochOpened(conversation="main", shrunk=shrunk) if shrunk:
                self.context = shrunk.after
            case ToolFinished():
                self._edited(event)
                self.tools[event.name] += 1
                self._not_building(event.conversation)
            case TaskPlaced():
                self.builds.pop(event.worktree, None)
            case BuildProgress(worktree=0):
                self.progress = event
            case BuildProgress():
                self.builds[event.worktree] = event
            case BuildFinished(worktree=0):
                self.progress, self.build = None, event.result
            case TestsFinished(worktree=0, in_copy=False):
                self.progress, self.build, self.tests = None, event.result.build, event.result
            case TestsFinished(worktree=0):
                self.progress = None
            case BuildFinished() | TestsFinished():
                self.builds.pop(event.worktree, None)
            case AttemptFinished(result=MergerResult(status="merged")):
                for path, lines in self.unmerged.pop(event.task, {}).items():
                    _add(self.files, path, *lines)
            case AttemptFinished() | CommandFinished():
                self.progress = None
            case JobFinished():
                self.files |= {path: (0, 0) for path in event.changed if path not in self.files}

    def _follow_background(self, event: Message) -> None:
        match event:
            case ToolFinished() if event.output.background:
                news = {(event.conversation, a): c for a, c in event.output.background.items()}
                self.background = {k: c for k, c in (self.background | news).items() if c}
            case MessageAdded():
                self.background.pop((event.conversation, event.source), None)
            case BackgroundEnded():
                whose = event.conversation
                self.background = {k: c for k, c in self.background.items() if k[0] != whose}
            case JobFinished():
                self.background = {}

    def _not_building(self, conversation: str) -> None:
        if place := self.team.apart(conversation):
            self.builds.pop(place.worktree, None)
        else:
            self.progress = None

    def _edited(self, call: ToolFinished) -> None:
        place = self.team.apart(call.conversation)
        files = self.unmerged.setdefault(place.task, {}) if place else self.files
        for path in call.output.seen if call.output.diff else ():
            _add(files, path, *changed_lines(call.output.diff))


def changed_lines(diff: str) -> tuple[int, int]:
    marks = Counter(line[:1] for line in diff.split("\n")[2:])
    return marks["+"], marks["-"]


def _add(files: Lines, path: str, added: int, removed: int) -> None:
    before = files.get(path, (0, 0))
    files[path] = before[0] + added, before[1] + removed
