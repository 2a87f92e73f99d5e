"""A secret reaches no model, store, log, tap or command."""

from tests.support import projects
from tests.support.projects import APPROVES, BROKEN, DELEGATES, FIX, call, does, finish
from tests.support.rig import Gatepost, events_until

IN_FILE, NESTED, IN_ENVIRONMENT = "f1le-S3cret-9x8w7v", "n3sted-S3cret-1a2b", "3nv-S3cret-5t6y7u"
PASTED = "ghp_" + "Zz9" * 12
KEY_LINE = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW"
SECRETS = [IN_FILE, NESTED, IN_ENVIRONMENT, PASTED, KEY_LINE, "test-key-anthropic"]


def test_secrets_are_masked_everywhere(rig):
    leaky = f'#include <cstdio>\nint main() {{ std::puts("FAIL {IN_FILE}"); return 1; }}\n'
    files = BROKEN | {
        ".env": f"API_TOKEN={IN_FILE}\r\n",
        "deploy/.env.prod": f"export DB_PASSWORD='{NESTED}'\n",
        "deploy/id_ed25519": f"-----BEGIN OPENSSH PRIVATE KEY-----\n{KEY_LINE}\n-----END X-----\n",
        "AGENTS.md": f"The token is {IN_ENVIRONMENT}, and the key test-key-anthropic.\n",
        "tests/calc_test.cpp": leaky,
    }
    projects.lay_out(rig.root, files)
    rig.env["SERVICE_TOKEN"] = IN_ENVIRONMENT
    looks = does(
        call("read", path=".env"),
        call("grep", pattern="PASSWORD"),
        call("shell", command="tail -n +2 deploy/id_ed25519; cat deploy/.env.prod; env"),
        call("shell", command='echo "<${SERVICE_TOKEN-unset} ${ANTHROPIC_API_KEY-unset}>"'),
        call("test"),
    )
    held = Gatepost(DELEGATES[0])
    rig.script = {
        "main": [held, DELEGATES[1]],
        "executor": [looks, does(*FIX, finish("completed"))],
        "debugger": [does(finish("escalated"))],
        "reviewer": APPROVES,
    }

    run = rig.start("run", "--json", f"Use {PASTED} and {IN_FILE}.")
    held.wait()
    tap = rig.start("tap", "--json", "--from-start")
    events_until(tap, "job_started")
    held.opened.set()
    result = rig.result_of(run)

    results = rig.requests("executor")[1].results
    assert results[0] == "1|API_TOKEN=[masked:API_TOKEN]" and results[3] == "<unset unset>"
    stored = [path for path in rig.root.glob(".air/local/sessions/**/*") if path.is_file()]
    everything = [
        str([exchange.request.body for exchange in rig.server.log]),
        str(result),
        tap.communicate()[0],
        *(path.read_bytes().decode(errors="replace") for path in stored),
    ]
    assert [secret for secret in SECRETS if any(secret in text for text in everything)] == []
    assert IN_FILE in (rig.root / ".env").read_text()
