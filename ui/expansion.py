"""A custom command's prompt, for a front end that has an event loop."""

import asyncio
import os
import select
from collections.abc import Awaitable, Callable, Sequence
from queue import SimpleQueue

from bus.messages.policy import Amendment, Policy
from persistence.layout import Project
from tools.host import Consent
from ui.custom_commands import CustomCommand, prompt_of


async def expanded(
    command: CustomCommand,
    arguments: str,
    project: Project,
    policy: Policy,
    allows: Callable[[str, str], Awaitable[bool]],
) -> str:
    """Cancelling it ends the shell line that runs, and starts no other."""
    loop, answers = asyncio.get_running_loop(), SimpleQueue[bool]()
    questions = asyncio.Queue[tuple[str, str] | None]()
    over, keeper = os.pipe()  # `over` becomes readable when `keeper` is closed.

    def wait(fds: Sequence[int], timeout: float | None) -> list[int]:
        if over in (ready := select.select([*fds, over], [], [], timeout)[0]):
            raise asyncio.CancelledError
        return ready

    def confirm(title: str, detail: str, _always: Amendment | None) -> Consent:
        wait([], 0)
        loop.call_soon_threadsafe(questions.put_nowait, (title, detail))
        return "given" if answers.get() else "refused"

    def ended(_work: object) -> None:
        os.close(over)
        questions.put_nowait(None)

    work = loop.run_in_executor(None, prompt_of, command, arguments, project, policy, confirm, wait)
    work.add_done_callback(ended)
    try:
        while question := await questions.get():
            answers.put(await allows(*question))
        return work.result()
    finally:
        os.close(keeper)
        answers.put(False)
        await asyncio.shield(asyncio.gather(work, return_exceptions=True))  # Until it has ended.
