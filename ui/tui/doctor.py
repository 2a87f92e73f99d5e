"""/doctor."""

import asyncio
import json
from subprocess import DEVNULL, PIPE
from typing import TYPE_CHECKING

from actors.runtime import boot
from persistence.errors import StorageError
from ui.items import Listing, Note

if TYPE_CHECKING:
    from ui.tui.desk import Desk


async def run(desk: "Desk", _: str) -> None:
    desk.show(Note(text="Checking the tools, keys and nodes."))
    command = boot.command("ui.doctor.examination:answer", 1)
    process = await asyncio.create_subprocess_exec(
        *command, cwd=desk.project.root, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL
    )
    try:
        answer = (await process.communicate())[0]
    finally:
        if process.returncode is None:  # The user has left.
            process.kill()
    if process.returncode:
        raise StorageError("The checks broke off. Run `air doctor` in a shell to see why.")
    rows = [
        (
            f"{each['status']:4} {each['name']}",
            ". ".join(filter(None, [each["found"], each["cure"]])),
        )
        for each in json.loads(answer)
    ]
    desk.show(Listing(title="Doctor", rows=list(rows)))
