"""What each job has spent, and whether it may spend more."""

import threading
from collections.abc import Callable

from actors.gateway.faults import Fault
from bus.messages.conversation import Budget, Usage
from bus.messages.store import Spent


class Account:
    def __init__(self, spent: Spent, resumes: int) -> None:
        self.resumes = resumes
        self.budget = spent.budget or Budget()
        self._tokens, self._dollars = spent.total.tokens, spent.total.cost
        self._lock = threading.Lock()

    def add(self, usage: Usage) -> None:
        with self._lock:
            self._tokens += usage.tokens
            self._dollars += usage.cost

    def overdraft(self) -> str:
        if self.budget.tokens is not None and self._tokens >= self.budget.tokens:
            return f"{self._tokens:,} of {self.budget.tokens:,} tokens"
        if self.budget.dollars is not None and self._dollars >= self.budget.dollars:
            return f"${self._dollars:.2f} of ${self.budget.dollars:.2f}"
        return ""


class Accounts:
    def __init__(self) -> None:
        self._by_job: dict[str, Account] = {}

    def admit(self, job: str, resumes: int, tally: Callable[[], Spent]) -> Account:
        """The job's account, if it has something left."""
        account = self._by_job.get(job)
        if account is None:
            account = self._by_job.setdefault(job, Account(tally(), resumes))
        elif account.overdraft() or resumes > account.resumes:  # The budget may have changed.
            account = self._by_job[job] = Account(tally(), resumes)
        if used := account.overdraft():
            cure = "It is paused: run `air resume --budget MORE`, or send a message in the TUI."
            raise Fault(f"This request has used up its budget: {used}", cure, "budget")
        return account
