"""Everything that the HUD and the sidebar are drawn from."""

from dataclasses import dataclass, field

from actors.jobs.tasks import Attempt
from bus.messages.conversation import Usage
from bus.messages.task import VerifierResult
from ui.inert import one_line
from ui.projection import Projection
from ui.team import at, purpose_of
from ui.tui.labels import label
from ui.tui.palette import PALETTES, Palette
from ui.tui.preferences import Preferences


@dataclass
class Facts:
    preferences: Preferences
    project: str
    observing: bool = False
    view: Projection = field(default_factory=Projection)
    session: str = ""
    opened: float = 0.0
    git: str = ""
    permissions: str = "auto"  # The mode of the next job.
    nodes: list[str] = field(default_factory=list)  # Where the next job runs.
    usage: dict[str, Usage] = field(default_factory=dict)  # By role, over the session.

    @property
    def palette(self) -> Palette:
        return PALETTES[self.preferences.theme]

    @property
    def total(self) -> Usage:
        return sum(self.usage.values(), Usage())

    @property
    def paused(self) -> str:
        return self.view.paused

    def name_of(self, attempt: Attempt) -> str:
        purpose = "" if attempt.started.purpose in ("panel", "release") else purpose_of(attempt)
        return one_line(self.say(purpose or attempt.title) + at(attempt))

    def say(self, word: str) -> str:
        return label(word, self.preferences.language)

    def state_of(self, attempt: Attempt) -> str:
        if isinstance(attempt.result, VerifierResult) and attempt.result.criteria is None:
            return attempt.result.receipt.verdict
        if attempt.result:
            return attempt.result.status
        if (job := self.view.ledger.open_job) and attempt.started.attempt in job.pauses:
            return "paused"
        if attempt.started.role in ("verifier", "merger"):
            return "running"
        call = self.view.calls.get(attempt.started.conversation)
        return call.name if call else "thinking"
