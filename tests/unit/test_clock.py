"""A worker's own time."""

from types import SimpleNamespace

from actors.bases import clock


def test_neither_a_wait_nor_a_stopped_process_counts(monkeypatch):
    now = 0
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: now))
    own = clock.Clock()
    for _ in range(30):
        now += 2
        assert own.minutes == now / 60

    with own.standing_still():
        now += 2
    assert own.minutes == 1
    now += 3600
    assert own.minutes < 1.1
