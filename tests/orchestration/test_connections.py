"""As a command sees them. The tests on the real scheduler cover a task."""

import json

import pytest
from sqlalchemy import make_url

from monitoring.domain.errors import InputError
from monitoring.orchestration.connections import resolve_connection


def test_a_connection_keeps_its_awkward_password_and_only_the_extras_that_libpq_takes(monkeypatch):
    login = {"login": "me", "password": "p@ss/w:rd%", "host": "127.0.0.1", "port": 6543, "schema": "dwh"}
    extra = {"sslmode": "require", "cursor": "dictcursor"}
    monkeypatch.setenv(
        "AIRFLOW_CONN_WAREHOUSE", json.dumps({"conn_type": "postgres", "extra": extra, **login})
    )

    url = make_url(resolve_connection("warehouse"))

    assert [url.username, url.password, url.host, url.port, url.database] == list(login.values())
    assert url.query == {"sslmode": "require"}


def test_a_connection_of_another_type_is_refused(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", "mysql://me:secret@127.0.0.1/shop")

    with pytest.raises(InputError, match="must be of type postgres, but is 'mysql'"):
        resolve_connection("shop")


def test_an_unknown_connection_says_where_to_add_it():
    with pytest.raises(InputError, match="AIRFLOW_CONN_NOWHERE"):
        resolve_connection("nowhere")
