"""A goal as the text of its issue. What people wrote around air's two lists is kept."""

import re
from typing import get_args

from actors.goals.tracker import Sheet
from bus.messages.goal import Stage

CRITERIA, STAGES = "Acceptance criteria", "Stages"
ITEM = re.compile(r"^[-*] +(?:\[([ xX])\] +)?(\S.*)", re.MULTILINE)
MARKER = re.compile(r"<!-- air:\S+ -->")
HIDDEN = re.compile(r"<!--.*?-->", re.DOTALL)  # A model must not read what the user cannot see.
TAG = re.compile(r"<(?=\s*/\s*\w+\s*>|\s*user_)")  # It could leave its place in a prompt.


def parse(title: str, body: str) -> Sheet:
    title, body = (TAG.sub("&lt;", HIDDEN.sub("", t)) for t in (title, body.replace("\r\n", "\n")))
    prose = _list(STAGES).sub("", _list(CRITERIA).sub("", body)).strip()
    ticks = {name.strip().lower(): tick.strip() for tick, name in _items(STAGES, body)}
    stages: list[Stage] = [stage for stage in get_args(Stage) if stage in ticks]
    return Sheet(
        prose if prose.startswith(title.removesuffix("…")) else f"{title}\n\n{prose}".strip(),
        [text.strip() for _, text in _items(CRITERIA, body)],
        stages,
        [stage for stage in stages if ticks[stage]],
    )


def amended(body: str, old: Sheet, new: Sheet) -> str:
    """`body` with those parts of `new` that differ from `old`."""
    body = body.replace("\r\n", "\n")
    if new.objective != old.objective:
        lists = (
            found[0].strip() for name in (CRITERIA, STAGES) if (found := _list(name).search(body))
        )
        body = "\n\n".join([new.objective, *lists, *MARKER.findall(body)])
    if new.criteria != old.criteria:
        body = _with_list(body, CRITERIA, [" ".join(text.split()) for text in new.criteria])
    if (new.stages, new.done) != (old.stages, old.done):
        body = _with_list(body, STAGES, new.boxes)
    return body


def _list(heading: str) -> re.Pattern[str]:
    return re.compile(rf"^#+ +{heading}:? *(?:\n+[-*] .*)+\n?", re.MULTILINE | re.IGNORECASE)


def _items(heading: str, body: str) -> list[tuple[str, str]]:
    return ITEM.findall(found[0]) if (found := _list(heading).search(body)) else []


def _with_list(body: str, heading: str, items: list[str]) -> str:
    text = f"## {heading}\n\n" + "".join(f"- {item}\n" for item in items) if items else ""
    if found := _list(heading).search(body):
        return body[: found.start()] + text + body[found.end() :]
    return f"{body.rstrip()}\n\n{text}"
