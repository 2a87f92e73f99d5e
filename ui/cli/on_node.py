"""One build or test run on a node, through a cluster that has no model and leaves no session."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from actors.runtime.cluster import Cluster, ClusterGone
from bus.client import Refused
from bus.messages.base import Done, Envelope
from bus.messages.builder import BuildFinished, BuildProgress, Confined, TestsFinished
from bus.messages.cluster import OpenCluster, StartActor
from persistence.artifacts import Artifacts
from persistence.errors import StorageError
from persistence.layout import Project, Session
from persistence.settings.models import key_variables, load_models
from ui.launch import known_secrets
from ui.link import Link

Finished = TypeVar("Finished", BuildFinished, TestsFinished)


def run_on(
    node: str,
    project: Project,
    order: Confined,
    kind: type[Finished],
    logs: Artifacts,
    progress: Callable[[str, int, int], None],
) -> Finished:
    def observe(entry: Envelope) -> None:
        if isinstance(event := entry.message, BuildProgress):
            progress(event.stage, event.done, event.total)

    (project.local / "tmp").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=project.local / "tmp") as folder:
        opening = OpenCluster(
            root=str(project.root), session=folder, secrets=known_secrets(project), tied=True
        )
        cluster = Cluster.start(opening, key_variables(load_models()))
        try:
            progress(f"connecting to {node}", 0, 0)
            link = Link(cluster, "ui")
            link.follow(0, observe, live=["build_progress"])
            link.bus.call("supervisor", StartActor(name=f"link@{node}", role="link"), Done)
            finished = link.bus.call(
                f"builder@{node}", order.model_copy(update={"mirrored": True}), kind
            )
        except (Refused, ClusterGone) as error:
            raise StorageError(str(error)) from error
        finally:
            cluster.stop()
        for file in Session(Path(folder)).artifacts.glob("*"):
            logs.keep(file.read_bytes(), "")
    return finished
