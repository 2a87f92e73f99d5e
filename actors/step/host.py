"""The tools' `Host`, over the bus."""

from collections.abc import Callable, Sequence

from actors.member import Member
from actors.step.consulter import Consulter
from bus.client import Refused
from bus.messages.builder import BuildFinished, CoverFile, RunBuild, RunTests, TestsFinished
from bus.messages.conversation import Delta, EditIntended, Step
from bus.messages.evidence import Artifact, BuildResult, TestResult
from bus.messages.policy import Amendment, Confinement, Policy
from bus.messages.store import Content, KeepArtifact, OpenArtifact, Recorded
from tools.host import Consent, Interrupted


class BusHost:
    def __init__(self, actor: Member, conversation: str, commit: Callable[..., None]) -> None:
        self._actor, self._conversation, self._commit = actor, conversation, commit
        self.serve("", 0)
        self._covered: set[tuple[str, str]] = set()
        self.unrecorded: list[Step] = []  # Committed with the next step, or before a wait.

    def serve(self, call: str, position: int) -> None:
        self._call, self._position = call, position
        self._consulter = Consulter(self._actor, f"{self._conversation}@{position}")

    @property
    def policy(self) -> Policy:
        return self._consulter.policy

    def confirm(self, title: str, detail: str, always: Amendment | None = None) -> Consent:
        self._commit()
        return self._consulter.confirm(title, detail, always)

    def wait(self, fds: Sequence[int], timeout: float | None) -> list[int]:
        self._commit()
        if self._actor.interrupted:
            raise Interrupted
        return self._actor.bus.poll(timeout, fds)

    def intend(self, path: str, before: str, after: str) -> None:
        job = self._actor.ledger.open_job
        if job and (job.id, path) not in self._covered:
            cover = CoverFile(path=path, job=job.id, start_tree=job.start_tree)
            self._actor.await_seq(self._actor.request(self._actor.builder(), cover, Recorded).seqs)
            self._covered.add((job.id, path))
        self._commit(
            EditIntended(
                conversation=self._conversation,
                call=self._call,
                path=path,
                before=before,
                after=after,
            )
        )

    def show(self, text: str) -> None:
        self._actor.bus.publish(
            Delta(
                conversation=self._conversation, position=self._position, kind="output", text=text
            )
        )

    def keep(self, content: bytes, summary: str) -> Artifact:
        command = KeepArtifact(content=content, summary=summary)
        return self._actor.bus.call("store", command, Artifact)

    def artifact(self, prefix: str) -> bytes | None:
        try:
            return self._actor.bus.call("store", OpenArtifact(prefix=prefix), Content).content
        except Refused as refused:
            if refused.failure.kind == "invalid":
                return None
            raise

    def build(self, target: str, confinement: Confinement) -> BuildResult:
        self._commit()
        command, builder = RunBuild(target=target, confinement=confinement), self._actor.builder()
        return self._actor.request(
            builder, command, BuildFinished, self._command_id(confinement)
        ).result

    def test(self, filter: str, confinement: Confinement) -> TestResult:
        self._commit()
        command, builder = RunTests(filter=filter, confinement=confinement), self._actor.builder()
        return self._actor.request(
            builder, command, TestsFinished, self._command_id(confinement)
        ).result

    def _command_id(self, confinement: Confinement) -> str:
        """The same after a restart, so that the worker rejoins its build."""
        return f"{self._conversation}@{self._position}:build{'+' * confinement.grants.network}"
