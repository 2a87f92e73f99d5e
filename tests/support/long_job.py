"""A scripted model that takes any number of steps, however its conversation is compacted."""

import itertools

from tests.support.projects import call, does
from tests.support.standin.model_server import Reply

RULE = "Never touch third_party/."
WORDS = "Count, and never rename anything. 绝不改名。"


def small_window(rig, tokens):
    rig.server.context_limit = tokens
    (rig.home / "models.yaml").write_text(f"providers: {{anthropic: {{context: {tokens}}}}}\n")


def steps(count, lines, then=None):
    """Each prints its number, and then so many lines."""
    numbers = itertools.count()

    def reply(request):
        if (number := next(numbers)) >= count:
            return then(request) if then else Reply("Counted.")
        return does(call("shell", command=f"echo step-{number}-began; seq 10000 {9999 + lines}"))

    return reply


def summarises(request):
    return Reply("Done: it has counted for a while. Open: count on.")
