"""Static analysis of what changed."""

from actors.builder.workshop import Workshop
from bus.messages.analysis import RunAnalysis
from bus.messages.conversation import ToolOutput


def answer(inquiry: RunAnalysis, workshop: Workshop) -> ToolOutput:
    return ToolOutput(text="Not available.", is_error=True)
