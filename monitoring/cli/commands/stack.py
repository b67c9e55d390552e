"""Commands that run Postgres and Airflow on this machine."""

from typing import Annotated

import typer

app = typer.Typer()

Port = Annotated[int, typer.Option(min=1, max=65_535, help="Airflow's port on 127.0.0.1.")]


@app.command()
def up(port: Port = 8080) -> None:
    """Run Postgres and Airflow here, with a DAG for each monitor file, until Ctrl-C.

    Example: spia up --port 8081
    """
    from monitoring.cli.stack.local import local_stack

    with local_stack(port) as stack:
        stack.start_airflow()
        stack.watch()


@app.command()
def down() -> None:
    """Stop `spia up` and the embedded Postgres. No data is lost.

    Example: spia down
    """
    from monitoring.cli.stack.local import stop_stack

    print("Stopped." if stop_stack() else "Nothing was running.")
