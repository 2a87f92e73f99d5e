"""Requests through the official SDKs, on connections that another thread can cut."""

import gc
import importlib
import socket
import ssl
import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from pydantic_core import from_json

from actors.gateway import faults
from actors.gateway.answer import Json
from bus.messages.settings import Provider

STALL_SECONDS = 300.0  # A model can reason, or a local one read its prompt, silently for minutes.
CONNECT_SECONDS = 5.0
IDLE_SECONDS = 60.0  # An open connection spares the next step a TLS handshake.
UNREACHED_TRIES = 4  # An address that has never answered is more likely wrong than down.
LONGEST_LINE = 16 * 2**20  # Keeps a runaway server from filling memory.

_importing = threading.Lock()


@cache
def _import(name: str) -> Any:
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def heavy(name: str) -> Any:
    """Import a big library. Its objects never die, so the collector is kept away from them."""
    with _importing:
        return _import(name)


@cache
def _tls(needed: bool) -> ssl.SSLContext:
    """Loading the certificates takes as long as twenty steps. Without them nothing is trusted."""
    import httpx2

    return httpx2.create_ssl_context() if needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Endpoint:
    """One provider's idle connections."""

    def __init__(self, provider: Provider, key: str | None) -> None:
        self.provider, self.key = provider, key
        self.stall_seconds = provider.stall_seconds or STALL_SECONDS
        self.reached = False
        self._idle: list[Connection] = []

    @contextmanager
    def connection(self) -> Iterator["Connection"]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = Connection(self)
        try:
            yield connection
        finally:
            if not connection.is_cut:
                self._idle.append(connection)


class Connection:
    """An SDK client that is used by one thread at a time, and so has one socket."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.is_cut = False
        self._endpoint = endpoint
        self._socket: socket.socket | None = None
        anthropic, url = endpoint.provider.api == "anthropic", endpoint.provider.base_url
        self._sdk, self._http = heavy("anthropic" if anthropic else "openai"), heavy("httpx2")
        try:
            http_client = self._sdk.DefaultHttpxClient(
                verify=_tls(not (url or "").startswith("http:")),
                limits=self._http.Limits(keepalive_expiry=IDLE_SECONDS),
                event_hooks={"request": [lambda sent: sent.extensions.update(trace=self._trace)]},
            )
        except (ImportError, ValueError, OSError, self._http.InvalidURL) as error:
            cure = "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
            raise faults.Fault(faults.one_line(str(error)), cure, "config") from error
        self._client = (self._sdk.Anthropic if anthropic else self._sdk.OpenAI)(
            api_key=endpoint.key or "none",  # Given none, an SDK looks for its vendor's.
            base_url=url.rstrip("/").removesuffix("/v1") if url and anthropic else url,
            max_retries=0,
            timeout=self._http.Timeout(endpoint.stall_seconds, connect=CONNECT_SECONDS),
            http_client=http_client,
        )
        self._stream_type = self._sdk.Stream[object]

    def cut(self) -> None:
        """From any thread: whatever this connection waits for fails at once."""
        self.is_cut = True
        if self._socket is not None:
            with suppress(OSError):  # Closed already.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)  # Below any TLS layer.

    def get(self, path: str, timeout: float) -> object:
        with self._as_faults():
            return self._client.get(path, cast_to=object, options={"timeout": timeout})

    def events(
        self, path: str, body: bytes, headers: dict[str, str]
    ) -> Generator[Json, None, None]:
        """The stream's events, in which whatever only keeps it alive is an empty one.

        The SDKs' own iterators hide pings, skip errors that are not events, and can close a
        connection that could be used again.
        """
        with self._as_faults(), self._post(path, body, headers) as stream:
            self._endpoint.reached = True
            if "event-stream" not in stream.response.headers.get("content-type", "event-stream"):
                raise _not_a_stream(stream.response.read())
            rest = b""
            for chunk in stream.response.iter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                if len(rest) > LONGEST_LINE:
                    raise ValueError("an event has no end")
                yield from _events(lines)
            if rest.rstrip().endswith((b"}", b"]")):
                yield from _events([rest])

    def _post(self, path: str, body: bytes, headers: dict[str, str]) -> Any:
        while True:
            reused = self._socket
            try:
                return self._client.post(
                    path,
                    cast_to=object,
                    content=body,
                    options={"headers": headers},
                    stream=True,
                    stream_cls=self._stream_type,
                )
            except self._sdk.APIConnectionError as error:
                stale = reused is not None and reused is self._socket
                if not stale or self.is_cut or isinstance(error, self._sdk.APITimeoutError):
                    raise
                self._socket = None  # The server had closed it, which is no fault.

    def _trace(self, event: str, info: Json) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = info["return_value"].get_extra_info("socket")
            if self.is_cut:
                self.cut()

    @contextmanager
    def _as_faults(self) -> Iterator[None]:
        try:
            yield
        except self._sdk.APIStatusError as error:
            self._endpoint.reached = True
            raise faults.diagnose(error.body, error.status_code, error.response.headers) from error
        except self._sdk.APIConnectionError as error:
            raise self._broken(error.__cause__ or error) from error
        except (self._http.RequestError, OSError) as error:
            raise self._broken(error) from error

    def _broken(self, error: BaseException) -> faults.Fault:
        if isinstance(error, self._http.ReadTimeout | self._http.WriteTimeout):
            return stalled(self._endpoint.stall_seconds)
        url = self._client.base_url
        return faults.Fault(
            f"The connection to {url.netloc.decode()} failed ({faults.one_line(str(error))})",
            "Check the network, the provider's `base_url`, and that its server runs.",
            tries=faults.TRIES if self._endpoint.reached else UNREACHED_TRIES,
        )


def stalled(seconds: float) -> faults.Fault:
    cure = "If the model is just slow, raise the provider's `stall_seconds` in models.yaml."
    return faults.Fault(f"The reply stalled for {seconds:g} s", cure, tries=faults.COSTLY_TRIES)


def _events(lines: list[bytes]) -> Iterator[Json]:
    for line in lines:
        if line.startswith((b"data:", b"error:")):  # The second is llama.cpp's.
            field, _, data = line.partition(b":")
            data = data.strip()
            event = {"type": "done"} if data == b"[DONE]" else from_json(data or b"{}")
            if field == b"error" or event.get("error") or event.get("type") == "error":
                raise faults.diagnose(event)
            yield event
        elif line.startswith(b":"):
            yield {}


def _not_a_stream(body: bytes) -> faults.Fault:
    """LM Studio and some proxies report errors this way."""
    with suppress(ValueError):
        if isinstance(answer := from_json(body), dict) and answer.get("error"):
            return faults.diagnose(answer)
    said = faults.one_line(body[:100].decode(errors="replace"))
    return faults.Fault(f"The answer is not a stream ({said})", "Check the provider's `base_url`.")
