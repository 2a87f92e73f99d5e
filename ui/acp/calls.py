"""A transcript's calls, as the protocol's tool calls."""

import re
from pathlib import Path
from typing import Any

from acp import schema

from bus.messages.conversation import ToolOutput
from tools.files import ADDRESSES
from ui.fences import fenced
from ui.inert import inert, one_line
from ui.items import Call

Content = schema.FileEditToolCallContent | schema.ContentToolCallContent
KINDS = {
    "read": "read",
    "edit": "edit",
    "write": "edit",
    "glob": "search",
    "grep": "search",
    "code": "search",
    "shell": "execute",
    "build": "execute",
    "test": "execute",
    "analyze": "execute",
    "debug": "execute",
    "fetch": "fetch",
    "delegate": "think",
}
HUNK = re.compile(r"^@@ -(\d+),\d+ \+(\d+),\d+ @@\n", re.MULTILINE)
MARKS = (" ", "+", "-")


def shown(markdown: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=schema.TextContentBlock(text=markdown))


def title(text: str, tag: str) -> str:
    return one_line(f"[{tag}] {text}" if tag else text, 200)


def heading(call: Call, root: Path) -> dict[str, Any]:
    kind = KINDS.get(call.name, "other")
    fields: dict[str, Any] = {"title": title(f"{call.name} {call.subject}", call.tag), "kind": kind}
    if kind in ("read", "edit") and call.subject and not call.subject.startswith(ADDRESSES):
        fields["locations"] = [schema.ToolCallLocation(path=str(root / call.subject))]
    return fields


def progress(call: Call, root: Path) -> dict[str, Any]:
    if (output := call.output) is None:
        live = {"content": [shown(fenced(inert(call.live)))]} if call.live else {}
        return {"status": "in_progress", **live}
    failed = output.is_error or output.exit_code or output.signatures
    result = (
        _edit(output, root) if output.diff else {"content": [shown(fenced(inert(output.text)))]}
    )
    return {"status": "failed" if failed else "completed", **result}


def _edit(output: ToolOutput, root: Path) -> dict[str, Any]:
    """A diff for each hunk. The file has moved on since, and the journal's text is masked."""
    path = str(root / next(iter(output.seen)))
    content: list[Content] = []
    locations, parts = [], HUNK.split(output.diff)[1:]
    for old_start, new_start, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        lines = body.removesuffix("\n").split("\n")
        old, new = (
            "".join(f"{line[1:]}\n" for line in lines if line.startswith((" ", mark)))
            for mark in "-+"
        )
        before = old if int(old_start) else None
        content.append(schema.FileEditToolCallContent(path=path, old_text=before, new_text=new))
        content += [shown(line) for line in lines if line and not line.startswith(MARKS)]
        context = next((at for at, line in enumerate(lines) if not line.startswith(" ")), 0)
        locations.append(schema.ToolCallLocation(path=path, line=int(new_start) + context))
    return {"content": content or [shown(output.text)], "locations": locations}
