"""A worker's time: it is warned at the soft limit, and stopped one allowance later."""

from actors.bases.worker import Worker
from actors.context.prompts import prompt
from actors.step.calls import Effect
from actors.step.dialogue import Dialogue
from bus.messages.conversation import Notice
from bus.messages.store import Record
from bus.messages.task import Aborted, TimeExtended
from tools.tool import ToolError

EXTENSIONS = 2


class TimeLimit:
    def __init__(self, worker: Worker) -> None:
        self._worker, self._name, self._clock = worker, worker.launch.name, worker.clock
        self._warned_at = 0.0  # The soft limit that the user has been told of.

    @property
    def _allowance(self) -> float:
        return self._worker.task.created.minutes or self._worker.job.tuning.minutes

    @property
    def _soft(self) -> float:
        return self._allowance * (1 + self._worker.own.extensions)

    def overrun(self) -> Aborted | None:
        if self._clock.minutes < (limit := self._soft + self._allowance):
            return None
        summary = (
            f"The {self._worker.own.title} was stopped after {limit:g} minutes, builds not "
            "counted. Split the task, or raise `minutes` in config.yaml."
        )
        return Aborted(status="failed", summary=summary)

    def watch(self) -> float:
        """Warns the user even while a call hangs, and wakes the worker at either limit."""
        if (left := self._soft - self._clock.minutes) > 0:
            return max(1, left * 60)
        if self._warned_at != self._soft:
            self._warned_at = self._soft
            text = f"{self._name} has used its {self._soft:g} minutes."
            self._worker.bus.send("store", Record(events=[Notice(text=text)]))
        return max(1, (left + self._allowance) * 60)

    def warn(self, dialogue: Dialogue, can_ask: bool) -> None:
        extensions = self._worker.own.extensions
        source = f"{self._name}-overtime-{extensions}"
        if self._clock.minutes >= self._soft and source not in dialogue.transcript.reported:
            may_ask = can_ask and extensions < EXTENSIONS
            more = " If you are making progress and need longer, call `ask_for`." * may_ask
            text = prompt("step/overtime", minutes=f"{self._allowance:g}", extension=more)
            dialogue.say(text, source)

    def extend(self, reason: str) -> Effect:
        if self._clock.minutes < self._soft:
            raise ToolError("You still have time. Ask when you are warned.")
        if self._worker.own.extensions >= EXTENSIONS:
            raise ToolError("There is no more time. Finish, and say what is left.")
        extended = TimeExtended(attempt=self._name, reason=reason)
        return Effect(f"You have {self._allowance:g} minutes more.", [extended])
