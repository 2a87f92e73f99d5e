"""The Agent Client Protocol's methods, on standard input and output."""

import asyncio
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from acp import PROTOCOL_VERSION, Agent, Client, RequestError, schema, stdio_streams
from acp.connection import StreamDirection, StreamEvent
from acp.core import DEFAULT_STDIO_BUFFER_LIMIT_BYTES, AgentSideConnection

from persistence.layout import Project
from persistence.settings.mcp_servers import set_session_servers
from persistence.settings.permissions import load_policy, refuse_shipped_state
from toolchain.profiles import has_build
from ui.acp import pickers
from ui.acp.chat import Chat, Options
from ui.acp.commands import carry_out, on_offer
from ui.acp.prompts import Block, read_prompt
from ui.acp.servers import Server, entries
from ui.connection import USER_ERRORS
from ui.inert import one_line
from ui.sessions import summarise

INVALID_PARAMS, INTERNAL_ERROR, NOT_FOUND = -32602, -32603, -32002
SESSIONS_A_PAGE = 50


async def serve(options: Options) -> None:
    """Until the editor closes the pipe, or a signal comes."""
    reader, writer = await stdio_streams(DEFAULT_STDIO_BUFFER_LIMIT_BYTES)
    os.dup2(2, 1)  # The library has its own copy, so nothing else can reach the editor.
    agent = AirAgent(options)
    connection = AgentSideConnection(
        cast(Agent, agent), writer, reader, listening=False, observers=[agent.overhear]
    )
    listening = asyncio.create_task(connection.listen())
    for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(signum, listening.cancel)
    try:
        await listening
    finally:
        await asyncio.gather(*(chat.close() for chat in agent.chats.values()))
        await connection.close()


@contextmanager
def _explained(code: int = INTERNAL_ERROR) -> Iterator[None]:
    """Editors show an error's message, and seldom its data."""
    try:
        yield
    except USER_ERRORS as error:
        raise RequestError(code, str(error) or "The session was stopped.") from error


def _project_at(cwd: str) -> Project:
    if not (os.path.isabs(cwd) and os.path.isdir(cwd)):
        raise RequestError(INVALID_PARAMS, f"cwd must be a folder's absolute path, not {cwd!r}.")
    return Project.around(Path(cwd), has_build)


class AirAgent:
    def __init__(self, options: Options) -> None:
        self._options = options
        self.chats: dict[str, Chat] = {}

    def on_connect(self, conn: Client) -> None:
        self._editor = conn

    async def overhear(self, event: StreamEvent) -> None:
        """An editor drops what it hears of a session before it has been given the id."""
        result = event.message.get("result") or {}
        if event.direction == StreamDirection.OUTGOING and "sessionId" in result:
            await self._introduce(self.chats[result["sessionId"]])

    async def _introduce(self, chat: Chat) -> None:
        chat.relay.known.set()
        await chat.relay.tell(on_offer(chat.project))

    def _chat(self, id: str) -> Chat:
        if id not in self.chats:
            raise RequestError(NOT_FOUND, f"Session {id} is not open. Load it, or start one.")
        return self.chats[id]

    async def initialize(self, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_info=schema.Implementation(
                name="air", title="AirCoding", version=version("aircoding")
            ),
            auth_methods=[],
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(embedded_context=True, image=True),
                mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities(),
                    resume=schema.SessionResumeCapabilities(),
                    close=schema.SessionCloseCapabilities(),
                ),
            ),
        )

    # Sessions

    async def new_session(
        self, cwd: str, mcp_servers: list[Server] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        with _explained():
            servers = entries(mcp_servers)
            chat = await Chat.start(self._editor, _project_at(cwd), self._options)
            self.chats[chat.session.id] = chat
            set_session_servers(chat.project, chat.session, servers)
            state = pickers.state(chat.mode, chat.model)
        return schema.NewSessionResponse(session_id=chat.session.id, **state)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[Server] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        state = await self._reopen(cwd, session_id, mcp_servers, replay=True)
        return schema.LoadSessionResponse(**state)

    async def resume_session(
        self, cwd: str, session_id: str, mcp_servers: list[Server] | None = None, **_: Any
    ) -> schema.ResumeSessionResponse:
        state = await self._reopen(cwd, session_id, mcp_servers, replay=False)
        return schema.ResumeSessionResponse(**state)

    async def _reopen(
        self, cwd: str, id: str, servers: list[Server] | None, *, replay: bool
    ) -> dict[str, Any]:
        project = _project_at(cwd)
        session = next((each for each in project.sessions() if each.id == id), None)
        if session is None:
            raise RequestError(NOT_FOUND, f"{project.root} has no session {id}. Start a new one.")
        with _explained():
            refuse_shipped_state(project)
            mode = load_policy(project, self._options.permissions).mode
            chat = Chat(self._editor, project, session, self._options, mode)
            if earlier := self.chats.pop(id, None):
                await earlier.leave()
            set_session_servers(project, session, entries(servers))
            await chat.load(replay=replay)
            self.chats[id] = chat
            await self._introduce(chat)
            return pickers.state(chat.mode, chat.model)

    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_: Any
    ) -> schema.ListSessionsResponse:
        if cursor and not cursor.isdecimal():
            raise RequestError(INVALID_PARAMS, f"{cursor!r} is not a cursor that air gave out.")
        with _explained():
            return await asyncio.to_thread(_page, cwd or os.getcwd(), int(cursor or 0))

    async def close_session(self, session_id: str, **_: Any) -> None:
        chat = self._chat(session_id)
        del self.chats[session_id]
        await chat.cancel()
        await chat.close()

    # Turns

    async def prompt(self, session_id: str, prompt: list[Block], **_: Any) -> schema.PromptResponse:
        chat = self._chat(session_id)
        with _explained():
            reason = await carry_out(chat, read_prompt(prompt, chat.project.root))
        return schema.PromptResponse(stop_reason=reason)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if chat := self.chats.get(session_id):
            await chat.cancel()

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        with _explained(INVALID_PARAMS):
            await self._chat(session_id).choose_mode(mode_id)

    async def set_config_option(
        self, session_id: str, config_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        chat = self._chat(session_id)
        choose = {"mode": chat.choose_mode, "model": chat.choose_model}.get(config_id)
        if choose is None:
            raise RequestError(INVALID_PARAMS, "The only options are mode and model.")
        with _explained(INVALID_PARAMS):
            await choose(str(value))
            options = pickers.options(chat.mode, chat.model)
        return schema.SetSessionConfigOptionResponse(config_options=options)


def _page(cwd: str, start: int) -> schema.ListSessionsResponse:
    sessions, end = _project_at(cwd).sessions(), start + SESSIONS_A_PAGE
    rows = [
        schema.SessionInfo(
            session_id=session.id,
            cwd=cwd,
            title=one_line(summary.title),
            updated_at=datetime.fromtimestamp(session.database.stat().st_mtime, UTC).isoformat(),
        )
        for session in sessions[start:end]
        if (summary := summarise(session)).jobs
    ]
    return schema.ListSessionsResponse(
        sessions=rows, next_cursor=str(end) if sessions[end:] else None
    )
