"""A first start without a key: explains the choices, and sets one up."""

import json
import re
from typing import TYPE_CHECKING

from persistence.layout import home
from persistence.settings.models import MissingKey, save_key
from ui.tui.dialogs import Choice, Field, Question
from ui.tui.opening import TO_THE_DEMO

if TYPE_CHECKING:
    from ui.tui.app import AirApp

VENDORS = {
    "ANTHROPIC_API_KEY": ("An Anthropic key", "Claude; from console.anthropic.com"),
    "OPENAI_API_KEY": ("An OpenAI key", "GPT; from platform.openai.com"),
}
EXPLANATION = (
    "air sends your requests, and the code that it reads, to the model that you choose. "
    "A hosted model bills your key; each request stops at $20 unless you say otherwise."
)


async def set_up_a_model(app: "AirApp", missing: MissingKey) -> bool:
    """False if the user has chosen to leave instead."""
    choices: list[Choice] = [(missing.variable, "Enter the key", missing.variable)]
    if not (
        (home() / "models.yaml").exists() or app.opening.model or app.opening.session is not None
    ):
        choices = [(variable, *words) for variable, words in VENDORS.items()]
        choices.append(("local", "A local server", "Ollama, llama.cpp, vLLM and the like"))
    choices += [("demo", "Watch the demo", "needs no key"), ("quit", "Quit", "")]
    match await app.push_screen_wait(Question("air needs a model", EXPLANATION, choices)):
        case "demo":
            app.exit(None, TO_THE_DEMO)
            return False
        case "quit" | "":
            app.exit(f"air: {missing}", 2)
            return False
        case "local":
            await _add_server(app)
        case variable:
            where = f"It is kept in {home() / 'keys.yaml'}, which only you can read."
            if key := await app.push_screen_wait(Field(f"Paste {variable}", where, secret=True)):
                save_key(variable, key)
    return True


async def _add_server(app: "AirApp") -> None:
    api = "Its OpenAI-compatible address. The one shown is Ollama's."
    url = await app.push_screen_wait(Field("The server", api, "http://127.0.0.1:11434/v1"))
    while url and not re.fullmatch(r"https?://[\w.\[\]:-]+(/\S*)?", url):
        url = await app.push_screen_wait(Field("The server", "It must start with http(s)://", url))
    naming = "As the server names it. It must be able to call tools."
    if url and (model := await app.push_screen_wait(Field("The model", naming))):
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        (home() / "models.yaml").write_text(
            f"providers:\n  local: {{api: chat, base_url: {json.dumps(url)}}}\n"
            f"default: {json.dumps(f'local/{model}')}\n"
        )
