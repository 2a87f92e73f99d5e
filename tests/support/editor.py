"""An editor: the protocol library's own client side, on the pipes of the installed `air acp`."""

import asyncio
import contextlib

from acp import schema, spawn_agent_process

from tests.support.rig import WAIT_SECONDS


class Editor:
    def __init__(self):
        self.updates, self.questions = [], []
        self.answers = asyncio.Queue()  # An option's id, or None for `cancelled`.
        self.asked = asyncio.Event()

    async def session_update(self, session_id, update, **_):
        self.updates.append((session_id, update))

    async def request_permission(self, session_id, tool_call, options, **_):
        self.questions.append((tool_call, {option.option_id: option.kind for option in options}))
        self.asked.set()
        choice = await self.answers.get()
        outcome = (
            {"outcome": "selected", "optionId": choice} if choice else {"outcome": "cancelled"}
        )
        return schema.RequestPermissionResponse(outcome=outcome)

    async def open(self, folder, **more):
        session = await self.agent.new_session(cwd=str(folder), **{"mcp_servers": []} | more)
        return session.session_id

    async def ask(self, session, *blocks):
        """The stop reason. `updates` then holds those of this turn alone."""
        self.updates.clear()
        prompt = [schema.TextContentBlock(text=b) if isinstance(b, str) else b for b in blocks]
        return (await self.agent.prompt(session_id=session, prompt=prompt)).stop_reason

    async def choose(self, session, option, value):
        """The option, as it then stands."""
        answer = await self.agent.set_config_option(
            session_id=session, config_id=option, value=value
        )
        return next(each for each in answer.config_options if each.id == option)

    def of(self, kind):
        return [update for _, update in self.updates if update.session_update == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.of(kind))

    @property
    def calls(self):
        """Each tool call by its id, with its updates applied."""
        calls = {}
        for _, update in self.updates:
            fields = update.model_dump(exclude_none=True)
            if update.session_update == "tool_call":
                assert update.tool_call_id not in calls
                calls[update.tool_call_id] = fields
            elif update.session_update == "tool_call_update":
                calls[update.tool_call_id] |= fields
        return calls

    def call(self, title):
        return next(call for call in self.calls.values() if call["title"].startswith(title))


@contextlib.asynccontextmanager
async def editing(rig, *options):
    """At the end it closes the pipe, and air must leave quietly."""
    editor = Editor()
    spawning = spawn_agent_process(
        editor,
        *rig.command,
        "acp",
        *options,
        env=rig.env,
        cwd=rig.home.parent,
        transport_kwargs={"stderr": asyncio.subprocess.PIPE},
    )
    async with asyncio.timeout(WAIT_SECONDS), spawning as (editor.agent, editor.process):
        editor.hello = await editor.agent.initialize(protocol_version=1)
        yield editor
        editor.process.stdin.close()
        await editor.process.wait()
        assert (await editor.process.stderr.read()).decode() == ""
