"""The tools' `Host`, over the bus."""

import os
from collections.abc import Sequence

from actors.bases.member import Member
from actors.step.consulter import Consulter
from actors.step.distil import distilled
from actors.step.recorder import Recorder
from bus.client import Answer, Refused
from bus.messages.base import Cancel, Command, Done
from bus.messages.builder import (
    SPAN,
    BackUp,
    BeginChange,
    BuildFinished,
    CoverFile,
    EndChange,
    Inquired,
    Inquiry,
    RunBuild,
    RunTests,
    TestsFinished,
)
from bus.messages.context import OpenAddress
from bus.messages.conversation import (
    BackgroundEnded,
    Delta,
    EditIntended,
    Image,
    Notice,
    ToolOutput,
)
from bus.messages.evidence import Artifact, BuildResult, TestResult
from bus.messages.mcp import START_MCP, CallMcp, ListMcp, McpListed
from bus.messages.policy import Amendment, Confinement, Policy
from bus.messages.store import Content, Recorded
from persistence.images import Picture
from tools.host import Consent, Interrupted
from tools.tool import ToolError

REASON_CHARACTERS = 200  # Of the request, in the message of a backup.
ELSEWHERE = "\n[Servers see the user's checkout, not your copy. For files, use your own tools.]"


class BusHost:
    def __init__(self, actor: Member, recorder: Recorder) -> None:
        self._actor, self._conversation, self._commit = (
            actor,
            recorder.conversation,
            recorder.commit,
        )
        self.serve("", 0)
        self._covered: set[tuple[str, str]] = set()
        self.changing = False  # The builder may have a checkpoint open for this call.

    def serve(self, call: str, position: int) -> None:
        self._call, self._position = call, position
        place = f"{self._conversation}@{position}"
        self._consulter = Consulter(self._actor, place, self._conversation, call)

    @property
    def _in_checkout(self) -> bool:
        return not (self._actor.worktree or self._actor.launch.node)

    @property
    def policy(self) -> Policy:
        return self._consulter.policy

    def confirm(self, title: str, detail: str, always: Amendment | None = None) -> Consent:
        self._commit()
        return self._consulter.confirm(title, detail, always)

    def prefers(self, title: str, detail: str) -> bool | None:
        self._commit()
        return self._consulter.prefers(title, detail)

    def wait(self, fds: Sequence[int], timeout: float | None) -> list[int]:
        self._commit()
        if self._actor.interrupted:
            raise Interrupted
        return self._actor.bus.poll(timeout, fds)

    def intend(self, path: str, before: str, after: str) -> None:
        if os.path.isabs(path):
            self._back_up(path)
        else:
            self._cover(path)
            self.begin_change(path, after)
        self._commit(
            EditIntended(
                conversation=self._conversation,
                call=self._call,
                path=path,
                before=before,
                after=after,
            )
        )

    def begin_change(self, path: str = "", after: str = "") -> None:
        """What changes from now on is this call's: in that file, or with no `path` in any."""
        # Changes elsewhere reach the user only by a merge, which has its own checkpoint.
        if (job := self._actor.ledger.open_job) and self._in_checkout:
            self.changing = True
            self._safeguard(
                BeginChange(
                    job=job.id,
                    conversation=self._conversation,
                    call=self._call,
                    path=path,
                    after=after,
                )
            )

    def end_change(self) -> None:
        """The user cannot interrupt this, as it is what lets them undo the call."""
        if self.changing:
            self.changing = False
            self._end(self._conversation)

    def begin_span(self) -> None:
        """What changes between calls from now on may be the job's, or the user's."""
        if (job := self._actor.ledger.open_job) and self._in_checkout:
            span = self._conversation + SPAN
            self._safeguard(BeginChange(job=job.id, conversation=span, call=self._call))

    def end_background(self, spanned: bool) -> None:
        if spanned and self._in_checkout:
            self._end(self._conversation + SPAN)
        self._commit(BackgroundEnded(conversation=self._conversation))

    def _end(self, conversation: str) -> None:
        try:
            self._actor.bus.call(self._actor.builder(), EndChange(conversation=conversation), Done)
        except Refused as refused:  # It stays open, to be settled at the next chance.
            self._commit(Notice(text=f"A checkpoint is delayed. {refused}"))

    def _back_up(self, path: str) -> None:
        job = self._actor.ledger.open_job
        reason = job.started.text[:REASON_CHARACTERS] if job else ""
        self._safeguard(BackUp(path=path, role=self._actor.launch.role, reason=reason))
        self._commit(Notice(text=f"{path} is outside the project: `air restore` takes it back."))

    def _safeguard(self, command: Command) -> None:
        try:
            self._actor.ask_builder(command, Done)
        except Refused as refused:
            raise ToolError(f"Not done, as it could not be taken back. {refused}") from refused

    def _cover(self, path: str) -> None:
        job = self._actor.ledger.open_job
        if job and (job.id, path) not in self._covered:
            tree = self._actor.start_tree if self._actor.worktree else job.start_tree
            cover = CoverFile(path=path, job=job.id, start_tree=tree, task=self._actor.task_id)
            self._actor.await_seq(self._actor.ask_builder(cover, Recorded).seqs)
            self._covered.add((job.id, path))

    def show(self, text: str) -> None:
        self._actor.bus.publish(
            Delta(
                conversation=self._conversation, position=self._position, kind="output", text=text
            )
        )

    def keep(self, content: bytes, summary: str) -> Artifact:
        return self._actor.bus.keep(content, summary)

    def keep_image(self, picture: Picture) -> Image:
        self._actor.bus.call("store", picture.keep, Artifact)
        return picture.image

    def open(self, address: str) -> bytes | None:
        role = self._actor.model_role
        order = OpenAddress(address=address, conversation=self._conversation, role=role)
        try:
            return self._actor.bus.call("store", order, Content).content
        except Refused as refused:
            if refused.failure.kind == "invalid":
                return None
            raise

    def build(self, target: str, confinement: Confinement) -> BuildResult:
        if target:  # One like `format` rewrites sources. During others, only the user does.
            self.begin_change()
        self._commit()
        self._actor.bring_home()
        command = RunBuild(target=target, since=self.start_tree, confinement=confinement)
        id = self._command_id(confinement)
        return distilled(
            self._actor.ask_builder(command, BuildFinished, id).result, self._actor, id
        )

    def test(self, filter: str, confinement: Confinement) -> TestResult:
        self._commit()
        self._actor.bring_home()
        command = RunTests(filter=filter, since=self.start_tree, confinement=confinement)
        id = self._command_id(confinement)
        result = self._actor.ask_builder(command, TestsFinished, id).result
        return result.model_copy(update={"build": distilled(result.build, self._actor, id)})

    def list_mcp(self, order: ListMcp) -> McpListed:
        return self._ask_mcp(order, McpListed)

    def call_mcp(self, order: CallMcp) -> ToolOutput:
        job, away = self._actor.ledger.open_job, not self._in_checkout
        assert job
        order = order.model_copy(update={"job": job.id, "away": away})
        output = self._ask_mcp(order, Inquired, self._mcp_id).output
        return output.model_copy(update={"text": output.text + ELSEWHERE * away})

    def cancel_mcp(self) -> None:
        """End the call that our predecessor may have left running."""
        self._ask_mcp(Cancel(command=self._mcp_id), Done)

    @property
    def _mcp_id(self) -> str:
        return f"{self._conversation}@{self._position}:mcp"

    def _ask_mcp(self, command: Command, kind: type[Answer], id: str = "") -> Answer:
        self._commit()
        self._actor.bus.call("supervisor", START_MCP, Done)
        try:
            return self._actor.request("mcp", command, kind, id)
        except Refused as refused:
            raise ToolError(str(refused)) from refused

    @property
    def delegates(self) -> bool:
        ledger = self._actor.ledger
        direct = ledger.direct and not (ledger.open_job and ledger.open_job.started.stage)
        return self._actor.launch.role == "main" and not direct

    def inquire(self, inquiry: Inquiry) -> ToolOutput:
        self._commit()
        id = self._command_id(inquiry.confinement)
        return self._actor.ask_builder(inquiry, Inquired, id).output

    @property
    def start_tree(self) -> str:
        return self._actor.start_tree

    def _command_id(self, confinement: Confinement) -> str:
        """The same after a restart, so that the worker rejoins its build."""
        return f"{self._conversation}@{self._position}:build{'+' * confinement.grants.network}"
