"""Long conversations in small windows, through the installed `air`."""

import pytest

from tests.support.long_job import RULE, WORDS, small_window, steps, summarises
from tests.support.projects import DELEGATES, call, does, finish, lay_out
from tests.support.rig import MODELS, Gatepost, events_until
from tests.support.standin.model_server import Fault, Reply


def compactions(result):
    epochs = [event for event in result["events"] if event["type"] == "epoch_opened"]
    return len({event["condensed"]["cut"] for event in epochs if event["condensed"]})


def test_rules_and_the_users_words_outlast_every_compaction_in_every_role(rig):
    lay_out(rig.root, {"AGENTS.md": RULE, ".air/shared/compaction-rules.md": "Keep the count."})
    (rig.home / "compaction-rules.md").write_text("---\ninherit: false\n---\nBe terse.\n")
    small_window(rig, 12_000)
    recalls = iter([call("grep", pattern="^.result. step-1-", path="history:"), finish("blocked")])
    rig.script = {
        "main": [Reply("Noted."), *DELEGATES],
        "executor": steps(60, 400, then=lambda _: does(next(recalls))),
        "compactor": summarises,
    }

    rig.run(WORDS)
    result = rig.run("-c", "Now count.")

    assert result["problem"] == "Done." and compactions(result) >= 5
    assert not rig.server.overflows
    for request in rig.requests("executor"):
        assert [request.text.count(kept) for kept in (RULE, WORDS, "Now count.")] == [1, 1, 1]
    last, system = rig.requests("executor")[-1], rig.requests("compactor")[0].system
    assert "step-2-began" not in last.text and "step-1-began" in last.results[0]
    assert system.index("Be terse.") < system.index("Keep the count.") and "Done:" not in system
    assert "counted for a while" in rig.requests("compactor")[1].text


def test_work_goes_on_beside_a_summary_and_a_message_meanwhile_comes_once(rig):
    small_window(rig, 16_000)
    held, counting = Gatepost(summarises(None)), steps(100, 200)
    paused = Gatepost(does(call("glob", pattern="*")))

    def main(request):
        if "<summary>" in request.text:
            return Reply("Counted.")
        return (
            paused(request)
            if held.reached.is_set() and not held.opened.is_set()
            else counting(request)
        )

    rig.script = {"main": main, "compactor": held}
    first = rig.start("run", "--json", "--direct", WORDS)
    paused.wait()
    second = rig.start("run", "--json", "-c", "One more thing.")
    events_until(second, "user_spoke")
    held.opened.set()
    events_until(second, "summarised")
    paused.opened.set()

    assert rig.result_of(first)["outcome"] == rig.result_of(second)["outcome"] == "answered"
    last = rig.requests("main")[-1].text
    assert (last.count(WORDS), last.count("One more thing.")) == (1, 1)
    assert last.index("</summary>") < last.index("One more thing.")


def test_a_failed_summary_drops_nothing_until_an_overflow_trims(rig):
    small_window(rig, 12_000)
    rig.script = {"main": steps(9, 1000), "compactor": lambda _: Fault("auth")}

    run = rig.air("run", "--direct", WORDS)

    assert run.stdout == "Counted.\n" and "its summary failed" in run.stderr
    last = rig.requests("main")[-1].text
    assert all(f"step-{number}-began" in last for number in range(9)) and "left out" in last


@pytest.mark.parametrize("api", MODELS)
def test_an_overflow_that_nothing_foretold_is_compacted_and_retried(rig, api):
    rig.add_chat_provider()
    counting = steps(25, 400)

    def main(request):
        if request.step == 2:  # By now the gateway has read the listing.
            rig.server.context_limit = 9000
        return counting(request)

    rig.script = {"main": main, "compactor": summarises}

    result = rig.run("--direct", "--model", MODELS[api], WORDS)

    assert result["outcome"] == "answered" and compactions(result) >= 2
    assert sum(each.request.role == "main" for each in rig.server.overflows) == 1


def test_two_useless_summaries_lead_to_trimming(rig):
    small_window(rig, 20_000)

    def main(request):
        return Reply("Counted.") if "left out here" in request.text else counting(request)

    counting, wordy = steps(40, 300), " ".join(f"fact{number}" for number in range(5000))
    rig.script = {"main": main, "compactor": lambda _: Reply(wordy)}

    result = rig.run("--direct", WORDS)

    epochs = [e for e in result["events"] if e["type"] == "epoch_opened" and e["role"] == "main"]
    assert [bool(epoch["trimmed_to"]) for epoch in epochs] == [False, False, False, True]
