"""The debugger's instruments."""

from actors.builder.workshop import Workshop
from bus.messages.conversation import ToolOutput
from bus.messages.debugging import Investigate


def answer(inquiry: Investigate, workshop: Workshop) -> ToolOutput:
    return ToolOutput(text="Not available.", is_error=True)
