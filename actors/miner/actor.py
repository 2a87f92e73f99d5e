"""The miner draws lessons from verified repairs and from the user's own words."""

from functools import partial

from actors.context.prompts import prompt
from actors.miner.chore import AskModel, do_chore
from actors.miner.learning import MOST_LESSONS, learn, question
from actors.miner.material import due
from actors.runtime.actor import Actor
from bus.messages.base import Envelope, Message
from bus.messages.memory import Mine
from persistence.memory.memory import Memory


class Miner(Actor):
    def handle(self, command: Envelope) -> Message | None:
        if not isinstance(order := command.message, Mine):
            return super().handle(command)
        return self.offload(command, lambda _: do_chore(self, partial(self._mine, order)))

    def _mine(self, order: Mine, memory: Memory, ask: AskModel) -> list[str]:
        if not (material := due(memory, self.launch.session_id, order.every)):
            return []
        reply = ask(prompt("miner/system", most=MOST_LESSONS), question(memory, material))
        return learn(memory, material, reply)
