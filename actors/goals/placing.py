"""Which tracker a new goal belongs to."""

import re

from bus.messages.goal import GoalTerms, TrackerKind

ISSUE = re.compile(r"(?:#|https?://\S+/issues/)(\d+)/?", re.ASCII)


def placed(terms: GoalTerms, objective: str, wanted: TrackerKind) -> GoalTerms:
    """A goal that has a record stays where it is. An objective may just name an issue."""
    record = terms.record or (objective.strip() if ISSUE.fullmatch(objective.strip()) else "")
    if wanted == "files" or (record and not ISSUE.fullmatch(record)):
        return terms
    return terms.model_copy(update={"tracker": "github", "record": record})
