"""A session as Markdown."""

import re
from collections.abc import Iterator

from actors.context.results import describe_result, receipt_rows
from bus.messages.store import Fetch
from bus.messages.task import VerifierResult
from persistence.layout import Session
from ui.inert import inert, one_line
from ui.items import Call, Ending, Handover, Item, Note, Speech, UserWords, Verdict
from ui.launch import stored
from ui.projection import Projection


def as_markdown(session: Session) -> Iterator[str]:
    yield f"# Session {session.id}\n"
    view = Projection()
    with stored(session) as journal:
        for entry in journal.read(Fetch()):
            for item in view.apply(entry):
                if text := _section(item):
                    yield inert(text) + "\n"


def _section(item: Item) -> str:
    match item:
        case UserWords():
            return "## You\n\n" + "\n".join(f"> {line}" for line in item.text.splitlines())
        case Speech() if item.text:
            return f"**{item.role}:** {item.text}"
        case Call(output=output) if output:
            body = _fenced(output.diff, "diff") if output.diff else _fenced(output.text)
            return f"{_fenced(f'{item.name} {one_line(item.subject, 500)}')}\n\n{body}"
        case Handover() if item.task:
            return f"### {item.role} ({item.task})"
        case Verdict() if not isinstance(item.result, VerifierResult):
            return describe_result(item.result)
        case Note():
            return f"*{item.text}*"
        case Ending(finished=finished):
            rows = receipt_rows(finished.receipt) if finished.receipt else []
            lines = [finished.problem, *(f"- {label}: {text}" for label, text in rows)]
            return f"### Outcome: {finished.outcome}\n\n" + "\n".join(filter(None, lines))
    return ""


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
