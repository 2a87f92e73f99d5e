import pytest

from tests.support.rig import Rig


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    with rig.server:
        yield rig
        left = rig.end_leftovers()
    assert not left, "processes were left behind"
    assert not rig.server.violations
