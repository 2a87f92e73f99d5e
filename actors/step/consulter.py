"""The guard's way to the job's policy and to the user."""

import hashlib
from pathlib import Path

from actors.bases.member import Member
from bus.messages.job import Choice, QuestionAsked
from bus.messages.policy import Amendment, Policy, Rule
from tools.guard.rules import literal
from tools.host import Consent


class Consulter:
    def __init__(self, actor: Member, place: str, conversation: str = "", call: str = "") -> None:
        """`place` names the call, so that a restarted actor finds the answers that it had."""
        self._actor, self._place = actor, place
        self._conversation, self._call = conversation, call

    @property
    def policy(self) -> Policy:
        job = self._actor.ledger.open_job
        policy = job.policy if job else Policy(mode="read-only")
        return _relocated(policy, self._actor.launch.root) if self._actor.launch.node else policy

    def confirm(self, title: str, detail: str, always: Amendment | None = None) -> Consent:
        choices: dict[Choice, str] = {"yes": "Allow once", "always": "Always allow", "no": "Deny"}
        if always and always.covers_job:
            choices["yes"] = "Allow for this job"
        if always is None:
            del choices["always"]
        return self._ask(title, detail, choices, always)

    def prefers(self, title: str, detail: str) -> bool | None:
        if not ((job := self._actor.ledger.open_job) and job.attended):
            return None
        consent = self._ask(title, detail, {"yes": "Yes", "no": "No"}, None)
        return None if consent == "nobody there" else consent == "given"

    def _ask(
        self, title: str, detail: str, choices: dict[Choice, str], always: Amendment | None
    ) -> Consent:
        job = self._actor.ledger.open_job
        assert job
        about = hashlib.sha256(f"{title}\0{detail}".encode(errors="replace")).hexdigest()[:8]
        question = QuestionAsked(
            question=f"{self._place}:{about}",
            job=job.id,
            role=self._actor.launch.role,
            kind="permission",
            title=title,
            detail=detail,
            choices=choices,
            amendment=always or Amendment(),
            conversation=self._conversation,
            call=self._call,
        )
        answer = self._actor.consult(question)
        return (
            "given" if answer.choice != "no" else "refused" if answer.by_person else "nobody there"
        )


def _relocated(policy: Policy, root: str) -> Policy:
    """A rule that names the project by its path at home holds for a node's copy too."""
    old, new = f"{literal(Path(policy.project))}/", f"{literal(Path(root))}/"

    def moved(rules: list[Rule]) -> list[Rule]:
        return [
            rule.model_copy(update={"pattern": rule.pattern.replace(old, new)}) for rule in rules
        ]

    return policy.model_copy(
        update={"rules": moved(policy.rules), "restrictions": moved(policy.restrictions)}
    )
