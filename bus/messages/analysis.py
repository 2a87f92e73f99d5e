"""Static analysis of what changed."""

from bus.messages.builder import Inquiry


class RunAnalysis(Inquiry):
    paths: list[str] = []  # Files or folders. Empty for all that changed.
    start_tree: str = ""  # Empty for git's HEAD.
    # For a briefing: it gets little time, and the answer has the new findings' `signatures`.
    unasked: bool = False
