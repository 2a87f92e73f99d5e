"""How the guard refuses and asks."""

from collections.abc import Callable

from bus.messages.policy import Amendment
from tools.host import Consent
from tools.tool import ToolError

Confirm = Callable[[str, str, Amendment | None], Consent]
ADVICE = {
    "refused": "The user refused. Do not try it in another way: do without it, or stop and say "
    "why you need it.",
    "nobody there": "It needs the user's permission, and nobody is there to ask. Do not try it in "
    "another way: do without it, or stop and say what the user has to allow.",
}
BY_RULE = "A rule in permissions.yaml forbids it. Do without it, or stop and say why you need it."
READ_ONLY = "Only reading is allowed here. Say what you would change."


class Denied(ToolError):
    def __init__(self, what: str, advice: str) -> None:
        super().__init__(f"Permission denied: {what}. {advice}")


def ask(
    confirm: Confirm, what: str, title: str, detail: str, always: Amendment | None = None
) -> None:
    if (consent := confirm(title, detail, always)) != "given":
        raise Denied(what, ADVICE[consent])
