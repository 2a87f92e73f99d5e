"""What a rewind, an undo and a redo mean for Main's conversation."""

from collections.abc import Sequence

from actors.context.prompts import joined, prompt, tagged
from actors.jobs.ledger import Ledger
from actors.step.transcript import Transcript
from bus.messages.base import Failure
from bus.messages.job import Rewind, Rewound, UndoNoticed
from persistence.history.undo import Move

# They keep the news of a big undo from filling the context.
FILES_TOLD = 30
REQUEST_CHARACTERS = 100


def rewind_event(rewind: Rewind, ledger: Ledger) -> Rewound | Failure:
    if ledger.open_job or ledger.unheard:
        return Failure(kind="invalid", reason="A job is running. Interrupt it, or wait for it.")
    if rewind.job not in ledger.jobs:
        return Failure(kind="invalid", reason=f"This session has no job {rewind.job}.")
    jobs = list(ledger.jobs)
    return Rewound(jobs=jobs[jobs.index(rewind.job) :], text=ledger.jobs[rewind.job].started.text)


def rewind_position(ledger: Ledger, transcript: Transcript) -> int | None:
    """Where the first rewound job begins, if the conversation still has one."""
    rewound = [job for job in ledger.jobs.values() if job.rewound]
    sources = {id for job in rewound for id in (*job.messages, *(task.id for task in job.tasks))}
    return min((at for at, source in transcript.sources.items() if source in sources), default=None)


def undo_news(ledger: Ledger, moves: Sequence[Move]) -> tuple[str, list[UndoNoticed]]:
    """What to tell the model of the moves that are new, and the events that note them."""
    new = [move for move in moves if move.id > ledger.last_move]
    latest = {move.job: move for move in new}
    told = [_told(move) for job, move in latest.items() if not ledger.jobs[job].rewound]
    noticed = [UndoNoticed(move=move.id, job=move.job, undone=move.undoes) for move in new]
    return tagged("undo", joined(*told)) if told else "", noticed


def _told(move: Move) -> str:
    files = [step.path for step in move.steps if not step.problem]
    more = f" and {len(files) - FILES_TOLD} more" if files[FILES_TOLD:] else ""
    return prompt(
        "main/undone",
        action="undone" if move.undoes else "brought back",
        request=move.text[:REQUEST_CHARACTERS],
        files=(", ".join(files[:FILES_TOLD]) or "none") + more,
    )
