"""Running the demo in a home of its own."""

import os
import shlex
import sys
from datetime import UTC, datetime

from monitoring.cli.demo.monitors import hourly_monitor, live_monitor
from monitoring.cli.demo.service import Service
from monitoring.cli.demo.story import Story
from monitoring.cli.stack.local import local_stack
from monitoring.domain.environment import home
from monitoring.store.database import connect
from monitoring.store.embedded import ensure_running


def run_demo(port: int, answer_after: float) -> None:
    move_away_from_real_data()
    os.environ.setdefault("SPIA_POLL_INTERVAL", "15s")
    with local_stack(port, afresh=True) as stack:
        print("Simulating a month of card payments.", file=sys.stderr)
        url, now = ensure_running(), datetime.now(UTC)
        service = Service(connect(), url, hourly_monitor(url, now), live_monitor(url, now))
        service.write_past(now)
        with service.serving(since=now) as traffic:
            stack.start_airflow()
            print(f"  Commands   export SPIA_HOME={shlex.quote(str(home()))}; spia status")

            def pause() -> None:
                stack.watch(1)
                if traffic.done():
                    traffic.result()

            Story(service, stack.airflow.url, answer_after, pause).tell()
            while True:
                pause()


def move_away_from_real_data() -> None:
    """The demo starts afresh each time, so it takes SPIA_HOME itself only if that was given and is empty."""
    if not os.environ.get("SPIA_HOME") or any(home().glob("*")):
        os.environ["SPIA_HOME"] = str(home() / "spia-demo")
    for name in ("SPIA_DATABASE_URL", "SPIA_MONITORS"):
        os.environ.pop(name, None)
