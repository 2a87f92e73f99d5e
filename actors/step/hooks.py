"""When the user's hooks run, what comes of their verdicts, and what the journal keeps of it."""

import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from actors.bases.member import Member
from actors.context.prompts import joined
from actors.step.host import BusHost
from actors.step.recorder import Recorder
from bus.messages.conversation import HookRan, Notice, ToolOutput
from bus.messages.hooks import Hook, Moment
from persistence.text import decode
from tools import files
from tools.edit import Edit, Write
from tools.guard.verdicts import Denied, ask
from tools.hooks import HookRunner, Verdict, about_call, concerns, label
from tools.masking import mask
from tools.sandbox.runners import Runners
from tools.tool import Arguments, Tool

DIFF_CHARACTERS = 3000


class Hooks:
    def __init__(self, actor: Member, recorder: Recorder, host: BusHost, runners: Runners) -> None:
        self._actor, self._host, self._commit = actor, host, recorder.commit
        self._conversation, self._transcript = recorder.conversation, recorder.transcript
        self._runner = HookRunner(actor.root, runners, lambda: host.policy)

    def of(self, moment: Moment) -> list[Hook]:
        job = self._actor.ledger.open_job
        return job.tuning.hooks.get(moment, []) if job else []

    def before(self, tool: Arguments, call: str) -> str:
        """What they add for the model. Raises `ToolError` if the call is not to run."""
        if isinstance(tool, Edit | Write):
            self._protect_scripts(tool.path)
        if not isinstance(tool, Tool) or not (hooks := self._concerning("before_tool", tool)):
            return ""
        if (key := f"{call}:before") in self._transcript.hooks:
            self._commit(Notice(text=f"After the restart, the hooks before {tool.name} run again."))
        about, context = about_call(tool, self._actor.root) | {"tool_use_id": call}, []
        for hook, verdict in self._run(key, hooks, "before_tool", about, writes=False):
            if verdict.objection:
                raise Denied(tool.name, f"{label(hook)} objects: {verdict.objection}")
            if verdict.undecided:
                raise Denied(tool.name, f"{verdict.notice} Stop, and tell the user.")
            if verdict.question:
                detail = f"{tool.name} {tool.subject}\n\n{verdict.question}"
                ask(self._host.confirm, tool.name, "A hook asks: allow this?", detail)
            context.append(verdict.context)
        return joined(*context)

    def after(
        self, tool: Tool, call: str, output: ToolOutput, writes: bool, context: str = ""
    ) -> ToolOutput:
        """The output, with what the hooks have said and done. `context` is from those before."""
        hooks = [] if output.is_error else self._concerning("after_tool", tool)
        if hooks and (key := f"{call}:after") in self._transcript.hooks:
            self._cut_short(f"after {tool.name}")
        elif hooks:
            output = self._follow(key, hooks, tool, call, output, writes)
        return (
            output.model_copy(update={"text": joined(output.text, context)}) if context else output
        )

    def at_end(self, key: str, about: dict[str, Any], writes: bool) -> str | None:
        """Their objections, or None if they have had their turn. `settled` must follow."""
        if key in self._transcript.hooks:
            if not self._transcript.hooks[key]:
                self._cut_short("at the job's end", self.settled(key))
            return None
        self._host.serve(key, self._transcript.position)
        try:
            if writes:
                self._host.begin_change()
            verdicts = self._run(key, self.of("job_end"), "job_end", about, writes)
            return joined(
                *(f"{label(h)} objects: {v.objection}" for h, v in verdicts if v.objection)
            )
        finally:
            self._host.end_change()

    def settled(self, key: str) -> HookRan:
        return HookRan(conversation=self._conversation, key=key, settled=True)

    def watch(self, tool: Tool) -> bool:
        return bool(self._concerning("before_tool", tool) or self._concerning("after_tool", tool))

    def _concerning(self, moment: Moment, tool: Tool) -> list[Hook]:
        return [hook for hook in self.of(moment) if concerns(hook, tool)]

    def _protect_scripts(self, path: str) -> None:
        job, root = self._actor.ledger.open_job, self._actor.root
        for hooks in job.tuning.hooks.values() if job else ():
            scripts = ((root / name).resolve() for hook in hooks for name in hook.scripts)
            if "\0" not in path and (root / path).resolve() in scripts:
                raise Denied(
                    f"writing {path}", "It is a hook's script, which only the user changes."
                )

    def _follow(
        self, key: str, hooks: list[Hook], tool: Tool, call: str, output: ToolOutput, writes: bool
    ) -> ToolOutput:
        root, notes, seen = self._actor.root, [], dict(output.seen)
        known = {name: _content(root / name) for name in seen} if writes else {}
        if writes:
            self._host.begin_change()
        about = about_call(tool, root, output) | {"tool_use_id": call}
        for hook, verdict in self._run(key, hooks, "after_tool", about, writes):
            notes += [f"{label(hook)} says: {verdict.objection}"] * bool(verdict.objection)
            notes.append(verdict.context)
        for name, old in known.items():
            if files.digest(old) == seen[name] and (new := _content(root / name)) != old:
                seen[name] = files.digest(new)
                notes.append(_rewritten(name, old, new))
        return output.model_copy(update={"text": joined(output.text, *notes), "seen": seen})

    def _run(
        self, key: str, hooks: Sequence[Hook], moment: Moment, about: dict[str, Any], writes: bool
    ) -> Iterator[tuple[Hook, Verdict]]:
        self._commit(HookRan(conversation=self._conversation, key=key))
        launch = self._actor.launch
        about = about | {"session_id": launch.session_id, "agent_type": launch.role}
        for hook in hooks:
            verdict = self._runner.run(hook, moment, about, writes)
            if verdict.notice:
                self._commit(Notice(text=verdict.notice))
            yield hook, verdict

    def _cut_short(self, when: str, *along: HookRan) -> None:
        text = f"A restart may have cut the hooks {when} short. They are not run again."
        self._commit(Notice(text=text), *along)


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def _rewritten(name: str, old: bytes, new: bytes) -> str:
    before, after = (mask(t.plain).split("\n") if (t := decode(raw)) else [] for raw in (old, new))
    diff = "\n".join(list(difflib.unified_diff(before, after, lineterm="", n=0))[2:])
    if len(diff) > DIFF_CHARACTERS:
        return f"A hook then rewrote much of {name}. Read it before you edit it again."
    return f"A hook then changed {name}:\n{diff}"
