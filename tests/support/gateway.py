"""Drives the gateway's core with a list for a store, and serves canned HTTP answers."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from actors.gateway.core import Core
from bus.messages.conversation import (
    Ask,
    EpochOpened,
    MessageAdded,
    ModelReplied,
    ToolFinished,
    ToolOutput,
    ToolSpec,
    Turn,
    Usage,
)
from bus.messages.settings import ModelSettings, Provider
from bus.messages.store import Spent

KEY = "sk-test-0123456789"
READ = ToolSpec(
    name="read",
    description="Read a file.",
    input_schema={"type": "object", "properties": {"path": {"type": "string"}}},
)


def settings_for(url, model, **options):
    """Each API is a provider of the same name."""
    providers = {
        api: Provider(api=api, base_url=f"{url}/v1", key_env="TEST_KEY", **options)
        for api in ("anthropic", "responses", "chat")
    }
    return ModelSettings(providers=providers, default=model)


def core_for(url, model, **options):
    settings = settings_for(url, model, **options)
    return Core(settings, dict.fromkeys(settings.providers, KEY))


class Talk:
    """One conversation: both the asker and the core's port."""

    def __init__(self, core, name="c", system="Be brief.", tools=(READ,), budget=None):
        self.core, self.name, self.budget = core, name, budget
        self.events, self.news, self.shown = [], [], []
        self.epoch, self.fetches, self.task = -1, 0, ""
        self.cancelled, self.action = threading.Event(), lambda: None
        self.open(system, tools)

    @property
    def position(self):
        return len(self.of(Turn))

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def add(self, kind, **fields):
        self.events.append(kind(conversation=self.name, **fields))
        self.news.append(self.events[-1])

    def open(self, system, tools=(READ,)):
        self.epoch += 1
        self.add(EpochOpened, epoch=self.epoch, role="executor", system=system, tools=list(tools))

    def say(self, text):
        self.add(MessageAdded, position=self.position, text=text)
        return self

    def finish(self, reply, text="int main() {}"):
        for call in reply.calls:
            output = ToolOutput(text=text, is_error=call["id"] in reply.broken_calls)
            self.add(
                ToolFinished, position=self.position, call=call["id"], name="read", output=output
            )
        return self

    def command(self):
        where = {"conversation": self.name, "epoch": self.epoch, "position": self.position}
        return Ask(job="j", role="executor", task=self.task, news=list(self.news), **where)

    def ask(self):
        answer = self.core.answer(self.command(), self)
        if isinstance(answer, ModelReplied):
            self.news = []
        return answer

    def cancel(self):
        self.cancelled.set()
        self.action()

    def on_cancel(self, action):
        self.action = action

    def artifact(self, hash):
        return None

    def history(self):
        self.fetches += 1
        return [type(event).model_validate_json(event.model_dump_json()) for event in self.events]

    def tally(self):
        total = sum((event.usage for event in self.events if hasattr(event, "usage")), Usage())
        return Spent(roles={"executor": total}, budget=self.budget)

    def record(self, event):
        self.events.append(event)

    def show(self, kind, text):
        self.shown.append((kind, text))


@dataclass
class Canned:
    """An HTTP answer: a list or generator of events, or one JSON value."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        page = self.server.pages.get(self.path.partition("?")[0])
        self.send(Canned(page() if callable(page) else page) if page else Canned({}, 404))

    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        self.server.peers.append(self.client_address)
        answers = self.server.answers
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        answer = answer() if callable(answer) else answer
        if answer is None:
            self.close_connection = True
        else:
            self.send(answer if isinstance(answer, Canned) else Canned(answer))

    def send(self, answer):
        whole = isinstance(answer.body, dict)
        self.send_response(answer.status)
        self.send_header("content-type", "application/json" if whole else "text/event-stream")
        for name, value in {"transfer-encoding": "chunked", **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for event in [json.dumps(answer.body)] if whole else answer.body:
            data = (event if isinstance(event, str) else f"data: {json.dumps(event)}\n\n").encode()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def handle(self):
        try:
            super().handle()
        except ConnectionError:  # The gateway hung up, as some tests want it to.
            self.close_connection = True


@contextmanager
def canned_server(*answers, pages=None):
    """Gives each answer once, and the last for ever. `None` hangs up; a function is called."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answers, server.pages = list(answers), pages or {}
        server.bodies, server.peers = [], []
        server.url = f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
