"""The reviewer reads the diff and the receipt with a fresh context, and can change nothing."""

from typing import Annotated, Literal

from pydantic import WithJsonSchema

from actors.context.prompts import joined, prompt
from actors.context.results import describe_results
from actors.step.dialogue import Dialogue
from actors.worker import ModelWorker
from bus.messages.builder import ShowChanges
from bus.messages.job import Finding, ReviewerResult
from tools.catalog import REVIEWING
from tools.tool import Arguments

# Inline, because not every service follows a $ref.
InlineFinding = Annotated[
    Finding,
    WithJsonSchema(
        {
            "type": "object",
            "properties": {
                "path": {"type": "string"},
                "line": {"type": "integer"},
                "problem": {"type": "string"},
            },
            "required": ["problem"],
        }
    ),
]


class Finish(Arguments):
    """Give your verdict, with a summary of a sentence or two."""

    name = "finish"
    status: Literal["approved", "changes_requested", "blocked"]
    summary: str
    findings: list[InlineFinding] = []


class Reviewer(ModelWorker):
    """loading -> reviewing -> deciding"""

    tools = (*REVIEWING, Finish)

    def state_for(self, tool: str | None) -> str:
        return "deciding" if tool == "finish" else "reviewing"

    def briefing(self, dialogue: Dialogue) -> str:
        if self.task.created.kind == "review":
            changes = ShowChanges(since=self.ledger.first_tree)
            return joined(prompt("reviewer/uncommitted"), self.diff(changes, dialogue))
        history = describe_results(self.task.outcomes)
        return joined(history, self.diff_so_far(dialogue))

    def result(self, finish: Arguments) -> ReviewerResult:
        return ReviewerResult(**finish.model_dump())
