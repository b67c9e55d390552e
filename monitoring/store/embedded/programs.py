"""Finding Postgres's programs, and running them as a user that they accept."""

import os
import pwd
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from platformdirs import site_cache_path, user_cache_path

from monitoring.domain.errors import UnavailableError
from monitoring.store.embedded.files import turn_at

OLDEST_MAJOR, FETCHED_MAJOR = 15, 17
_PACKAGED = ("usr/lib/postgresql/*/bin/postgres", "usr/pgsql-*/bin/postgres")


def stand_in() -> pwd.struct_passwd | None:
    """Postgres refuses to run as root, so root hands it to `nobody`."""
    return pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def run(*command: str | Path, data: str = "", **options: Any) -> subprocess.CompletedProcess[str]:
    if user := stand_in():
        options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    # The server outlives this command, so it inherits none of its secrets or PG* settings.
    plain = {"PATH": os.defpath, "LC_ALL": "C", "PGDATA": data}
    return subprocess.run(command, cwd="/", env=plain, text=True, stderr=subprocess.STDOUT, **options)


def find_programs(major: int | None = None) -> Path:
    """The folder of the system's Postgres, else of conda-forge's. Existing data needs its own `major`."""
    for server in _installed():
        found = _major_of(server)
        if found == major or (major is None and found >= OLDEST_MAJOR):
            return server.parent
    major = major or FETCHED_MAJOR
    # Root's own cache is closed to `nobody`.
    cache = site_cache_path("spia") if stand_in() else user_cache_path("spia")
    return fetch("postgresql", str(major), cache)


def fetch(package: str, version: str, cache: Path) -> Path:
    """Install a conda-forge package under `cache`, once, and return the folder of its programs."""
    prefix = cache / f"{package}-{version}"
    complete = prefix / ".complete"
    umask = os.umask(0o022)
    try:
        prefix.mkdir(parents=True, exist_ok=True)
        with turn_at(cache):
            if not complete.exists():
                print(f"Fetching {package} {version} from conda-forge, once.", file=sys.stderr)
                _install(f"{package}={version}", prefix, cache)
                complete.touch()
    finally:
        os.umask(umask)
    return prefix / "bin"


def _install(spec: str, prefix: Path, cache: Path) -> None:
    import asyncio

    import rattler

    async def solve_and_install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            gateway=rattler.Gateway(cache_dir=cache / "repodata"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)

    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # Rattler's errors share no narrower base.
        raise UnavailableError(
            f"could not fetch {spec} from conda-forge ({error}); install it with the system's "
            f"package manager, or set SPIA_DATABASE_URL to a Postgres of your own"
        ) from error


def _installed() -> list[Path]:
    on_path = [Path(found).resolve()] if (found := shutil.which("postgres")) else []
    packaged = [server for pattern in _PACKAGED for server in Path("/").glob(pattern)]
    return [
        server for server in on_path + sorted(packaged, reverse=True) if server.with_name("initdb").exists()
    ]


def _major_of(server: Path) -> int:
    """Zero for a program that the server's user cannot run."""
    try:
        version = re.search(r"\(PostgreSQL\) (\d+)", run(server, "--version", stdout=subprocess.PIPE).stdout)
    except OSError:
        return 0
    return int(version[1]) if version else 0
