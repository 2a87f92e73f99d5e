"""The release gate: `python -m tests.e2e.run FOLDER`. docs/development.md describes a task."""

import json
from pathlib import Path

import click

from persistence.errors import ConfigError
from persistence.settings.models import (
    ANTHROPIC_DEFAULT,
    MissingKey,
    load_keys,
    load_models,
    require_keys,
)
from persistence.settings.permissions import MODES
from tests.e2e.attempt import Setup, attempt
from tests.e2e.task import tasks_in
from tools.sandbox.runners import sandbox_problem

STALL_SECONDS = 1800  # A local model on a CPU reads a long prompt in silence.
SUMMED = ("solved", "false_verified", "steps", "tokens", "seconds")
LINE = "{:<26} {:<7} {:<7} {:<15} {:<12} {:>6} {:>11} {:>8}"
NO_MODEL = (
    "No model is named. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or name a `default` in "
    "~/.air/models.yaml; --model or AIR_E2E_MODEL picks another."
)


class Refusal(click.ClickException):
    exit_code = 2


def models_and_keys(choice):
    models = load_models(choice)
    keys = load_keys(models)
    try:
        require_keys(models, keys)
    except MissingKey as error:
        if choice or models.default != ANTHROPIC_DEFAULT:
            raise
        raise ConfigError(NO_MODEL) from error
    file = models.model_dump()
    for provider in file["providers"].values():
        provider["stall_seconds"] = provider["stall_seconds"] or STALL_SECONDS
    return file, {models.providers[name].key_env: key for name, key in keys.items()}


def folders_to_hide(folders, permissions):
    if not (problem := sandbox_problem()):
        return folders
    if permissions != "trusted":
        raise ConfigError(f"{problem} Or pass --permissions trusted, on a machine you can spare.")
    click.echo("With no sandbox, a command could find the hidden checks.", err=True)
    return []


def totals_of(rows):
    totals = {}
    for mode in dict.fromkeys(row["mode"] for row in rows):
        own = [row for row in rows if row["mode"] == mode]
        totals[mode] = {"tasks": len(own)} | {key: sum(row[key] for row in own) for key in SUMMED}
    return totals


def show(name, mode, solved, falsely, outcome, spent):
    figures = (spent["steps"], f"{spent['tokens']:,}", f"{spent['seconds']:.0f}")
    click.echo(LINE.format(name, mode, solved, falsely, outcome, *figures))


@click.command()
@click.argument("folder", type=click.Path(True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--direct", is_flag=True, help="Direct mode, in place of the full pipeline.")
@click.option("--both", is_flag=True, help="The full pipeline, then direct mode.")
@click.option("--only", multiple=True, metavar="NAME", help="Just this task; may be repeated.")
@click.option("--json", "report", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--keep", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("--model", envvar="AIR_E2E_MODEL", metavar="PROVIDER/MODEL")
@click.option("--budget", metavar="TOKENS|'$5'", help="For each run.")
@click.option("--permissions", type=click.Choice(MODES), default="auto")
@click.option(
    "--minutes", type=click.FloatRange(0, min_open=True), default=60, help="For each run."
)
def main(folder, direct, both, only, report, keep, model, budget, permissions, minutes):
    """Run air on each task in FOLDER, and judge each result by its hidden check."""
    try:
        tasks = tasks_in(folder)
        names = [task.name for task in tasks]
        if unknown := set(only) - set(names):
            raise ConfigError(f"There is no task {min(unknown)}. Use one of {', '.join(names)}.")
        models, keys = models_and_keys(model)
        hidden = folders_to_hide([task.folder.resolve() for task in tasks], permissions)
    except ConfigError as error:
        raise Refusal(str(error)) from error
    for place in filter(None, [keep, report and report.parent]):
        place.mkdir(parents=True, exist_ok=True)
    settings = {"models.yaml": models, "config.yaml": {"minutes": minutes}}
    options = ["--permissions", permissions, *(["--budget", budget] if budget else [])]
    setup = Setup(settings, keys, options, hidden, 60 * minutes, keep)
    modes = ["full", "direct"] if both else ["direct" if direct else "full"]

    click.echo(f"Model: {models['default']}")
    heads = ("task", "mode", "solved", "false verified", "outcome", "steps", "tokens", "seconds")
    click.echo(LINE.format(*heads))
    rows = []
    for task in (task for task in tasks if not only or task.name in only):
        for mode in modes:
            rows.append(row := attempt(task, mode, setup))
            marks = ("yes" if row["solved"] else "NO", "YES" if row["false_verified"] else "no")
            show(task.name, mode, *marks, row["outcome"], row)
            if row["problem"] and not row["solved"]:
                click.echo(f"  {row['problem'].strip()}")
            if report:  # After each run, so that a stopped gate leaves what it has.
                whole = {"model": models["default"], "runs": rows, "totals": totals_of(rows)}
                report.write_text(json.dumps(whole, indent=2))
    for mode, total in totals_of(rows).items():
        show(
            "total", mode, f"{total['solved']}/{total['tasks']}", total["false_verified"], "", total
        )
    raise SystemExit(0 if all(row["solved"] for row in rows) else 1)


if __name__ == "__main__":
    main()
