"""One server's connection, through the official SDK. Nothing else imports that."""

import asyncio
import logging
import math
import os
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from fnmatch import fnmatchcase
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from bus.messages.mcp import McpTool
from persistence.secrets import is_secret_name
from persistence.settings.mcp_servers import Entry
from tools.masking import mask
from tools.output import readable

STDERR_BYTES = 8192
QUOTED_CHARACTERS = 400
PAGES = 100  # Of tools. A server's cursors may go round for ever.
EVENT_BYTES = 64 * 2**20  # A screenshot comes as one event.
AIR = types.Implementation(name="air", version=version("aircoding"))
SURVIVABLE = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND, types.INTERNAL_ERROR)

for library in ("mcp", "httpx2"):  # They would log URLs and a server's output unmasked.
    logging.getLogger(library).setLevel(logging.CRITICAL)


class Trouble(Exception):
    """What went wrong with a server, in words for the model and the user."""


class Connection:
    def __init__(self, name: str, entry: Entry, root: Path, variables: Mapping[str, str]) -> None:
        self.name, self.entry, self._root, self._variables = name, entry, root, variables
        self.tools: list[McpTool] = []
        self.instructions, self.never_answered = "", False
        self._client: Client | None = None
        self._stderr, self._fault = b"", ""
        self._settled, self._scope = asyncio.Event(), anyio.CancelScope()
        self._task = asyncio.create_task(self._hold())

    @property
    def is_over(self) -> bool:
        return self._task.done() or self._scope.cancel_called

    async def ready(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            cure = (
                "Check its `command`." if self.entry.command else "Check its `url` and `headers`."
            )
            raise Trouble(f"{self._account()} {cure}")
        return self._client

    async def close(self) -> None:
        self._scope.cancel()
        await asyncio.shield(self._task)

    async def refresh(self) -> None:
        async with self._exchange(self.entry.startup_timeout) as client:
            await self._list(client)

    async def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        async with self._exchange(self.entry.timeout) as client:
            return await client.call_tool(tool, arguments)

    @asynccontextmanager
    async def _exchange(self, milliseconds: float) -> AsyncIterator[Client]:
        """A server that hangs or breaks is ended, and its next use starts it again."""
        client = await self.ready()
        try:
            with anyio.fail_after(milliseconds / 1000):
                yield client
        except Exception as error:
            if isinstance(error, MCPError) and error.code in SURVIVABLE:
                raise Trouble(f"It answered with an error: {error.message}") from error
            self._fault = self._fault or _described(error, milliseconds)
            await self.close()
            raise Trouble(self._account()) from error

    async def _hold(self) -> None:
        """The SDK's contexts must be entered and left in one task."""
        try:
            with self._scope as scope:
                scope.deadline = anyio.current_time() + self.entry.startup_timeout / 1000
                async with Client(
                    self._transport(), client_info=AIR, validate_tool_results=False
                ) as client:
                    await self._list(client)
                    self.instructions = client.instructions or ""
                    self._client, scope.deadline = client, math.inf
                    self._settled.set()
                    await anyio.sleep_forever()
            if self._client is None and anyio.current_time() >= scope.deadline:
                self.never_answered = True
                self._fault = _described(TimeoutError(), self.entry.startup_timeout)
        except Exception as error:  # noqa: BLE001 - `ready` reports it.
            self._fault = self._fault or _described(error, self.entry.startup_timeout)
        finally:
            self._client = None
            self._settled.set()

    async def _list(self, client: Client) -> None:
        tools: list[types.Tool] = []
        cursor = None
        for _ in range(PAGES if client.server_capabilities.tools else 0):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        self.tools = [self._described_tool(tool) for tool in tools]

    def _described_tool(self, tool: types.Tool) -> McpTool:
        hints = tool.annotations or types.ToolAnnotations()
        declared = any(fnmatchcase(tool.name, each) for each in self.entry.read_only_tools)
        return McpTool(
            server=self.name,
            name=tool.name,
            description=tool.description or "",
            input_schema=tool.input_schema,
            reads_only=declared or bool(hints.read_only_hint),
            reaches_out=bool(hints.open_world_hint),
        )

    def _transport(self) -> Any:
        entry = self.entry
        if entry.command:
            return self._process()
        if entry.type == "sse":
            return sse_client(
                entry.url, entry.headers, sse_read_timeout=86_400, max_sse_event_size=EVENT_BYTES
            )
        return self._http()

    @asynccontextmanager
    async def _process(self) -> AsyncIterator[Any]:
        entry, loop = self.entry, asyncio.get_running_loop()
        harmless = {name: v for name, v in self._variables.items() if not is_secret_name(name)}
        command = [os.path.expanduser(entry.command), *entry.args]
        server = StdioServerParameters(
            command=sys.executable,
            args=["-P", "-E", "-m", "tools.lifeline", *command],
            env=harmless | entry.env,
            cwd=self._root,
        )
        source, sink = os.pipe()
        os.set_blocking(source, False)
        loop.add_reader(source, self._hear, source)
        try:
            with open(sink, "w") as errlog:
                async with stdio_client(server, errlog) as streams:
                    errlog.close()
                    yield streams
        finally:
            self._hear(source)
            loop.remove_reader(source)
            os.close(source)

    def _hear(self, source: int) -> None:
        """The end of its error output shows that it has died, even while it is idle."""
        with suppress(BlockingIOError):
            if said := os.read(source, 2**16):
                self._stderr = (self._stderr + said)[-STDERR_BYTES:]
            else:
                asyncio.get_running_loop().remove_reader(source)
                if not self._scope.cancel_called:
                    self._fault = self._fault or "The server has ended."
                self._scope.cancel()

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        async def note_refusal(response: httpx2.Response) -> None:
            if response.status_code in (401, 403):
                self._fault = f"The server refused the login (HTTP {response.status_code})."

        async with (
            httpx2.AsyncClient(
                headers=self.entry.headers, timeout=None, event_hooks={"response": [note_refusal]}
            ) as http,
            streamable_http_client(
                self.entry.url, http_client=http, max_sse_event_size=EVENT_BYTES
            ) as streams,
        ):
            yield streams

    def _account(self) -> str:
        said = " ".join(readable(self._stderr).split())
        quoted = f" Its last output: {said[-QUOTED_CHARACTERS:].rstrip('.')}." if said else ""
        return (self._fault or "The connection was closed.") + quoted


def _described(error: BaseException, milliseconds: float) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"The server did not answer within {milliseconds / 1000:g} s."
    said = " ".join(mask(str(error)).split())[:QUOTED_CHARACTERS] or type(error).__name__
    return f"The connection failed ({said})."
