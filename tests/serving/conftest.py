import pytest

from monitoring.serving import follower, log_writer
from monitoring.sources.monitor_files import load_monitor
from tests.support.serving import MONITOR, make_champion


@pytest.fixture(autouse=True)
def _quick_threads(monkeypatch):
    monkeypatch.setattr(follower, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(log_writer, "FLUSH_SECONDS", 0.05)


@pytest.fixture
def monitor(engine, database_url, tmp_path):
    """Its champion v1 flags amounts above 50."""
    (tmp_path / "shop.yaml").write_text(MONITOR.format(url=database_url))
    monitor = load_monitor(tmp_path / "shop.yaml")
    make_champion(engine, monitor, "v1")
    return monitor
