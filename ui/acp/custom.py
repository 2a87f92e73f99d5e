"""The user's own slash commands in an editor, which is asked what the guard asks."""

import os
from dataclasses import replace
from functools import partial

from acp import schema

from bus.messages.job import QuestionAsked
from bus.messages.policy import Policy
from ui.acp.chat import Chat
from ui.acp.prompts import Prompt
from ui.custom_commands import CustomCommand
from ui.expansion import expanded


async def expand(chat: Chat, command: CustomCommand, prompt: Prompt, policy: Policy) -> Prompt:
    """The prompt's words are the command's arguments."""
    words = await expanded(command, prompt.words, chat.project, policy, partial(_allows, chat))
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
    allowed = False
    try:
        allowed = await chat.relay.choice(asked) == "yes"
    finally:  # A cancelled question must not stay pending.
        await chat.relay.tell(
            schema.ToolCallProgress(
                tool_call_id=call.tool_call_id, status="completed" if allowed else "failed"
            )
        )
    return allowed
