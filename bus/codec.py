"""Envelopes to bytes and back."""

import msgpack

from bus.messages import (  # noqa: F401 - a type can be decoded only once it has been imported.
    analysis,
    builder,
    cluster,
    context,
    conversation,
    debugging,
    goal,
    job,
    mcp,
    memory,
    nodes,
    store,
    symbols,
    task,
    worktrees,
)
from bus.messages.base import WIRE_VERSION, Envelope, Event, Message

# ZeroMQ answers a bigger frame by cutting the connection for good, so senders check too.
MAX_MESSAGE_BYTES = 32 * 2**20


class BadMessage(Exception):
    pass


def pack(envelope: Envelope) -> bytes:
    # File names that are not UTF-8 reach us as lone surrogates.
    data = msgpack.packb(envelope.model_dump(), unicode_errors="backslashreplace")
    if len(data) > MAX_MESSAGE_BYTES:
        raise BadMessage(
            f"a {envelope.message.type} message of {len(data):,} bytes is over the limit of "
            f"{MAX_MESSAGE_BYTES:,}"
        )
    return data


def enveloped(message: Message, sender: str = "", cause: str = "") -> bytes:
    """For what is sent once, past a `Client`."""
    return pack(Envelope(id="", sender=sender, cause=cause, time=0, message=message))


def unpack(data: bytes) -> Envelope:
    try:
        fields = msgpack.unpackb(data)
        if (version := fields["version"]) != WIRE_VERSION:
            raise BadMessage(
                f"a message has wire version {version!r:.20}, and this air speaks {WIRE_VERSION}; "
                "use one version of air for the whole session"
            )
        return Envelope.model_validate(fields)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise BadMessage(f"a malformed message: {' '.join(str(error).split())[:300]}") from error


def topic_of(event: Event) -> str:
    return f"{event.stream}.{event.type}"
