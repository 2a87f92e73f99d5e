"""The researcher answers a question from the code and the web, and changes no code."""

from typing import Literal

from actors.bases.model_worker import ModelWorker
from actors.researcher.sources import Sources
from actors.step.dialogue import Dialogue
from bus.messages.conversation import ToolStarted
from bus.messages.store import Fetch
from bus.messages.task import Claim, ResearcherResult
from tools.catalog import RESEARCHING
from tools.shell import Shell
from tools.tool import Arguments


class Finish(Arguments):
    """Give your answer, and the claims that it rests on."""

    name = "finish"
    status: Literal["completed", "blocked"]
    summary: str
    claims: list[Claim] = []


class Researcher(ModelWorker):
    """loading -> researching -> reporting"""

    tools = (*RESEARCHING, Finish)

    def state_for(self, tool: str | None) -> str:
        return "reporting" if tool == "finish" else "researching"

    def briefing(self, dialogue: Dialogue) -> str:
        return ""

    def result(self, finish: Arguments) -> ResearcherResult:
        assert isinstance(finish, Finish)
        sources = Sources(self.root, self.dialogue.transcript.seen, self._commands())
        claims = [sources.checked(claim) for claim in finish.claims]
        return ResearcherResult(status=finish.status, summary=finish.summary, claims=claims)

    def _commands(self) -> list[str]:
        """Those that the guard let through."""
        entries = self.bus.fetch(Fetch(conversation=self.dialogue.conversation))
        steps = (entry.message for entry in entries)
        return [s.subject for s in steps if isinstance(s, ToolStarted) and s.name == Shell.name]
