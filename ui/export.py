"""A session as Markdown."""

from collections.abc import Iterator

from actors.context.prompts import joined
from actors.context.results import describe_result, receipt_rows
from bus.messages.store import Fetch
from bus.messages.task import VerifierResult
from persistence.layout import Session
from ui.fences import closed, fenced
from ui.inert import inert, one_line
from ui.items import Call, Ending, Handover, Item, Note, Speech, UserWords, Verdict
from ui.journal import stored
from ui.projection import Projection


def as_markdown(session: Session) -> Iterator[str]:
    yield f"# Session {session.id}\n"
    for _, item in transcript(session):
        if text := inert(_section(item)):
            whose = f"**[{inert(item.tag)}]**\n" * bool(item.tag and not isinstance(item, Handover))
            yield whose + (text if isinstance(item, Call) else closed(text)) + "\n"


def transcript(session: Session) -> Iterator[tuple[float, Item]]:
    """Each item when it begins, and again whenever it changes."""
    view = Projection()
    with stored(session) as journal:
        for entry in journal.read(Fetch()):
            yield from ((entry.time, item) for item in view.apply(entry))


def _section(item: Item) -> str:
    match item:
        case UserWords():
            return "## You\n\n" + "\n".join(f"> {line}" for line in item.text.splitlines())
        case Speech() if item.text:
            return f"**{item.role}:**\n\n{item.text}"  # It may open with a fence or a heading.
        case Call(output=output) if output:
            body = fenced(output.diff, "diff") if output.diff else fenced(output.text)
            return f"{fenced(f'{item.name} {one_line(item.subject, 500)}')}\n\n{body}"
        case Handover() if item.task:
            return f"### {item.name} ({item.about})"
        case Verdict() if item.is_document or item.role == "researcher":
            heading = f"{item.role.capitalize()} ({item.status}):"
            points = "\n".join(f"- {point}" for point in item.points)
            plan = item.role == "planner"
            summary = fenced(item.result.summary) if plan else item.result.summary
            return joined(heading, summary, points)
        case Verdict(result=VerifierResult()):
            return f"Verifier ({item.status}): {item.result.summary}"
        case Verdict():
            return describe_result(item.result)
        case Note():
            return f"*{item.text}*"
        case Ending(finished=finished):
            rows = receipt_rows(finished.receipt) if finished.receipt else []
            lines = [finished.problem, *(f"- {label}: {text}" for label, text in rows)]
            return f"### Outcome: {finished.outcome}\n\n" + "\n".join(filter(None, lines))
    return ""
