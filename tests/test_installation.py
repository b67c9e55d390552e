import json
import os
import pwd
import shutil
import tomllib
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.installs import PROJECT, Environment, InstalledStack, find_python, uv
from tests.support.postgres import load_table
from tests.support.stack_monitors import DAY, HOUR, settings, steady_log, this_hour

OLDEST_AIRFLOW, ITS_RELEASE_DAY = "3.3.0", "2026-07-06"
TWO_MONTHS_BEFORE = "2026-05-06"
UNIT_CHANGE = "a unit change?"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    uv("build", "--wheel", "--out-dir", folder, PROJECT)
    return next(folder.glob("*.whl"))


@pytest.fixture
def folder():
    """Unlike tmp_path, it is open to other users, and its environments are deleted at once."""
    with TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


def test_the_wheel_holds_every_template_asset_and_migration(wheel):
    files = [path for path in (PROJECT / "monitoring").rglob("*") if path.is_file()]
    wanted = {path.relative_to(PROJECT).as_posix() for path in files if path.suffix != ".pyc"}

    held = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}

    assert held == wanted
    assert {".html", ".css", ".js"} <= {Path(name).suffix for name in held}


@pytest.mark.soak
@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_compare_and_run_work_without_airflow(folder, wheel, database_url, python, origin):
    installed = Environment(folder / "env", find_python(python))
    installed.pip("install", wheel if origin == "wheel" else f"git+{PROJECT.as_uri()}")

    assert "airflow" not in installed.pip("freeze")
    assert_that_it_finds_a_unit_change(installed, database_url)


@pytest.mark.soak
def test_the_oldest_versions_that_are_declared_work(folder, wheel, database_url):
    installed = Environment(folder / "env", find_python("3.11"))
    installed.pip(
        "install", "--resolution=lowest-direct", "--only-binary=:all:", "-r", PROJECT / "pyproject.toml"
    )
    installed.pip("install", "--no-deps", wheel)

    assert_that_it_finds_a_unit_change(installed, database_url)
    healthy = ("--until", (this_hour() - DAY).isoformat())
    assert "spia-1" in installed.run(
        "spia", "retrain", "shop.yaml", *healthy, env=with_database(database_url)
    )


@pytest.mark.soak
@pytest.mark.airflow
@pytest.mark.parametrize(("python", "as_another_user"), [("3.11", True), ("3.13", False)])
def test_the_demo_runs_with_the_airflow_extra(folder, wheel, python, as_another_user):
    user = pwd.getpwnam("nobody").pw_uid if as_another_user and os.geteuid() == 0 else None
    installed = Environment(folder / "env", find_python(python, user))
    installed.pip("install", "--compile-bytecode", f"{wheel}[airflow]")
    (folder / "user").mkdir()
    os.chown(folder / "user", user or -1, -1)
    demo = InstalledStack(installed, folder / "user/spia", user)

    with demo.running("spia", "demo", "--port", demo.port):
        demo.wait_for_output("Spia is up", 400)
        first = demo.wait_for_run(demo.wait_for_dag("spia_monitor_card_fraud"), run_type="scheduled")

        assert UNIT_CHANGE in demo.log(first, "alert")
        assert "card_fraud" in demo.client().get("/spia/").text
    assert demo.process.returncode == 0


@pytest.mark.soak
@pytest.mark.airflow
def test_the_oldest_airflow_takes_one_install_and_one_dag_file(folder, wheel, database_url):
    """No package carries Airflow's constraints, so its release day stands in for them.

    They are drawn up earlier and hold some packages back, so what Spia adds must be two months older still.
    """
    extras = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert extras["airflow"][0].startswith(f"apache-airflow>={OLDEST_AIRFLOW.removesuffix('.0')},")
    installed = Environment(folder / "env", find_python("3.11"))
    as_released = ("--compile-bytecode", "--exclude-newer", ITS_RELEASE_DAY)
    installed.pip("install", *as_released, f"apache-airflow[postgres]=={OLDEST_AIRFLOW}")
    (folder / "constraints.txt").write_text(installed.pip("freeze"))
    airflow = InstalledStack(installed, folder / "home")
    airflow.environment |= {"SPIA_DATABASE_URL": database_url, "AIRFLOW_CONN_WAREHOUSE": database_url}
    monitor = shop_with_a_unit_change(database_url) | {"source": {"connection": "warehouse", "table": "shop"}}

    held_back = ("--compile-bytecode", "--exclude-newer", TWO_MONTHS_BEFORE)
    installed.pip("install", *held_back, "--constraint", folder / "constraints.txt", wheel)
    with airflow.as_plain_airflow(database_url):
        shutil.copy(PROJECT / "dags/spia_dags.py", airflow.home / "airflow/dags")
        dag = airflow.add_monitor(monitor)
        airflow.api("PATCH", f"dags/{dag}", {"is_paused": False})

        assert UNIT_CHANGE in airflow.log(airflow.wait_for_run(dag), "alert")
        airflow.answer(airflow.wait_for_question("spia_investigate", "shop"), "pipeline_bug")
        airflow.wait_for_run("spia_investigate", "shop")
        assert UNIT_CHANGE in airflow.client().get("/spia/incidents/1").text


def shop_with_a_unit_change(database_url):
    start = this_hour() - 2 * HOUR
    log = steady_log(start - 8 * DAY, this_hour() + HOUR, rows_an_hour=100)
    log.loc[log.ts >= start, "amount"] *= 100
    load_table(database_url, "shop", log, index="ts")
    return settings(
        columns={"timestamp": "ts", "features": ["amount", "age"], "label": "label"},
        reference={"start": start - 8 * DAY, "end": start},
        start_at=start,
        settle="0s",
        retrain={"imbalance": "smote"},
    )


def with_database(url):
    return os.environ | {"SPIA_DATABASE_URL": url}


def assert_that_it_finds_a_unit_change(installed, database_url):
    """In files and in Postgres, which takes the templates and the migrations too."""
    euros = steady_log(this_hour() - DAY, this_hour())[["amount", "age"]]
    euros.to_csv(installed.folder / "euros.csv", index=False)
    euros.assign(amount=euros.amount * 100).to_parquet(installed.folder / "cents.parquet")
    monitor = shop_with_a_unit_change(database_url)
    (installed.folder / "shop.yaml").write_text(json.dumps(monitor, default=str))

    compared = installed.run("spia", "compare", "euros.csv", "cents.parquet", "--html", "report.html")
    judged = installed.run(
        "spia", "run", "shop.yaml", "--window", monitor["start_at"], "--json", env=with_database(database_url)
    )

    for result in (compared, (installed.folder / "report.html").read_text(), judged):
        assert UNIT_CHANGE in result
    assert "Example" in installed.run("spia", "run", "--help")
