"""A strict loopback stand-in for the Anthropic Messages and OpenAI Chat and Responses APIs.

    with ModelServer(lambda request: Reply("hello")) as server:
        ...  # Point a client at server.url, then read server.log and server.violations.

The policy plays the model, and may be called from several threads at once. A request that the
real service would refuse gets that service's error, is recorded as a violation and never
reaches the policy. Some rules depend on the model id, so test with the ids that users will
configure. To play the model by hand: `python -m tests.support.standin.model_server --relay DIR`.
"""

from __future__ import annotations

import argparse
import contextlib
import gzip
import json
import math
import select
import socket
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self

from tests.support.standin.model_relay import Relay
from tests.support.standin.wire import (
    HTTP_FAULTS,
    ApiError,
    Exchange,
    Fault,
    Frame,
    Json,
    Memory,
    Reply,
    Request,
    ToolCall,
    Wire,
    count_tokens,
    dumps,
    encode,
    new_id,
)
from tests.support.standin.wire_anthropic import Anthropic, CountTokens
from tests.support.standin.wire_cache import Lookup, PromptCache
from tests.support.standin.wire_openai import Chat
from tests.support.standin.wire_responses import Responses

__all__ = ["Exchange", "Fault", "ModelServer", "Policy", "Reply", "Request", "ToolCall"]

Policy = Callable[[Request], Reply | Fault]
ROUTES: dict[str, type[Wire]] = {
    "/messages": Anthropic,
    "/messages/count_tokens": CountTokens,
    "/chat/completions": Chat,
    "/responses": Responses,
}
STALL_SECONDS = 120.0
INTERRUPTED = Reply("This answer breaks off before it is complete, so none of it may be kept.")


class ModelServer:
    """With `ping_interval`, a stream opens and pings while a slow policy is still deciding."""

    def __init__(
        self,
        policy: Policy,
        context_limit: int = 200_000,
        ttft: float = 0.0,
        tokens_per_s: float = 0.0,
        port: int = 0,
        ping_interval: float = 0.0,
    ) -> None:
        self.policy, self.context_limit = policy, context_limit
        self.ttft, self.tokens_per_s, self.ping_interval = ttft, tokens_per_s, ping_interval
        self.log: list[Exchange] = []
        self.cache, self.memory = PromptCache(), Memory()
        self._http = _Listener(self, port)
        self.url = f"http://127.0.0.1:{self._http.server_address[1]}"

    @property
    def violations(self) -> list[str]:
        return [violation for exchange in self.log for violation in exchange.violations]

    @property
    def overflows(self) -> list[Exchange]:
        return [exchange for exchange in self.log if exchange.overflow]

    def __enter__(self) -> Self:
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._http.shutdown()
        self._http.server_close()
        for connection in list(self._http.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, model: ModelServer, port: int) -> None:
        self.model = model
        self.connections: set[socket.socket] = set()
        super().__init__(("127.0.0.1", port), _Handler)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Listener
    wire: Wire
    streaming = False  # Whether the current answer's stream is open.

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with contextlib.suppress(ConnectionError):  # Clients may leave at any time.
            super().handle()
        self.server.connections.discard(self.connection)

    def log_message(self, format: str, *args: object) -> None:
        pass

    @property
    def route(self) -> str:
        return self.path.partition("?")[0].removeprefix("/v1").rstrip("/")

    def do_HEAD(self) -> None:
        self.wfile.write(self._head(200, {"content-length": "0"}))

    def do_GET(self) -> None:
        if self.route != "/models":
            return self._not_found()
        model = {"id": "stand-in", "display_name": "Stand-in", "lifecycle": "active"}
        model |= {"type": "model", "object": "model", "owned_by": "system"}
        limits = {"max_input_tokens": self.server.model.context_limit, "max_tokens": 64_000}
        data = [model | limits | {"created": 0, "created_at": "1970-01-01T00:00:00Z"}]
        page = {"has_more": False, "first_id": "stand-in", "last_id": "stand-in"}
        self.wfile.write(self._json(200, {"object": "list", "data": data, **page}))

    def do_POST(self) -> None:
        received_at, raw = time.monotonic(), self._read_body()
        if self.route not in ROUTES:
            return self._not_found()
        model, dialect = self.server.model, ROUTES[self.route]
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(dialect.api, headers)
        request.role, request.task = headers.get("x-air-role", ""), headers.get("x-air-task", "")
        exchange, self.streaming = Exchange(request, received_at), False
        errors = self._read_request(dialect, exchange, raw)
        exchange.violations = [f"{dialect.api}: {error.message}" for error in errors]
        if dialect is CountTokens and not errors:
            return self._finish(self._json(200, {"input_tokens": request.tokens}))
        model.log.append(exchange)
        try:
            if errors:
                self._fail(errors[0])
            elif request.tokens > model.context_limit:
                exchange.overflow = True
                if dialect is Responses and request.body.get("stream"):
                    self._open_stream()  # This API reports overflow inside the stream.
                self._fail(self.wire.overflow(model.context_limit))
            else:
                self._answer()
        finally:
            exchange.finished_at = exchange.finished_at or time.monotonic()

    def _read_body(self) -> bytes:
        if self.headers.get("transfer-encoding", "").lower() != "chunked":
            body = self.rfile.read(length := int(self.headers.get("content-length", 0)))
            if len(body) < length:
                raise ConnectionAbortedError("the client left in mid-request")
            return body
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0].strip() or b"0", 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _read_request(self, dialect: type[Wire], exchange: Exchange, raw: bytes) -> list[ApiError]:
        request, errors = exchange.request, []
        try:
            zipped = request.headers.get("content-encoding") == "gzip"
            request.body = {**json.loads(gzip.decompress(raw) if zipped else raw)}
        except (ValueError, TypeError, OSError) as error:
            errors.append(ApiError(f"The request body is not valid JSON: {error}"))
        request.model = str(request.body.get("model") or "")
        self.wire = dialect(exchange, self.server.model.memory)
        try:
            errors.extend(() if errors else self.wire.read())  # Keeps what precedes an exception.
        except (KeyError, TypeError, AttributeError) as error:
            what = "Field required" if isinstance(error, KeyError) else "Invalid type"
            errors = errors or [ApiError(f"{what}: {error}")]
        request.tokens = sum(count_tokens(segment.text) for segment in self.wire.segments)
        return errors

    def _answer(self) -> None:
        model, wire = self.server.model, self.wire
        exchange, request = wire.exchange, wire.request
        found = wire.look_up(model.cache)
        exchange.bill(request.tokens, found)
        answer = exchange.answer = self._decide()
        fault = answer.kind if isinstance(answer, Fault) else ""
        if isinstance(answer, Fault) and fault in HTTP_FAULTS:
            exchange.bill(0, Lookup())
            default = 1 if fault == "rate_limit" else None
            wait = default if answer.retry_after is None else answer.retry_after
            return self._fail(wire.faults[fault], wait)
        reply = (
            answer if isinstance(answer, Reply) else Reply() if fault == "empty" else INTERRUPTED
        )
        exchange.output_tokens = reply.tokens
        self._sleep_until(exchange.received_at + model.ttft)
        model.cache.store(found)
        if reply is INTERRUPTED:
            self._interrupt(fault)
        elif request.body.get("stream"):
            self._open_stream()
            self._finish(self._paced(wire.events(reply), reply.tokens) + b"0\r\n\r\n")
        else:
            if model.tokens_per_s:
                time.sleep(reply.tokens / model.tokens_per_s)
            self._finish(self._json(200, wire.whole(reply)))

    def _decide(self) -> Reply | Fault:
        model, request = self.server.model, self.wire.request

        def consult() -> Reply | Fault:
            try:
                return model.policy(request)
            except Exception:  # noqa: BLE001 - a broken policy must not hang the client.
                traceback.print_exc()
                return Fault("server_error")

        if not (model.ping_interval and request.body.get("stream")):
            return consult()
        decision: Future[Reply | Fault] = Future()
        threading.Thread(target=lambda: decision.set_result(consult()), daemon=True).start()
        while True:
            with contextlib.suppress(TimeoutError):
                return decision.result(model.ping_interval)
            self._open_stream()
            self.wfile.write(_chunks([self.wire.ping()]))

    def _interrupt(self, fault: str) -> None:
        """Send the start of an answer, then fail as `fault` says."""
        wire = self.wire
        if wire.body.get("stream"):
            self._open_stream()
            self.wfile.write(_chunks(_first_deltas(wire.events(INTERRUPTED))))
        elif fault == "disconnect":
            self.wfile.write(self._json(200, wire.whole(INTERRUPTED))[:-40])
        if fault == "stream_error":
            kind = "overloaded" if wire.api == "anthropic" else "server_error"
            return self._fail(wire.faults[kind])
        if fault == "stall":
            select.select([self.connection], [], [], STALL_SECONDS)  # Readable: the client left.
        self.close_connection = True

    def _fail(self, error: ApiError, retry_after: float | None = None) -> None:
        if self.streaming:
            return self._finish(_chunks(self.wire.error_events(error)) + b"0\r\n\r\n")
        headers = {}
        if retry_after is not None:
            headers["retry-after"] = str(math.ceil(retry_after))
            if retry_after < 1:  # Both SDKs prefer this header, which keeps tests quick.
                headers["retry-after-ms"] = str(max(1, round(retry_after * 1000)))
        self.wire.exchange.status = error.status
        self._finish(self._json(error.status, self.wire.error_body(error), headers))

    def _open_stream(self) -> None:
        if not self.streaming:
            self.streaming = True
            headers = {"content-type": "text/event-stream; charset=utf-8"}
            headers |= {"cache-control": "no-cache", "transfer-encoding": "chunked"}
            self.wfile.write(self._head(200, headers) + _chunks(self.wire.opening()))

    def _paced(self, events: Iterable[Frame], tokens: int) -> bytes:
        """Send frames at the model's speed, and return those still to be sent."""
        frames, speed = list(events), self.server.model.tokens_per_s
        if not speed:
            return _chunks(frames)
        unseen = max(0.0, tokens - sum(frame.tokens for frame in frames))  # Hidden thinking.
        due = time.monotonic() + unseen / speed
        for frame in frames[:-1]:
            due += frame.tokens / speed
            self._sleep_until(due)
            self.wfile.write(_chunks([frame]))
        return _chunks(frames[-1:])

    def _finish(self, data: bytes) -> None:
        """Stamp before the last write, so that a client that has its answer sees the stamp."""
        self.wire.exchange.finished_at = time.monotonic()
        self.wfile.write(data)

    def _not_found(self) -> None:
        error = {"type": "not_found_error", "message": f"Not found: {self.command} {self.path}"}
        self.wfile.write(self._json(404, {"type": "error", "error": error}))

    def _head(self, status: int, headers: dict[str, str]) -> bytes:
        request_id = new_id("req_")
        headers = headers | {"request-id": request_id, "x-request-id": request_id}
        lines = [f"HTTP/1.1 {status} {self.responses.get(status, ('Error',))[0]}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        return "\r\n".join([*lines, "", ""]).encode()

    def _json(self, status: int, body: Json, headers: dict[str, str] | None = None) -> bytes:
        data = encode(dumps(body))
        entity = {"content-type": "application/json", "content-length": str(len(data))}
        return self._head(status, entity | (headers or {})) + data

    @staticmethod
    def _sleep_until(moment: float) -> None:
        if (delay := moment - time.monotonic()) > 0:
            time.sleep(delay)


def _chunks(frames: Iterable[Frame]) -> bytes:
    return b"".join(b"%x\r\n%b\r\n" % (len(frame.data), frame.data) for frame in frames)


def _first_deltas(frames: Iterable[Frame], count: int = 2) -> Iterator[Frame]:
    for frame in frames:
        yield frame
        count -= frame.tokens > 0
        if not count:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve model APIs from a folder of replies.")
    parser.add_argument("--relay", type=Path, required=True, metavar="DIR")
    parser.add_argument("--port", type=int, default=0)
    options = parser.parse_args()
    with ModelServer(Relay(options.relay), port=options.port, ping_interval=5.0) as server:
        print(server.url, flush=True)
        shown = 0
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                time.sleep(0.2)
                for violation in server.violations[shown:]:
                    print("refused:", violation, flush=True)
                    shown += 1


if __name__ == "__main__":
    main()
