"""What a node has, asked without a cluster."""

from pydantic import BaseModel, ValidationError

from actors.nodes.facts import facts_of
from actors.nodes.one_shot import MARK, NoAnswer, answer_of
from persistence.nodes.machines import NOT_INSTALLED, Node, version
from tools.sandbox.runners import sandbox_problem

START_SECONDS = 15  # On top of the node's patience.


class Checkup(BaseModel):
    version: str = ""
    cores: int = 0
    memory: int = 0
    compilers: list[str] = []
    sandbox: bool | None = None
    problem: str = ""


def own_answer() -> str:
    facts = facts_of("").model_dump(include={"cores", "memory", "compilers"})
    found = Checkup(version=version(), sandbox=not sandbox_problem(), **facts)
    return MARK + found.model_dump_json()


def check_up(name: str, node: Node) -> Checkup:
    cure = f"Run `air node install {name}`."
    try:
        answer = answer_of(node.air_command("node", "facts"), wait=node.patience + START_SECONDS)
        found = Checkup.model_validate(answer)
    except NoAnswer as error:
        missing = error.code == NOT_INSTALLED
        return Checkup(problem=f"air is not installed there. {cure}" if missing else str(error))
    except ValidationError:
        found = Checkup()
    if found.version != version():
        found.problem = f"This air is {version()}. {cure}"
    return found
