"""What can go wrong with a request, and whether another try may help."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

from bus.messages.base import FailureKind

TRIES = 8  # About a minute of waiting in all, which outlasts most overloads.
COSTLY_TRIES = 3  # For faults that take minutes, or many tokens, to show.
LONGEST_WAIT = 120.0  # A service that asks for more would leave a run hanging unseen.
QUOTED_CHARACTERS = 300  # A proxy's error can be a whole web page.

QUOTA = re.compile(r"insufficient_quota|spend_limit|billing_error|credit balance|usage limits")
OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|prompt is too long|request.too.large"
    r"|maximum (context|model) length|(exceed|overflow|greater than).{0,40}context"
    r"|context.{0,40}(exceed|overflow)"
)
BAD_KEY = re.compile(r"authentication_error|permission_error|invalid_api_key")
UNKNOWN_MODEL = re.compile(r"not_found_error|model_not_found|not a valid model|model not exist")
BAD_REQUEST = re.compile(r"invalid_request|invalid_prompt|_policy")
SERVER_FLAGS = re.compile(r"--jinja|--enable-auto-tool-choice")
NO_IMAGES = re.compile(r"\bimage|\bvision|multi-?modal", re.IGNORECASE)
REFUSED = "The service refused the request"


class Fault(Exception):
    """With `tries` above 1 it is a passing one, and `cure` is for when it does not pass."""

    def __init__(
        self,
        reason: str,
        cure: str = "",
        kind: FailureKind = "model",
        tries: int = 1,
        wait: float | None = None,
    ) -> None:
        super().__init__(reason)
        self.reason, self.cure, self.kind, self.tries, self.wait = reason, cure, kind, tries, wait


def passing(reason: str, tries: int = TRIES, wait: float | None = None) -> Fault:
    cure = "Try again later, or choose another model with --model or /model."
    return Fault(reason, cure, tries=tries, wait=wait)


def interrupted() -> Fault:
    return Fault("Interrupted", kind="interrupted")


def overflow(reason: str) -> Fault:
    cure = "Shorten the request or the rules, or choose a model with a larger window."
    return Fault(f"The conversation is too long for the model ({reason})", cure, "overflow")


def refusal(explanation: str | None) -> Fault:
    reason = f"The model declined to answer ({one_line(explanation or 'no reason given')})"
    return Fault(reason, "Reword the request, or choose another model with --model or /model.")


def may_be_about_images(fault: Fault) -> bool:
    """Servers that take none say so with a 400, a 404 or a 500, and not all say why."""
    about = fault.reason.startswith(REFUSED) or NO_IMAGES.search(fault.reason)
    return fault.kind == "model" and bool(about)


def one_line(text: str) -> str:
    shown = "".join(c if c.isprintable() else " " for c in text[: 4 * QUOTED_CHARACTERS])
    return " ".join(shown.split())[:QUOTED_CHARACTERS].rstrip(".")


def diagnose(body: object, status: int = 200, headers: Mapping[str, str] = {}) -> Fault:
    """For an error answer; one inside a stream has the status 200."""
    error = (body.get("error") or body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {}
    said = one_line(str(fields.get("message") or error or f"HTTP {status}"))
    if status == 200 and isinstance(fields.get("code"), int):
        status = fields["code"]
    text = json.dumps(error).lower()
    if status == 402 or QUOTA.search(text):
        cure = "Add credit or raise the limit with the provider, or use --model or /model."
        return Fault(f"The account has no credit left ({said})", cure)
    if status in (401, 403) or BAD_KEY.search(text):
        return Fault(f"The key was refused ({said})", "Set {key} to a key that has access.")
    if status == 413 or (OVERFLOW.search(text) and "deadline" not in text):
        return overflow(said)
    if status in (404, 405) or UNKNOWN_MODEL.search(text):
        cure = "Correct the name in --model or models.yaml, or the provider's `base_url`."
        return Fault(f"The service does not know this model ({said})", cure)
    if SERVER_FLAGS.search(text):
        return Fault(f"The server takes no tools ({said})", "Restart it with those options.")
    if (
        status in (408, 409, 429)
        or status >= 499
        or (status == 200 and not BAD_REQUEST.search(text))
    ):
        return _busy(said if status == 200 else f"{said} (HTTP {status})", _asked_wait(headers))
    cure = "Check this provider in models.yaml, or choose another model with --model or /model."
    return Fault(f"{REFUSED} ({said})", cure)


def _busy(reason: str, wait: float | None) -> Fault:
    if wait is not None and wait > LONGEST_WAIT:
        return Fault(reason, f"Try again in {wait / 60:.0f} minutes, or use --model.")
    return passing(reason, wait=wait)


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d{1,15}(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    date = parsedate_tz(headers.get("retry-after", ""))
    return max(0.0, mktime_tz(date) - time.time()) if date else None
