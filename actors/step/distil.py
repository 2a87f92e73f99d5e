"""Has the fast model read a failed build's log, where no parser found a place, or always."""

import re
from pathlib import Path

from actors.bases.member import Member
from actors.context.prompts import prompt, tagged
from actors.step.side_call import side_call
from bus.client import Refused
from bus.messages.evidence import BuildResult, Diagnostic
from bus.messages.store import Content, OpenArtifact

HEAD_BYTES, TAIL_BYTES = 4000, 12_000  # Of the log.
ANSWER = re.compile(r"^(.+?):(\d+): (.{1,300})", re.MULTILINE)
MOST_ERRORS = 5


def distilled(build: BuildResult, actor: Member, conversation: str) -> BuildResult:
    """`conversation` is the same after a restart, so that the reading is bought once."""
    errors = [found for found in build.diagnostics if found.severity == "error"]
    job = actor.ledger.open_job
    if build.status != "failed" or build.denied or not (errors and build.log and job):
        return build
    known = any(found.path or found.stage in ("link", "configure") for found in errors)
    if known and job.started.terms.tuning.diagnostics == "code":
        return build
    log = actor.bus.call("store", OpenArtifact(prefix=build.log.hash), Content).content
    if len(log) > HEAD_BYTES + TAIL_BYTES:
        log = log[:HEAD_BYTES] + b"\n[...]\n" + log[-TAIL_BYTES:]
    system, text = prompt("step/distil"), tagged("log", log.decode(errors="replace"))
    try:
        reply = side_call(actor.bus, conversation, "utility", job.id, system, text, actor.request)
    except Refused as refused:
        note = f"no model could read the log: {refused}"
        first = errors[0].model_copy(update={"notes": [*errors[0].notes, note]})
        return build.model_copy(update={"diagnostics": [first, *errors[1:]]})
    # A model's wording varies, so signatures stay those of the raw failure.
    signatures = {(found.path, found.line): found.signature for found in errors}
    read = [
        Diagnostic(
            stage="compile",
            path=path,
            line=int(line),
            message=f"{message} (a model's reading of the log)",
            signature=signatures.get((path, int(line)), errors[0].signature),
        )
        for name, line, message in ANSWER.findall(reply.text)[:MOST_ERRORS]
        if (path := _in_project(name, actor.root))
    ]
    return build.model_copy(update={"diagnostics": read}) if read else build


def _in_project(name: str, root: Path) -> str:
    """A model's claim counts only if the file is there."""
    path = (root / name.strip("`-* ").replace("\0", "")[:250]).resolve()
    return str(path.relative_to(root)) if path.is_relative_to(root) and path.is_file() else ""
