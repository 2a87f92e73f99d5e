"""Tells a model when it was the sandbox that stopped a command."""

from pathlib import Path

from bus.messages.policy import Confinement


def explain_denial(output: str, confinement: Confinement, root: Path) -> str:
    """A line on what was denied and how to ask; empty if the output shows no denial."""
    return ""
