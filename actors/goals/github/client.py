"""GitHub's REST API, through the user's own `gh`. Air never handles the token."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlencode

from actors.goals.tracker import TrackerError
from tools.masking import mask

Wait = Callable[[float], object]  # Lets so many seconds pass; what it raises ends the work.

PULSE_SECONDS = 0.1
REQUEST_SECONDS = 120  # gh itself would wait for ever on a dead connection.
TRIES = 5
SECONDARY_LIMIT_SECONDS = 60  # GitHub's advice for a limit that names no time.
NOT_LOGGED_IN = 4  # gh's exit code.
PLAIN = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1", "GH_PAGER": ""}
DECORATING = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")


class GitHubError(TrackerError):
    """It needs a person. The text says what to do."""

    def __init__(self, text: str, status: int = 0) -> None:
        super().__init__(text)
        self.status = status


class Response(NamedTuple):
    status: int  # 0 if there was no answer.
    headers: dict[str, str]
    body: bytes

    @property
    def complaint(self) -> str:
        try:
            said = json.loads(self.body)
            details = (
                e.get("message") if isinstance(e, dict) else e for e in said.get("errors", [])
            )
            return " ".join(filter(None, [said.get("message"), *details]))
        except ValueError:
            return " ".join(self.body.decode(errors="replace").split())[:300]

    @property
    def limited_for(self) -> float | None:
        """Seconds, if a rate limit refused the request."""
        if self.status not in (403, 429):
            return None
        if (seconds := self.headers.get("retry-after", "")).isdecimal():
            return float(seconds)
        if self.headers.get("x-ratelimit-remaining") == "0":
            return max(1, float(self.headers["x-ratelimit-reset"]) - time.time() + 1)
        limited = self.status == 429 or "rate limit" in self.complaint
        return SECONDARY_LIMIT_SECONDS if limited else None


@dataclass(frozen=True)
class Client:
    host: str
    repository: str  # OWNER/NAME. A path that does not begin with `/` is within it.
    wait: Wait = time.sleep

    def get(self, path: str) -> Any:
        return json.loads(self._request("GET", path).body)

    def download(self, path: str) -> bytes:
        return self._request("GET", path).body

    def each(self, path: str, key: str = "", **query: str) -> Iterator[Any]:
        """Every item of a listing. A page is fetched only when it is reached."""
        page, more = 1, True
        while more:
            asked = urlencode(query | {"per_page": 100, "page": page})
            response = self._request("GET", f"{path}?{asked}")
            yield from json.loads(response.body)[key] if key else json.loads(response.body)
            page, more = page + 1, 'rel="next"' in response.headers.get("link", "")

    def send(self, method: str, path: str, **fields: str | int) -> Any:
        masked = {name: mask(v) if isinstance(v, str) else v for name, v in fields.items()}
        return json.loads(self._request(method, path, json.dumps(masked).encode()).body)

    def _request(self, method: str, path: str, body: bytes = b"") -> Response:
        whole = path[1:] if path.startswith("/") else f"repos/{self.repository}/{path}".rstrip("/")
        for tries_made in range(1, TRIES + 1):
            response = self._run(method, whole, body)
            if 200 <= response.status < 300:
                return response
            seconds = response.limited_for
            # A write that got no clear answer may have happened, so it is never sent again.
            if seconds is None and method == "GET" and not 0 < response.status < 500:
                seconds = 2 ** (tries_made - 1) / 2
            if seconds is None or tries_made == TRIES:
                break
            self.wait(seconds)
        if response.status == 401:
            raise self._logged_out()
        how = f"answered {response.status} to" if response.status else "could not be reached for"
        text = f"{self.host} {how} {method} {whole.partition('?')[0]}: {response.complaint}"
        raise GitHubError(text, response.status)

    def _run(self, method: str, path: str, body: bytes) -> Response:
        command = ["gh", "api", "--include", f"--hostname={self.host}", f"--method={method}"]
        command += ["--header=X-GitHub-Api-Version: 2022-11-28", path]
        env = {name: value for name, value in os.environ.items() if name not in DECORATING} | PLAIN
        with tempfile.NamedTemporaryFile(prefix="air-") as sent:
            sent.write(body)
            sent.flush()
            try:
                process = subprocess.Popen(
                    command + [f"--input={sent.name}"] * bool(body),
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                )
            except OSError as error:
                raise GitHubError(
                    f"`tracker: github` needs the program gh ({error.strerror}). "
                    "Install it, and run `gh auth login`."
                ) from error
            with process:
                out, errors = self._await(process)
        if process.returncode == NOT_LOGGED_IN:
            raise self._logged_out()
        head, _, content = out.partition(b"\r\n\r\n")
        first, *lines = head.decode(errors="replace").splitlines() or [""]
        found = re.match(r"HTTP/\S+ (\d+)", first)
        if not found or (process.returncode and int(found[1]) < 300):  # Or it was cut off.
            return Response(0, {}, errors)
        pairs = (line.partition(": ") for line in lines)
        return Response(int(found[1]), {name.lower(): value for name, _, value in pairs}, content)

    def _await(self, process: subprocess.Popen[bytes]) -> tuple[bytes, bytes]:
        try:
            for _ in range(int(REQUEST_SECONDS / PULSE_SECONDS)):
                try:
                    return process.communicate(timeout=PULSE_SECONDS)
                except subprocess.TimeoutExpired:
                    self.wait(0)
            return b"", f"no answer in {REQUEST_SECONDS} s".encode()
        finally:
            process.kill()  # Does nothing if it has ended.

    def _logged_out(self) -> GitHubError:
        cure = f"Run `gh auth login --hostname {self.host}`."
        return GitHubError(f"gh is not logged in to {self.host}. {cure}", 401)
