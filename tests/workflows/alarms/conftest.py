import pytest

from tests.support.alarms import Watcher, healthy_log


@pytest.fixture(scope="session")
def log():
    return healthy_log()


@pytest.fixture(scope="session")
def watcher(tmp_path_factory, log):
    return Watcher.of(tmp_path_factory.mktemp("alarms"), log, mmd=True)
