"""/nodes."""

from typing import TYPE_CHECKING

from actors.jobs.ledger import Ledger
from bus.messages.nodes import NodeJoined, NodeLost
from persistence.settings.tuning import HERE, load_config
from ui.items import Listing, Note
from ui.words import machine

if TYPE_CHECKING:
    from ui.tui.desk import Desk


async def run(desk: "Desk", names: str) -> None:
    config, view = load_config(desk.project), desk.view
    if names:
        desk.choose_nodes(names)
        where = ", ".join(desk.screen.facts.nodes) or "this machine"
        desk.show(Note(text=f"The next requests run on {where}."))
        return
    rows = [(HERE, "this machine", _workers("", view.ledger))]
    for name in dict.fromkeys([*config.nodes, *view.ledger.nodes]):
        match state := view.ledger.nodes.get(name):
            case NodeJoined():
                about = f"joined: {machine(state)}"
            case NodeLost():
                about = state.reason
            case _:
                about = "waited for" if name in view.awaited else "not connected"
        rows.append((name, about, _workers(name, view.ledger)))
    chosen = desk.screen.facts.nodes or [HERE]
    marked = [
        (f"{'*' if name in chosen else ' '} {name}", " · ".join(filter(None, rest)))
        for name, *rest in rows
    ]
    title = "Nodes (* runs the next request; /nodes NAME, all or local chooses)"
    desk.show(Listing(title=title, rows=list(marked)))


def _workers(node: str, ledger: Ledger) -> str:
    running = ledger.open_job.running if ledger.open_job else []
    return ", ".join(each.started.attempt for each in running if (each.node or "") == node)
