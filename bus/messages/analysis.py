"""Static analysis of what changed."""

from bus.messages.builder import Inquiry


class RunAnalysis(Inquiry):
    pass
