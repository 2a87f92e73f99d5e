"""One question to a model, outside any dialogue and with no tools."""

from collections.abc import Callable

from bus.client import Client
from bus.messages.conversation import Ask, EpochOpened, MessageAdded, ModelReplied


def side_call(
    bus: Client,
    conversation: str,
    role: str,
    job: str,
    system: str,
    text: str,
    call: Callable[[str, Ask, type[ModelReplied], str], ModelReplied] | None = None,
) -> ModelReplied:
    """A reply is bought once for each `conversation`. `call` may be one that can be interrupted."""
    news = (
        EpochOpened(conversation=conversation, epoch=0, role=role, system=system, tools=[]),
        MessageAdded(conversation=conversation, position=0, text=text),
    )
    ask = Ask(conversation=conversation, job=job, role=role, epoch=0, position=1, news=[*news])
    bus.record(*news, id=f"{conversation}/opened")
    return (call or bus.call)("gateway", ask, ModelReplied, f"{conversation}@0.1")
