"""Code intelligence."""

from actors.builder.workshop import Workshop
from bus.messages.conversation import ToolOutput
from bus.messages.symbols import LookUp


def answer(inquiry: LookUp, workshop: Workshop) -> ToolOutput:
    return ToolOutput(text="Not available.", is_error=True)
