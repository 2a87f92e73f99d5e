"""The slash commands that an editor offers."""

import asyncio
from dataclasses import replace
from functools import partial

from acp import schema

from persistence.layout import Project
from ui.acp.chat import Chat, StopReason
from ui.acp.custom import expand
from ui.acp.prompts import Prompt
from ui.custom_commands import CALL, Catalog, find_commands
from ui.fences import fenced
from ui.meanings import COMMANDS, REVIEW, STAGES
from ui.undoing import heading, idle_history, rows, undo_as_typed

BUILT_IN = STAGES | COMMANDS  # Main knows a stage by its name.
BARE = ("done", "undo", "redo")


def on_offer(project: Project) -> schema.AvailableCommandsUpdate:
    own = _catalog(project).commands.values()
    commands = [
        *(_offer(name, text, "your words" * (name not in BARE)) for name, text in BUILT_IN.items()),
        *(_offer(each.name, each.description, each.hint) for each in own),
    ]
    return schema.AvailableCommandsUpdate(available_commands=commands)


def _catalog(project: Project) -> Catalog:
    return find_commands(project, taken=BUILT_IN)


def _offer(name: str, description: str, hint: str) -> schema.AvailableCommand:
    takes = schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=hint))
    return schema.AvailableCommand(
        name=name, description=description, input=takes if hint else None
    )


async def carry_out(chat: Chat, prompt: Prompt) -> StopReason:
    """A prompt that names no command goes to Main as it is."""
    found = CALL.fullmatch(prompt.words)
    name, rest = (found[1].lower(), found[2] or "") if found else ("", "")
    match name:
        case "undo" | "redo":
            chat.relay.narrator.begin_reply()
            await chat.relay.say(await asyncio.to_thread(_move, chat.project, name, rest))
            return "end_turn"
        case "direct" | "done":
            return await chat.turn(replace(prompt, words=rest), direct=name == "direct")
        case "review":
            words = f"{REVIEW} {rest}".strip()
            return await chat.turn(replace(prompt, words=words), review=True)
    if name and (called := _catalog(chat.project).called_by(prompt.words)):
        command, arguments = called
        return await chat.turn(partial(expand, chat, command, replace(prompt, words=arguments)))
    return await chat.turn(prompt)


def _move(project: Project, name: str, words: str) -> str:
    move = undo_as_typed(project, words) if name == "undo" else idle_history(project).redo()
    if move is None:
        return f"Nothing to {name}."
    return heading(move) + "\n\n" + fenced("\n".join(map(" ".join, rows(move))))
