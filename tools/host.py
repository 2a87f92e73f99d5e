"""All that a tool can reach beyond its workspace."""

from collections.abc import Sequence
from typing import Literal, Protocol

from bus.messages.builder import Inquiry
from bus.messages.conversation import Image, ToolOutput
from bus.messages.evidence import Artifact, BuildResult, TestResult
from bus.messages.mcp import CallMcp, ListMcp, McpListed
from bus.messages.policy import Amendment, Confinement, Policy
from persistence.images import Picture

Consent = Literal["given", "refused", "nobody there"]


class Interrupted(Exception):
    """The user stopped the work."""


class Wait(Protocol):
    def __call__(self, fds: Sequence[int], timeout: float | None) -> list[int]:
        """Return those of `fds` that can be read, or none: on a timeout, and possibly sooner.

        The process stays alive to the cluster only in here, so long work calls it every
        second or so, with a timeout of 0. Raises `Interrupted`.
        """


class Display(Protocol):
    """Where a command's output goes."""

    def show(self, text: str) -> None:
        """Pass a running command's output to whoever watches. It may be lost."""

    def keep(self, content: bytes, summary: str) -> Artifact: ...


class Host(Display, Protocol):
    def wait(self, fds: Sequence[int], timeout: float | None) -> list[int]:
        """See `Wait`."""

    @property
    def policy(self) -> Policy: ...

    def confirm(self, title: str, detail: str, always: Amendment | None = None) -> Consent:
        """Ask the user. With `always`, they may also have it remembered."""

    def prefers(self, title: str, detail: str) -> bool | None:
        """Ask what needs no answer. With nobody there it is None, and nothing is recorded."""

    def intend(self, path: str, before: str, after: str) -> None:
        """Record durably that a file is about to go from one hash to another."""

    def keep_image(self, picture: Picture) -> Image: ...

    def open(self, address: str) -> bytes | None:
        """What is at an address such as `artifact:HASH`, if anything is."""

    def build(self, target: str, confinement: Confinement) -> BuildResult: ...

    def test(self, filter: str, confinement: Confinement) -> TestResult: ...

    def list_mcp(self, order: ListMcp) -> McpListed: ...

    def call_mcp(self, order: CallMcp) -> ToolOutput: ...

    @property
    def delegates(self) -> bool:
        """Whether the caller is Main at the head of the team, which leaves changes to that."""

    def inquire(self, inquiry: Inquiry) -> ToolOutput: ...

    @property
    def start_tree(self) -> str:
        """The job's; empty until something may write."""
