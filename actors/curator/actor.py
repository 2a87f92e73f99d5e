"""The curator keeps the mined lessons few and current."""

from actors.curator.tidying import tidy
from actors.miner.chore import do_chore
from actors.runtime.actor import Actor
from bus.messages.base import Envelope, Message
from bus.messages.memory import Curate


class Curator(Actor):
    def handle(self, command: Envelope) -> Message | None:
        if not isinstance(command.message, Curate):
            return super().handle(command)
        return self.offload(command, lambda _: do_chore(self, tidy))
