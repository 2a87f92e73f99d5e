"""What each role may do, whatever the mode and the rules."""

from dataclasses import dataclass

PLANS = ".air/shared/plan"
DOCUMENTS = (".md", ".rst", ".adoc", ".txt")


@dataclass(frozen=True)
class Rights:
    changes: bool = False  # It may change the project, with file tools and commands.
    documents: tuple[str, ...] = ()  # Or else only documents in these folders, with file tools.
    pushes: bool = False
    builds: bool = False  # It may build and test, though it changes nothing.


MATRIX = {
    "main": Rights(changes=True, pushes=True),
    "executor": Rights(changes=True),
    "debugger": Rights(changes=True),
    "architect": Rights(documents=(PLANS, "docs")),
    "researcher": Rights(documents=(PLANS, "docs")),
    "reviewer": Rights(),
    "verifier": Rights(builds=True),
}
