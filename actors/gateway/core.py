"""Answers an `Ask`: finds the conversation, gets a reply through the one retry loop, stores it."""

import itertools
import random
import threading

from actors.gateway import faults
from actors.gateway.answer import Answer
from actors.gateway.budget import Account, Accounts
from actors.gateway.chat_api import Chat
from actors.gateway.connection import Endpoint
from actors.gateway.dialect import Dialect
from actors.gateway.faults import Fault
from actors.gateway.messages_api import Messages
from actors.gateway.model import Model, ServedModel
from actors.gateway.payload import Payload
from actors.gateway.port import Port
from actors.gateway.replay import RecordedModel
from actors.gateway.responses_api import Responses
from bus.messages.base import Failure
from bus.messages.conversation import (
    Ask,
    EpochOpened,
    ModelReplied,
    ModelRetried,
    Notice,
    Turn,
    Usage,
)
from bus.messages.settings import ModelSettings
from persistence.settings.models import model_for, provider_of, require_keys

DIALECTS: dict[str, type[Dialect]] = {"anthropic": Messages, "responses": Responses, "chat": Chat}
FIRST_BACKOFF = 0.5  # Seconds; it doubles with each try.
LONGEST_BACKOFF = 30.0
# Past either bound, the conversation that was used longest ago is left to the store.
KEPT_CONVERSATIONS = 64
KEPT_BYTES = 32 * 2**20
SHORTEST_SECRET = 8  # Masking a key like "x" would garble the message.


class Core:
    """Safe to use from several threads."""

    def __init__(self, settings: ModelSettings, keys: dict[str, str]) -> None:
        self.settings, self._keys = settings, keys
        self._lock = threading.Lock()
        self._endpoints = {n: Endpoint(p, keys.get(n)) for n, p in settings.providers.items()}
        self._models: dict[str, Model] = {}
        self._payloads: dict[str, Payload] = {}
        self._accounts = Accounts()
        self._noticed: set[str] = set()

    def with_default(self, model: str) -> ModelSettings:
        """Raises ConfigError unless the model can be used."""
        settings = self.settings.model_copy(update={"default": model})
        provider_of(settings, model)
        require_keys(settings, self._keys)
        return settings

    def model_for(self, role: str, tier: str = "") -> Model:
        name = model_for(self.settings, role, tier)
        with self._lock:
            if name not in self._models:
                self._models[name] = self._new_model(name)
            return self._models[name]

    def _new_model(self, name: str) -> Model:
        provider_name, _, model = name.partition("/")
        endpoint = self._endpoints[provider_name]
        provider = endpoint.provider
        if provider.api == "replay":
            return RecordedModel(name, Messages(model, provider))
        return ServedModel(name, DIALECTS[provider.api](model, provider), endpoint)

    def answer(self, ask: Ask, port: Port) -> ModelReplied | Failure:
        model = self.model_for(ask.role, ask.tier)
        found = self._find(ask, model, port)
        if not isinstance(found, Payload):
            return found
        if ask.why and model.name != model_for(self.settings, ask.role):
            text = f"{ask.conversation} works with {model.name}, as {ask.why}."
            self._notice(text, port, f"{ask.job} {ask.conversation}")
        try:
            reply, found = self._buy_with_what_it_takes(ask, model, found, port)
        except Fault as fault:
            self._keep(ask.conversation, found)
            return Failure(kind=fault.kind, reason=self._explain(fault, model))
        port.record(reply)  # If this is refused, the payload is not kept.
        model.dialect.learn(reply.content)
        found.add(reply)
        self._keep(ask.conversation, found)
        return reply

    def _find(self, ask: Ask, model: Model, port: Port) -> Payload | ModelReplied | Failure:
        """The payload is taken out while in use, so that no two threads share one."""
        with self._lock:
            kept = self._payloads.pop(ask.conversation, None)
        if kept and kept.catch_up(model.name, ask.epoch, ask.position, ask.news):
            return kept
        history = port.history()
        for event in history:
            if isinstance(event, ModelReplied) and event.position == ask.position:
                return event
        epochs = [event.epoch for event in history if isinstance(event, EpochOpened)]
        end = max(
            (event.position + 1 for event in history if isinstance(event, Turn)), default=ask.since
        )
        if epochs[-1:] != [ask.epoch] or end != ask.position:
            reason = f"{ask.conversation} is not at position {ask.position} of epoch {ask.epoch}."
            return Failure(kind="conflict", reason=reason)
        return Payload(model.name, model.dialect, history, port.artifact)

    def _keep(self, conversation: str, payload: Payload) -> None:
        with self._lock:
            kept = self._payloads
            kept[conversation] = payload
            while len(kept) > 1 and (
                len(kept) > KEPT_CONVERSATIONS or sum(t.size for t in kept.values()) > KEPT_BYTES
            ):
                del kept[next(iter(kept))]

    def _buy_with_what_it_takes(
        self, ask: Ask, model: Model, payload: Payload, port: Port
    ) -> tuple[ModelReplied, Payload]:
        """Images that the model has taken before stay, as its thinking is signed over them."""
        try:
            return self._buy(ask, model, payload, port), payload
        except Fault as fault:
            if not _blames_images(fault, payload):
                raise
            unseen, why = payload.untried, fault.reason
        without = Payload(model.name, model.dialect, port.history(), port.artifact, unseen)
        reply = self._buy(ask, model, without, port)
        text = f"{model.name} goes on without an image. {why}. To have it seen, change the model."
        self._notice(text, port, f"{ask.job} {model.name} images")
        return reply.model_copy(update={"unseen": unseen}), without

    def _buy(self, ask: Ask, model: Model, payload: Payload, port: Port) -> ModelReplied:
        for attempt in itertools.count(1):
            account = self._accounts.admit(ask.job, ask.resumes, port.tally)
            answer = model.dialect.answer(port.show)
            try:
                reply = _try_once(ask, model, payload, answer, port)
                break
            except Fault as caught:
                fault = faults.interrupted() if port.cancelled.is_set() else caught
            if fault.tries == 1 and model.dialect.give_way(fault):
                fault = faults.passing(fault.reason, wait=0)
            usage = model.bill(payload, answer)
            account.add(usage)
            fault.reason = self._masked(fault.reason)
            if _blames_images(fault, payload):
                fault.tries = 1
            _back_off(ask, fault, attempt, usage, port)
        account.add(reply.usage)
        self._warn(model, payload, reply.usage, account, port)
        return reply

    def _warn(
        self, model: Model, payload: Payload, usage: Usage, account: Account, port: Port
    ) -> None:
        texts = list(model.warnings(payload, usage))
        if usage.unpriced_requests and account.budget.dollars is not None:
            texts.append(
                f"The price of {model.name} is unknown, so a budget in dollars does not limit it. "
                "To set a limit, give --budget in tokens."
            )
        for text in texts:
            self._notice(text, port, text)

    def _notice(self, text: str, port: Port, subject: str) -> None:
        with self._lock:
            is_new = subject not in self._noticed
            self._noticed.add(subject)
        if is_new:
            port.record(Notice(text=text))

    def _masked(self, text: str) -> str:
        for key in self._keys.values():
            if len(key) >= SHORTEST_SECRET:
                text = text.replace(key, "[key]")
        return text

    @staticmethod
    def _explain(fault: Fault, model: Model) -> str:
        variable = model.dialect.provider.key_env or "the provider's `key_env`"
        line = f"{fault.reason}. {fault.cure.replace('{key}', variable)}".strip()
        return line if fault.kind in ("budget", "interrupted") else f"{model.name}: {line}"


def _blames_images(fault: Fault, payload: Payload) -> bool:
    return bool(payload.untried) and faults.may_be_about_images(fault)


def _try_once(ask: Ask, model: Model, payload: Payload, answer: Answer, port: Port) -> ModelReplied:
    try:
        model.stream(ask, payload, answer, port)
        content, broken_calls = answer.settle(payload.call_ids)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Fault(
            f"The reply was garbled ({faults.one_line(repr(error))})",
            "Check the provider's `api` and `base_url` in models.yaml.",
            tries=faults.COSTLY_TRIES,
        ) from error
    return ModelReplied(
        conversation=ask.conversation,
        position=ask.position,
        job=ask.job,
        role=ask.role,
        model=model.name,
        content=content,
        truncated=answer.truncated,
        broken_calls=broken_calls,
        usage=model.bill(payload, answer),
        window=model.window(),
    )


def _back_off(ask: Ask, fault: Fault, attempt: int, usage: Usage, port: Port) -> None:
    """Record a failed try, then wait for the next one or raise the fault."""
    is_last = attempt >= fault.tries
    backoff = min(LONGEST_BACKOFF, FIRST_BACKOFF * 2 ** (attempt - 1)) * random.uniform(0.75, 1)
    wait = 0 if is_last else backoff if fault.wait is None else fault.wait
    if usage.tokens or not is_last:  # The last try is recorded only for what it cost.
        port.record(
            ModelRetried(
                conversation=ask.conversation,
                job=ask.job,
                role=ask.role,
                attempt=attempt,
                attempts=max(attempt, fault.tries),
                reason=fault.reason,
                wait=wait,
                usage=usage,
            )
        )
    if is_last:
        fault.reason += f"; gave up after {attempt} tries" if fault.tries > 1 else ""
        raise fault
    if port.cancelled.wait(wait):
        raise faults.interrupted()
