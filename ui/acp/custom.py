"""The user's own slash commands in an editor, which is asked what the guard asks."""

import asyncio
import os
from concurrent.futures import Future
from dataclasses import replace
from queue import SimpleQueue

from acp import schema

from bus.messages.job import QuestionAsked
from bus.messages.policy import Amendment, Policy
from tools.host import Consent
from ui.acp.chat import Chat
from ui.acp.prompts import Prompt
from ui.custom_commands import CustomCommand, prompt_of


async def expand(chat: Chat, command: CustomCommand, prompt: Prompt, policy: Policy) -> Prompt:
    """The prompt's words are the command's arguments."""
    loop, answers, over = asyncio.get_running_loop(), SimpleQueue[bool](), False
    asking: list[Future[None]] = []

    async def ask(title: str, detail: str) -> None:
        answers.put(await _allows(chat, title, detail))

    def confirm(title: str, detail: str, _always: Amendment | None) -> Consent:
        if over:
            return "nobody there"
        asking.append(asyncio.run_coroutine_threadsafe(ask(title, detail), loop))
        return "given" if answers.get() else "refused"

    try:
        words = await asyncio.to_thread(
            prompt_of, command, prompt.words, chat.project, policy, confirm
        )
    finally:
        over = True
        answers.put(False)  # Leaving must not wait for an answer.
        for question in asking:
            question.cancel()
    return replace(prompt, words=words)


async def _allows(chat: Chat, title: str, detail: str) -> bool:
    asked = QuestionAsked(
        question=os.urandom(6).hex(),
        job="",
        role="user",
        kind="permission",
        title=title,
        detail=detail,
        choices={"yes": "Allow once", "no": "Deny"},
    )
    await chat.relay.tell(call := chat.relay.narrator.question(asked))
    allowed = await chat.relay.choice(asked) == "yes"
    await chat.relay.tell(
        schema.ToolCallProgress(
            tool_call_id=call.tool_call_id, status="completed" if allowed else "failed"
        )
    )
    return allowed
