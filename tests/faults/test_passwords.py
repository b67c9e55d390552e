"""No password of a source, of a notification address or of Spia's database is shown or stored."""

import subprocess
from contextlib import closing

import pytest
from sqlalchemy import make_url

from monitoring.store.embedded.programs import find_programs
from tests.support.postgres import execute
from tests.support.spine import Webhook
from tests.support.stack_monitors import recent_log, settings, watch

PASSWORD = "hunter2-of-the-warehouse"


@pytest.mark.airflow
def test_passwords_reach_no_log_no_table_and_no_page_of_the_stack(stack):
    execute(stack.database_url, f"CREATE ROLE reader LOGIN IN ROLE pg_read_all_data PASSWORD '{PASSWORD}'")
    address = make_url(stack.database_url)
    right = address.set(username="reader", password=PASSWORD).render_as_string(hide_password=False)
    log = recent_log()
    log.loc[log.index > len(log) - 1_000, "amount"] *= 100
    with Webhook() as refusing:
        refusing.status = 500
        addresses = {
            "notify": [f"json://me:{PASSWORD}@{refusing.host}/{PASSWORD}", f"nosuch://{PASSWORD}"],
            "heartbeat": f"http://{refusing.host}/{PASSWORD}",
        }
        table = f"{execute(stack.database_url, 'SELECT current_schema')[0][0]}.guarded"
        try:
            (stack.monitors / "slip.yaml").write_text(f"name: slip\nsource: {{url {right}}}\n")
            stack.add_monitor(
                settings(
                    "locked_out",
                    source={"url": right.replace(PASSWORD, f"{PASSWORD}-old"), "table": table},
                    settle="0s",
                    **addresses,
                )
            )
            good = stack.wait_for_run(
                watch(stack, "guarded", log, source={"url": right, "table": table}, **addresses)
            )
            bad = stack.wait_for_run("spia_monitor_locked_out", expect="failed")
            stack.wait_for_run("spia_broken_slip", expect="failed")
            assert "its messages are kept" in stack.log(good, "update_cusum")
            assert "password authentication failed" in stack.log(bad, "measure")

            shown = dict(what_people_see(stack))
        finally:
            for name in ("slip", "locked_out", "guarded"):
                (stack.monitors / f"{name}.yaml").unlink(missing_ok=True)

    assert [place for place, text in shown.items() if PASSWORD in text or address.password in text] == []


def what_people_see(stack):
    for file in (stack.home / "airflow/logs").rglob("*.log"):
        yield file, file.read_text()
    # Airflow's holds the XComs, the rendered fields and the serialised DAGs.
    for database, options in (("spia", ["--schema=spia"]), ("airflow", ["--exclude-table=connection"])):
        dump = [find_programs() / "pg_dump", "--data-only", *options, stack.postgres.url(database)]
        yield (
            f"the database {database}",
            subprocess.run(dump, capture_output=True, text=True, check=True).stdout,
        )
    with closing(stack.client()) as client:
        for page in ("", "monitors/guarded", "monitors/locked_out", "monitors/guarded/incidents", "metrics"):
            yield f"the page /spia/{page}", client.get(f"/spia/{page}").raise_for_status().text
    for command in ("status", "doctor"):
        ended = stack.spia(command, check=False)
        yield f"spia {command}", ended.stdout + ended.stderr
