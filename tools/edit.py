"""The edit and write tools."""

from pathlib import Path

from pydantic import Field

from bus.messages.conversation import ToolOutput
from persistence.text import BOM, Text, with_lf
from tools import files
from tools.masking import stray_mark
from tools.matching import line_number, replacements
from tools.splice import Span, diff, encoded, narrowed, spliced
from tools.tool import Tool, ToolError, Workspace


class Edit(Tool):
    """Replace text in a file that you have read. old_string must match exactly, and only once
    unless replace_all is set. Encoding and line ends are kept for you."""

    name = "edit"
    recovery = "settle"
    writes = True
    path: str = Field(min_length=1)
    old_string: str
    new_string: str
    replace_all: bool = False

    @files.faults_explained()
    def run(self, workspace: Workspace) -> ToolOutput:
        old, new = with_lf(self.old_string), with_lf(self.new_string)
        if not old:
            raise ToolError("old_string is empty. Name the text to replace, or use write.")
        if old == new:
            raise ToolError("old_string and new_string are the same, line ends aside.")
        file = files.locate_for_writing(workspace, self.path)
        raw, text = _load_known(workspace, file)
        plain, name = text.plain, files.name_of(workspace, file)
        if refusal := stray_mark(old + new, plain):
            raise ToolError(refusal)
        spans, starts = replacements(plain, old, new, self.replace_all)
        if not spans:
            raise ToolError("That would change nothing: the file has tabs for those spaces.")
        line = line_number(plain, starts[0])
        last = line + new.rstrip("\n").count("\n")
        lines = f"lines {line}-{last}" if last > line else f"line {line}"
        where = f"in {len(starts)} places" if starts[1:] else f"at {lines}"
        return ToolOutput(
            text=f"Edited {name} {where}{files.encoding_note(text)}.",
            diff=diff(name, plain, spans),
            seen=files.replace(workspace, file, raw, spliced(raw, text, spans)),
        )


class Write(Tool):
    """Create a file, or replace the whole of one that you have read. Prefer edit for changes."""

    name = "write"
    recovery = "settle"
    writes = True
    path: str = Field(min_length=1)
    content: str

    @files.faults_explained()
    def run(self, workspace: Workspace) -> ToolOutput:
        file = files.locate_for_writing(workspace, self.path)
        name, content = files.name_of(workspace, file), with_lf(self.content).removeprefix(BOM)
        if not file.exists():
            if refusal := stray_mark(content):
                raise ToolError(refusal)
            after = encoded(self.content, "utf_8")
            return ToolOutput(
                text=f"Created {name}.",
                diff=diff(name, "", [Span(0, 0, content)]),
                seen=files.replace(workspace, file, None, after),
            )
        raw, text = _load_known(workspace, file)
        plain = text.plain
        if refusal := stray_mark(content, plain):
            raise ToolError(refusal)
        if plain and not plain.endswith("\n"):
            content = content.removesuffix("\n")
        if not (spans := list(narrowed(0, plain, content))):
            return ToolOutput(text=f"{name} already has this content, line ends aside.")
        return ToolOutput(
            text=f"Wrote {name}{files.encoding_note(text)}.",
            diff=diff(name, plain, spans),
            seen=files.replace(workspace, file, raw, spliced(raw, text, spans)),
        )


def _load_known(workspace: Workspace, file: Path) -> tuple[bytes, Text]:
    """Refuses a file whose content the model does not know, lest someone's work be overwritten."""
    raw, text = files.load(workspace, file)
    name = files.name_of(workspace, file)
    if name not in workspace.seen:
        raise ToolError(f"Read {name} before you change it.")
    if workspace.seen[name] != files.digest(raw):
        raise ToolError(f"{name} has changed since you read it. Read it again.")
    return raw, text
