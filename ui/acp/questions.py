"""A job's questions, as requests for permission."""

import logging
from pathlib import Path

from acp import Client, RequestError, schema

from bus.messages.conversation import Block
from bus.messages.job import Choice, QuestionAsked
from ui.acp.calls import Content, shown
from ui.fences import fenced
from ui.inert import inert, one_line

KINDS = {"yes": "allow_once", "always": "allow_always", "no": "reject_once"}

log = logging.getLogger(__name__)


def call_id(job: str, question: str) -> str:
    return f"question-{job}-{question}"


def as_call(asked: QuestionAsked, call: Block | None, root: Path) -> schema.ToolCallStart:
    """A call is journaled only once it is allowed, so its question stands as a call of its own."""
    detail = inert(asked.detail)
    about = f" {one_line(detail)}" if asked.kind == "permission" else ""
    content = shown(fenced(detail) if asked.kind == "permission" else detail)
    return schema.ToolCallStart(
        tool_call_id=call_id(asked.job, asked.question),
        title=inert(asked.title) + about,
        kind="other",  # An editor's own rule for a kind must not answer for the user.
        status="pending",
        content=[*(_preview(call, root) if call else ()), content],
    )


def _preview(call: Block, root: Path) -> list[Content]:
    match call["name"], call["input"]:
        case "edit", {"path": str(path), "old_string": str(old), "new_string": str(new)}:
            diff = schema.FileEditToolCallContent(path=str(root / path), old_text=old, new_text=new)
            return [diff, shown("In every place.")] if call["input"].get("replace_all") else [diff]
        case "write", {"content": str(text)}:
            return [shown(f"Its whole content will be:\n\n{fenced(inert(text))}")]
    return []


async def choice_of(
    editor: Client, session: str, asked: QuestionAsked, shown_as: schema.ToolCallStart
) -> Choice:
    """Whatever is not one of the question's own choices is a no."""
    call = schema.ToolCallUpdate(**shown_as.model_dump(exclude={"session_update"}))
    options = [
        schema.PermissionOption.model_validate({"optionId": id, "name": name, "kind": KINDS[id]})
        for id, name in asked.choices.items()
    ]
    try:
        outcome = (await editor.request_permission(session, call, options)).outcome
    except (RequestError, ValueError) as error:
        log.warning("The editor could not ask %r: %s", asked.title, error)
        return "no"
    picked = outcome.option_id if isinstance(outcome, schema.AllowedOutcome) else None
    return next((choice for choice in asked.choices if choice == picked), "no")
