"""No container engine is needed: Compose itself checks the file and says what it would run."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from monitoring.store.embedded.programs import fetch

ROOT = Path(__file__).parents[1]
SECRETS = ["POSTGRES_PASSWORD", "ADMIN_PASSWORD", "REDIS_PASSWORD", "SIGNING_KEY", "FERNET_KEY"]


@pytest.fixture(scope="module")
def compose(pytestconfig, tmp_path_factory):
    program = fetch("docker-compose", "5", pytestconfig.cache.mkdir("conda")) / "docker-compose"
    # A copy, so that no .env of the developer's is read.
    project = tmp_path_factory.mktemp("compose")
    shutil.copy(ROOT / "docker-compose.yml", project)

    def config(*options, without=None, **variables):
        secrets = {name: f"given-{name}" for name in SECRETS if name != without}
        command = [program, *options, "config", "--format", "json"]
        environment = {"PATH": os.defpath, "HOME": str(project), **secrets, **variables}
        return subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)

    return config


def services(ended):
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)["services"]


def test_only_the_api_server_is_published_and_only_on_loopback(compose):
    stack = services(compose("--profile", "celery"))

    published = {name: [port["host_ip"] for port in s["ports"]] for name, s in stack.items() if "ports" in s}

    assert published == {"api-server": ["127.0.0.1"]}
    assert json.loads(stack["api-server"]["environment"]["LOGINS"]) == {"admin": "given-ADMIN_PASSWORD"}


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(compose, secret):
    ended = compose(without=secret)

    assert ended.returncode != 0
    assert secret in ended.stderr


def test_the_celery_profile_adds_redis_and_two_workers(compose):
    local = services(compose())
    scaled = services(compose("--profile", "celery", EXECUTOR="CeleryExecutor"))

    assert scaled.keys() - local.keys() == {"redis", "worker"}
    assert scaled["worker"]["deploy"]["replicas"] == 2
    assert local["scheduler"]["environment"]["AIRFLOW__CORE__EXECUTOR"] == "LocalExecutor"
    assert scaled["scheduler"]["environment"]["AIRFLOW__CORE__EXECUTOR"] == "CeleryExecutor"
    assert scaled["worker"]["environment"]["SPIA_DATABASE_URL"].endswith("@postgres/spia")


def test_the_image_copies_only_what_exists_and_is_let_into_the_build():
    lines = re.findall(r"^COPY (.+) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    copied = {name for line in lines for name in line.split()}

    assert copied == set(re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert [name for name in copied if not (ROOT / name).exists()] == []
