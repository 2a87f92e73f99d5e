"""What the miner and the curator have in common."""

import hashlib
from collections.abc import Callable

from actors.runtime.actor import Actor
from actors.step.side_call import side_call
from bus.messages.base import Done, Failure, Message
from bus.messages.conversation import Notice, Usage
from bus.messages.memory import MEMORY_JOB
from persistence.errors import ConfigError, StorageError
from persistence.layout import Project
from persistence.locks import locked
from persistence.memory.memory import Memory

AskModel = Callable[[str, str], str]  # From a system prompt and a text to the reply.


class Taken(Exception):
    pass


def do_chore(actor: Actor, work: Callable[[Memory, AskModel], list[str]]) -> Message:
    """One session at a time does it. The user hears what came of it, and what that cost."""
    role, project, spent = actor.launch.role, Project(actor.root), list[Usage]()

    def ask(system: str, text: str) -> str:
        name = f"{role}-{hashlib.sha256(text.encode()).hexdigest()[:10]}"
        reply = side_call(actor.bus, name, role, MEMORY_JOB, system, text)
        spent.append(reply.usage)
        return reply.text

    def give_way() -> None:
        raise Taken

    try:
        with locked(project.locks / "memory.lock", give_way), Memory(project) as memory:
            news = work(memory, ask)
    except Taken:
        return Done()
    except (StorageError, ConfigError, OSError) as error:
        return Failure(kind="storage", reason=str(error))
    if spent:
        usage = sum(spent, Usage())
        price = f", ${usage.cost:.2f}" if usage.cost >= 0.005 else ""
        news.append(f"The {role} used {usage.tokens:,} tokens{price}. See `air memory`.")
    if news:
        actor.bus.record(*(Notice(text=text) for text in news))
    return Done()
