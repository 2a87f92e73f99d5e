import pytest

from tests.support.rig import Rig
from tests.support.standin.github import GitHub


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Count a skipped test as failed.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report


@pytest.fixture(autouse=True, scope="session")
def private_home(tmp_path_factory):
    """What a test runs in its own process must not use the developer's ~/.air or ccache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIR_HOME", str(tmp_path_factory.mktemp("air-home")))
        patch.setenv("CCACHE_DIR", str(tmp_path_factory.mktemp("ccache")))
        yield


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    with rig.server:
        yield rig
        left = rig.end_leftovers()
    assert not left, "processes were left behind"
    assert not rig.server.violations


@pytest.fixture
def github(tmp_path):
    (folder := tmp_path / "github").mkdir()
    with GitHub(folder) as github:
        yield github
    assert not github.violations
