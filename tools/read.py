"""The read tool."""

from itertools import islice

from pydantic import Field

from bus.messages.conversation import ToolOutput
from persistence import images
from persistence.text import each_line
from tools import files
from tools.masking import learn_file, learn_root, mask
from tools.tool import Tool, ToolError, Workspace

# Together these keep one call from flooding the context.
PAGE_LINES = 2000
PAGE_BYTES = 40_000
LINE_CHARS = 2000


class Read(Tool):
    """Read a text file, an image or an `artifact:` address. Each line is shown as NUMBER|TEXT."""

    name = "read"
    path: str = Field(min_length=1)
    offset: int = Field(1, ge=0, description="First line, from 1")
    limit: int = Field(PAGE_LINES, gt=0, description="Number of lines")

    @files.faults_explained()
    def run(self, workspace: Workspace) -> ToolOutput:
        if self.path.startswith(files.ADDRESSES):
            raw = files.open_address(workspace, self.path)
            if images.is_fitted(raw):
                return shown(workspace, raw, self.path)
            return ToolOutput(text=self._page(files.plain(raw)))
        file = files.locate(workspace, self.path)
        if file.suffix.lower() in images.SUFFIXES and file.exists():
            return shown(workspace, files.read_bytes(file), files.name_of(workspace, file))
        raw, text = files.load(workspace, file)
        learn_root(workspace.root)
        learn_file(file)
        page = f"{self._page(mask(text.plain))}\n{files.encoding_note(text).strip()}".removesuffix(
            "\n"
        )
        return ToolOutput(text=page, seen={files.name_of(workspace, file): files.digest(raw)})

    def _page(self, text: str) -> str:
        if not text:
            return "(empty)"
        first, total = max(self.offset, 1), text.count("\n") + (not text.endswith("\n"))
        if first > total:
            raise ToolError(f"offset {first} is past the end: {self.path} has {total} lines.")
        page: list[str] = []
        size = 0
        wanted = islice(each_line(text), first - 1, first - 1 + min(self.limit, PAGE_LINES))
        for number, line in enumerate(wanted, first):
            page.append(numbered(number, line))
            size += len(page[-1].encode()) + 1
            if size >= PAGE_BYTES:
                break
        if (following := first + len(page)) <= total:
            page.append(f"[{total} lines in all; read on with offset={following}]")
        return "\n".join(page)


def shown(workspace: Workspace, raw: bytes, name: str) -> ToolOutput:
    try:
        image = workspace.host.keep_image(images.fit(raw, name))
    except images.BadImage as error:
        raise ToolError(str(error)) from error
    return ToolOutput(text=image.caption, images=[image])


def numbered(number: int, line: str) -> str:
    cut = f"[{len(line) - LINE_CHARS} more characters]" if len(line) > LINE_CHARS else ""
    return f"{number}|{line[:LINE_CHARS]}{cut}"
