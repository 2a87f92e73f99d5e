"""Gets one URL as text, within limits, while the process stays alive to the cluster."""

import os
import threading
import time
from dataclasses import dataclass

from persistence.text import decode, printable
from tools.host import Wait
from tools.tool import ToolError

SECONDS = 30.0  # In all, so that a server cannot hold a worker by trickling.
BODY_BYTES = 4 * 2**20  # After decompression; the rest is not read.
HEADERS = {"User-Agent": "aircoding", "Accept": "text/markdown, text/html, text/*, */*;q=0.1"}


@dataclass(frozen=True)
class Answer:
    text: str = ""
    redirect: str = ""  # Not followed here: the guard has to see it first.


def get(url: str, wait: Wait) -> Answer:
    """A name look-up cannot be interrupted, so the work is a thread's, which can be left behind."""
    from concurrent.futures import Future

    outcome: Future[Answer] = Future()
    abandoned, (done, working) = threading.Event(), os.pipe()

    def work() -> None:
        try:
            outcome.set_result(_get(url, abandoned))
        except Exception as error:  # noqa: BLE001 - `result` raises it in the caller.
            outcome.set_exception(error)
        finally:
            os.close(working)

    threading.Thread(target=work, daemon=True).start()
    deadline = time.monotonic() + SECONDS
    try:
        while not outcome.done():
            if (left := deadline - time.monotonic()) <= 0:
                raise ToolError(f"{url} took over {SECONDS:g} s. Try another source.")
            wait([done], left)
        return outcome.result()
    finally:
        abandoned.set()
        os.close(done)


def _get(url: str, abandoned: threading.Event) -> Answer:
    import httpx2

    body = bytearray()
    try:
        with httpx2.stream("GET", url, headers=HEADERS, timeout=SECONDS + 1) as response:
            if response.next_request:
                return Answer(redirect=str(response.next_request.url))
            if not response.is_success:
                raise ToolError(f"{url} answered HTTP {response.status_code}. Try another source.")
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > BODY_BYTES or abandoned.is_set():
                    break
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
        raise ToolError(f"Could not fetch {url}: {error}. Try another source.") from error
    raw, kind = bytes(body[:BODY_BYTES]), response.headers.get("content-type", "").lower()
    if "html" in kind:
        text = _readable(raw, response.charset_encoding)
    elif "pdf" not in kind and (decoded := decode(raw)):
        text = decoded.plain
    else:
        raise ToolError(f"{url} is not text. Look for an HTML or plain version.")
    cut = f"\n[Only the first {BODY_BYTES >> 20} MiB were read.]" * (len(body) > BODY_BYTES)
    return Answer(text=printable(text).strip() + cut)


def _readable(html: bytes, charset: str | None) -> str:
    from bs4 import BeautifulSoup
    from markdownify import ATX, MarkdownConverter

    page = BeautifulSoup(html, "html.parser", from_encoding=charset)
    converter = MarkdownConverter(
        heading_style=ATX, strip=["img"], escape_underscores=False, escape_asterisks=False
    )
    try:
        return converter.convert_soup(page)
    except RecursionError:  # Old pages leave hundreds of <p> and <li> open.
        return page.get_text("\n", strip=True)
