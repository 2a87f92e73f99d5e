"""A `Host` in the test's own process, and a workspace that calls tools as a worker does."""

from bus.messages.conversation import EditIntended
from bus.messages.evidence import Artifact
from bus.messages.policy import Policy
from tools.catalog import WORKING
from tools.files import digest
from tools.runner import ProcessRunner, plain_wait
from tools.tool import Workspace


class LocalHost:
    def __init__(self):
        self.wait, self.policy = plain_wait, Policy()
        self.intended, self.shown, self.artifacts = [], [], {}

    def intend(self, path, before, after):
        self.intended.append(
            EditIntended(conversation="c", call="1", path=path, before=before, after=after)
        )

    def show(self, text):
        self.shown.append(text)

    def keep(self, content, summary):
        self.artifacts[digest(content)] = content
        return Artifact(hash=digest(content), size=len(content), summary=summary)

    def keep_image(self, picture):
        self.keep(picture.keep.content, picture.keep.summary)
        return picture.image

    def open(self, address):
        prefix = address.removeprefix("artifact:") or "none"
        return next((kept for key, kept in self.artifacts.items() if key.startswith(prefix)), None)


class Bench:
    """`bench.call("read", path="a.c")` runs a tool, and remembers what it has seen."""

    def __init__(self, root):
        self.root, self.host = root.resolve(), LocalHost()
        self.workspace = Workspace(self.root, self.host, ProcessRunner(self.host.wait))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.workspace.runner.close()

    def call(self, name, /, **arguments):
        tool = next(tool for tool in WORKING if tool.name == name)
        output = tool.parse(arguments).run(self.workspace)
        self.workspace.seen.update(output.seen)
        return output

    def put(self, name, content):
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file
