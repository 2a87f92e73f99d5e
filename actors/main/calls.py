"""The tools that only Main has."""

from typing import Literal

from tools.tool import Arguments


class Delegate(Arguments):
    """Hand work to the team, which ends your turn; its report comes as a message. `scope`: `task`
    (the default), `plan` if the user asks for several separate changes, `architecture` if they ask
    to change a public interface."""

    name = "delegate"
    writes = True
    goal: str
    scope: Literal["task", "plan", "architecture"] = "task"


class Steer(Arguments):
    """Pass a correction to the running task, along with the user's latest words."""

    name = "steer"
    guidance: str
