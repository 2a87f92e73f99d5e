"""Tells a flaky test from one that fails, in any language."""

from bus.messages.evidence import TestCase

RERUN_SECONDS = 20  # Keeps a run in which much fails from taking several times as long.


def may_be_flaky(test: TestCase) -> bool:
    return test.status == "failed" and test.ending != "hang"


def with_rerun(test: TestCase, again: TestCase) -> TestCase:
    outcomes = again.outcomes
    failing = (name for name, outcome in test.outcomes.items() if outcome == "failed")
    flaky = [name for name in failing if "passed" in (again.status, outcomes.get(name))]
    return test.model_copy(update={"flaky": [*test.flaky, *flaky]})
