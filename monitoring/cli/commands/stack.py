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
def demo(
    port: Port = 8080,
    answer_after: Annotated[
        float,
        typer.Option(
            min=0,
            metavar="SECONDS",
            help="How long a question waits for you. Then the demo answers; inf never does.",
        ),
    ] = 45,
) -> None:
    """`spia up`, with a simulated card-fraud service that goes from a fault to a new model.

    Example: spia demo --answer-after inf
    """
    from monitoring.cli.demo.run import run_demo

    run_demo(port, answer_after)


@app.command()
def down() -> None:
    """Stop `spia up` and the embedded Postgres. No data is lost.

    Example: spia down
    """
    from monitoring.cli.stack.local import stop_stack

    print("Stopped." if stop_stack() else "Nothing was running.")
