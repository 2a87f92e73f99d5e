"""Images reach the model on every API, through the installed `air`."""

import base64
import io
import json
import os
import re
import signal

import pytest
from PIL import Image

from tests.support.projects import DELEGATES, call, does, finish, lay_out
from tests.support.rig import MODELS, Gatepost
from tests.support.standin.model_server import Fault, Reply


def draw(rig, **widths):
    lay_out(rig.root, {"README": "A GUI."})
    for name, width in widths.items():
        Image.new("RGB", (width, 10), "red").save(rig.root / f"{name}.png")


def widths_in(request):
    found = re.findall(r"iVBORw0KGgo[\w+/=]+", json.dumps(request.body))
    return [Image.open(io.BytesIO(base64.b64decode(data))).width for data in found]


@pytest.mark.parametrize("api", ["responses", "chat"])  # Messages: below, and test_mcp.py.
def test_the_users_images_reach_the_worker_and_so_does_one_that_it_reads(rig, api):
    draw(rig, given=11, named=12, opened=13)
    rig.add_chat_provider()
    reads = does(call("read", path="opened.png"), call("read", path="README"))
    rig.script = {"main": DELEGATES, "executor": [reads, does(finish("blocked"))]}

    rig.run("--model", MODELS[api], "--image", "given.png", "It should look like @named.png.")

    assert widths_in(rig.requests("main")[0]) == [11, 12]
    assert [widths_in(request) for request in rig.requests("executor")] == [[11, 12], [11, 12, 13]]
    assert "iVBOR" not in str(rig.query("select * from events"))
    assert rig.query("select count(*) from artifacts") == [(3,)]


def test_a_refused_image_stays_out_and_a_taken_one_stays_in_when_the_gateway_restarts(rig):
    draw(rig, good=11, bad=12)
    held = Gatepost(does(call("glob", pattern="*")))
    replies = [Reply(thinking="Hm.", calls=[call("read", path="bad.png")])]
    replies += [Reply(thinking="So.", calls=[call("read", path="README")]), held, Reply("Seen.")]

    def main(request):
        reply = Fault("no_images") if 12 in widths_in(request) else replies[request.step]
        return reply(request) if callable(reply) else reply

    rig.script = {"main": main}
    run = rig.start("run", "--json", "Look at good.png")
    held.wait()
    os.kill(rig.pid_of("gateway"), signal.SIGKILL)
    held.opened.set()
    result = rig.result_of(run)

    assert (result["outcome"], result["summary"]) == ("answered", "Seen.")
    sent = [widths_in(request) for request in rig.requests("main")]
    assert sent.count([11, 12]) == 1 and sent[-1] == [11]
    assert "not shown the image" in rig.requests("main")[-1].text
    assert "goes on without an image" in str(result["events"])
