import os
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, settings

from monitoring.store import embedded
from monitoring.store.embedded.server import Server
from tests.support.postgres import create_database, execute, skip_disk_syncs

settings.register_profile(
    "spia", derandomize=True, deadline=None, max_examples=50, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("spia")


def pytest_configure(config):
    """Before collection, since importing Airflow writes to AIRFLOW_HOME."""
    for name in [name for name in os.environ if name.startswith(("SPIA_", "AIRFLOW_"))]:
        del os.environ[name]
    folder = TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    os.environ["AIRFLOW_HOME"] = folder.name


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_home(tmp_path_factory):
    """Covers the fixtures that outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPIA_HOME", str(tmp_path_factory.mktemp("home")))
        server = embedded.server()
        yield
        server.stop()


@pytest.fixture(autouse=True)
def spia_home(tmp_path_factory, monkeypatch):
    """An empty SPIA_HOME for each test. A Postgres that the test starts there is stopped."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("SPIA_HOME", str(home))
    server = embedded.server()
    yield home
    server.stop()


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("postgres"))
    server.ensure_running()
    skip_disk_syncs(server)
    yield server
    server.stop()


@pytest.fixture(scope="session")
def _migrated_template(postgres):
    from monitoring.store.database import connect

    name = create_database(postgres)
    connect(postgres.url(name)).dispose()
    return name


@pytest.fixture
def database_url(postgres, request):
    """A new database: empty, unless the test also asks for `engine`."""
    migrated = "engine" in request.fixturenames
    name = create_database(
        postgres, request.getfixturevalue("_migrated_template") if migrated else "template1"
    )
    yield postgres.url(name)
    execute(postgres.url(), f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def engine(database_url, monkeypatch):
    """Spia's schema at `database_url`, which is also SPIA_DATABASE_URL during the test."""
    from monitoring.store.database import connect

    monkeypatch.setenv("SPIA_DATABASE_URL", database_url)
    engine = connect(database_url)
    yield engine
    engine.dispose()


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """The one real Airflow that all tests marked `airflow` share. Give each monitor a name of its own."""
    from tests.support.stack import Stack

    stack = Stack(tmp_path_factory.mktemp("stack"))
    try:
        stack.start()
        yield stack
    finally:
        stack.spia("down")
        stack.process.wait()
