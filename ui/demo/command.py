"""`air demo`: the main job on a bundled project, with a model's recorded replies."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import click

from bus.messages.job import Terms
from bus.messages.settings import ModelSettings, Provider
from persistence.errors import ConfigError
from persistence.layout import Project, home
from persistence.settings import trust
from persistence.settings.permissions import load_policy
from ui.cli.workshop import open_workshop
from ui.headless import Request, Run
from ui.launch import start_cluster
from ui.tui.opening import Opening, in_terminal, open_tui

HERE = Path(__file__).parent
REQUEST = "One of the tests crashes. Find out why and fix it."
NOTICE = (
    "This demo replays a model's recorded replies, so it needs no key. All else is real: "
    "the processes, the edits, your compiler, the tests and the receipt."
)
RECORDED = ModelSettings(
    providers={"demo": Provider(api="replay", base_url=str(HERE / "recording.json"))},
    default="demo/recording",
)


@click.command()
@click.option("--plain", is_flag=True, help="Print lines, even in a terminal.")
def demo(plain: bool) -> None:
    """Watch air repair a small C++ project. Needs no key.

    \b
    air demo --plain
    """
    with tempfile.TemporaryDirectory(prefix="air-demo-") as scratch:
        os.environ["AIR_HOME"] = str(Path(scratch, "home"))
        home().mkdir()
        (home() / "config.yaml").write_text("mine_every: 0\n")  # The recording has no miner.
        project = Project(Path(scratch, "router").resolve())
        for source in filter(Path.is_file, (HERE / "project").rglob("*")):
            copy = project.root / source.relative_to(HERE / "project")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)  # Writable, even where air's own files are not.
        trust.grant(project, trust.config_of(project))
        with open_workshop(project) as workshop:  # A recording cannot react to a missing compiler.
            if (build := workshop.build("")).status == "unavailable":
                raise ConfigError(build.problem)
        if in_terminal() and not plain:
            code = open_tui(Opening(project, prompt=REQUEST, recorded=RECORDED, notice=NOTICE))
        else:
            click.echo(f"{NOTICE}\n\n> {REQUEST}\n")
            cluster = start_cluster(project, None, RECORDED, tied=True)
            request = Request(REQUEST, Terms(policy=load_policy(project)))
            code = Run(project.root, cluster, as_json=False, owned=True).carry(request)
    sys.exit(code)
