"""`air completion`, and the values that Tab offers. None of them needs a cluster or a network."""

from collections.abc import Callable, Iterable

import click
from click.shell_completion import CompletionItem, get_completion_class

from persistence.errors import ConfigError, StorageError
from ui.cli.app import air, this_project


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script.

    \b
    air completion bash > ~/.local/share/bash-completion/completions/air
    air completion zsh > ~/.zfunc/_air
    air completion fish > ~/.config/fish/completions/air.fish
    """
    script = get_completion_class(shell)
    assert script
    click.echo(script(air, {}, "air", "_AIR_COMPLETE").source())


def _sessions() -> Iterable[str]:
    return [session.id for session in this_project().sessions()]


def _models() -> Iterable[str]:
    from ui.models import models_on_offer

    return models_on_offer()


def _nodes() -> Iterable[str]:
    from persistence.settings.tuning import load_config

    return load_config(this_project()).nodes


def _places() -> Iterable[str]:
    from persistence.settings.tuning import ALL, HERE

    return [*_nodes(), ALL, HERE]


def _modes() -> Iterable[str]:
    from persistence.settings.permissions import MODES

    return MODES


# By the parameter's name, or by the command's and the parameter's.
VALUES: dict[str, Callable[[], Iterable[str]]] = {
    "session": _sessions,
    "model": _models,
    "on": _places,
    "permissions": _modes,
    "install name": _nodes,
    "revoke name": _nodes,
}


class _Offered(click.types.StringParamType):
    def __init__(self, values: Callable[[], Iterable[str]]) -> None:
        self._values = values

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        try:
            return [CompletionItem(v) for v in self._values() if v.startswith(incomplete)]
        except (ConfigError, StorageError, OSError):  # The command will say it; Tab has no room.
            return []


def offer_values(command: click.Command) -> None:
    for param in command.params:
        if values := VALUES.get(f"{command.name} {param.name}") or VALUES.get(f"{param.name}"):
            param.type = _Offered(values)
    for inner in command.commands.values() if isinstance(command, click.Group) else ():
        offer_values(inner)
