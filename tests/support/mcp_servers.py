"""The MCP project's own servers, from npm, as `.ci/run` installs them."""

import contextlib
import json
import shutil
import subprocess
from urllib.parse import quote

from tests.support.programs import needs
from tests.support.projects import call

EVERYTHING, FILES = "mcp-server-everything", "mcp-server-filesystem"
needs_servers = needs("node", EVERYTHING, FILES)
# The server would listen on every interface, at a fixed port.
ON_LOOPBACK = """import {Server} from "node:net";
const listen = Server.prototype.listen;
Server.prototype.listen = function () {
    return listen.call(this, 0, "127.0.0.1", () => console.log(`port ${this.address().port}`));
};"""


def write_servers(file, **servers):
    file.write_text(json.dumps({"mcpServers": servers}))


def calls(tool, **arguments):
    return call("mcp", op="call", tool=tool, arguments=arguments)


@contextlib.contextmanager
def served(transport="streamableHttp"):
    """Gives the server's base URL."""
    patch = f"data:text/javascript,{quote(ON_LOOPBACK)}"
    command = ["node", "--import", patch, shutil.which(EVERYTHING), transport]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = next(line for line in server.stdout if line.startswith("port ")).split()[1]
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
