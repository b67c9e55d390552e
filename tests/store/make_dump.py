"""Store a dump of today's schema with a model's whole life in it: `python -m tests.store.make_dump`.

Run it with each new revision. The dump of a released revision never changes: it stands for users' databases.
"""

import gzip
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from monitoring.store.embedded.programs import find_programs
from monitoring.store.embedded.server import Server
from tests.support.life import Life
from tests.support.postgres import execute
from tests.support.spine import Webhook

DUMPS = Path(__file__).with_name("dumps")
TODAY = datetime(2026, 3, 2, tzinfo=UTC)
DAYS_JUDGED = 9


def revision_of(url):
    return execute(url, "SELECT version_num FROM spia.alembic_version")[0][0]


def dump_of_a_life(url, folder):
    with Webhook() as webhook:
        life = Life(url, folder, webhook, TODAY)
        life.live_by_commands([life.days[DAYS_JUDGED - 1]])
        life.spia("ack", 1)
    options = ["--schema=spia", "--no-owner", "--no-privileges", "--inserts"]
    dump = subprocess.check_output([find_programs() / "pg_dump", *options, url], text=True)
    # Without psql's own commands and the settings of newer servers, any supported Postgres reads it.
    return re.sub(r"(?m)^(\\(un)?restrict |SET transaction_timeout).*\n", "", dump)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        server = Server(Path(scratch, "postgres"))
        try:
            dump = dump_of_a_life(server.ensure_running(), Path(scratch))
            file = DUMPS / f"{revision_of(server.url())}.sql.gz"
        finally:
            server.stop()
    file.write_bytes(gzip.compress(dump.encode(), mtime=0))
    print(f"Wrote {file}, {file.stat().st_size // 1000} kB.")
