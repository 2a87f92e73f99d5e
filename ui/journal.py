"""A session's journal, read with or without its cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from persistence.layout import Session

if TYPE_CHECKING:
    from persistence.session.journal import Journal


@contextmanager
def stored(session: Session) -> Iterator["Journal"]:
    from persistence.session.database import storage_errors
    from persistence.session.journal import Journal

    with storage_errors(session.database):
        journal = Journal(session.database)
        with closing(journal.db):
            yield journal
