"""Makes the README's picture from the demo: `python -m tests.bench.screenshot`."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

from persistence.layout import Project
from tests.support.projects import lay_out
from ui.demo.command import HERE, RECORDED, REQUEST
from ui.items import Ending
from ui.tui.app import AirApp
from ui.tui.opening import Opening


async def picture(root):
    opening = Opening(Project(root), prompt=REQUEST, recorded=RECORDED, notice="Recorded replies.")
    app = AirApp(opening)
    async with app.run_test(size=(140, 58)) as pilot:
        while not any(isinstance(item, Ending) for item in app.transcript.items):
            await pilot.pause(0.1)
        await pilot.pause(0.5)
        svg = app.export_screenshot(title="air", simplify=True)
        await app._desk.leave(stop=True)
    return svg


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["AIR_HOME"] = f"{scratch}/home"
        root = Path(shutil.copytree(HERE / "project", f"{scratch}/router")).resolve()
        lay_out(root, {})
        Path("docs/screenshot.svg").write_text(asyncio.run(picture(root)))
