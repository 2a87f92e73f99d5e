"""Past sessions, in a line each."""

import shutil
from collections.abc import Iterable

from actors.jobs.ledger import Ledger
from actors.runtime.cluster import Cluster
from bus.messages.base import Data, Envelope
from bus.messages.conversation import Usage
from bus.messages.store import Page, Recap
from persistence.errors import NeverStarted, StorageError
from persistence.layout import Project, Session
from ui.journal import stored


class Summary(Data):
    id: str
    started: float
    status: str  # The last job's outcome, or running, paused, unfinished, empty or unreadable.
    title: str = ""  # Its first request; of an unreadable one, the error.
    jobs: int = 0
    usage: Usage = Usage()


def summarise(session: Session) -> Summary:
    opened = session.lock.stat().st_mtime
    try:
        with stored(session) as journal:
            jobs, usage = journal.jobs(), journal.spent().total
            still_open = jobs and jobs[-1].outcome is None
            paused = still_open and _is_paused(journal.recap(Recap(events=0)))
    except StorageError as error:
        if isinstance(error, NeverStarted) or not session.database.exists():
            return Summary(id=session.id, started=opened, status="empty")
        return Summary(id=session.id, started=opened, status="unreadable", title=str(error))
    if not jobs:
        return Summary(id=session.id, started=opened, status="empty", usage=usage)
    status: str | None = "paused" if paused else jobs[-1].outcome
    if status is None and (cluster := Cluster.find(session)):
        cluster.leave()
        status = "running"
    return Summary(
        id=session.id,
        started=jobs[0].started,
        status=status or "unfinished",
        title=jobs[0].text[:200],
        jobs=len(jobs),
        usage=usage,
    )


def _is_paused(recap: Page) -> bool:
    job = ledger_of(recap.events).open_job
    return bool(job and job.paused)


def session_of(project: Project, prefix: str | None = None) -> Session:
    """With no `prefix`, the latest that is running or has had a job."""
    for session in [] if prefix else project.sessions():
        if session.sockets.exists() or summarise(session).status != "empty":
            return session
    return project.session(prefix)


def ledger_of(entries: Iterable[Envelope]) -> Ledger:
    ledger = Ledger()
    for entry in entries:
        ledger.apply(entry.message)
    return ledger


def discard_if_unused(session: Session, ledger: Ledger) -> None:
    """A front end opens a session before it knows whether one is wanted."""
    used = ledger.jobs or ledger.unheard or ledger.commands
    if not used and summarise(session).status == "empty":
        shutil.rmtree(session.folder)
