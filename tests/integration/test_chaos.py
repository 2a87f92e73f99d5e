"""A quick set of kills. `python -m tests.bench.chaos` runs any number."""

import pytest

from tests.support import chaos


@pytest.mark.parametrize(
    ("seed", "victim", "moment"),
    [
        (1, "t1-executor-1", "in a command"),
        (2, "store", "with the store stopped"),
        (3, "gateway", "at an event"),
    ],
)
def test_a_job_ends_as_if_nothing_had_been_killed(seed, victim, moment):
    verdict = chaos.run_seed(seed, shape="repair", api="chat", victim=victim, moment=moment)

    assert verdict.faults == [] and verdict.api_faults
