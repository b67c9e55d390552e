import pytest
from psycopg2.extensions import parse_dsn

from monitoring.sources.addresses import Address


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgres://ana:p%40ss@db:6432/logs", {"user": "ana", "password": "p@ss", "port": "6432"}),
        ("postgresql+psycopg://ana:p@s/s?#@db/logs", {"user": "ana", "password": "p@s/s?#"}),
        (
            "postgresql://ana:a b+c?d=e@db/logs?sslmode=require",
            {"password": "a b+c?d=e", "sslmode": "require"},
        ),
        ("postgresql://ana@db:5432/logs?password=p@ss", {"user": "ana", "password": "p@ss"}),
        (
            "postgresql://db:5432/logs?user=ana@corp&connect_timeout=3",
            {"user": "ana@corp", "connect_timeout": "3"},
        ),
        ("postgresql://ana@corp:pw@db/logs", {"user": "ana@corp", "password": "pw"}),
        ("postgresql://ana:pw@[::1]:1,db:2/logs", {"host": "::1,db"}),
        ("postgresql://ana@/logs?host=/run/postgresql", {"host": "/run/postgresql"}),
    ],
)
def test_libpq_is_given_the_address_that_was_meant(url, expected):
    parsed = parse_dsn(Address.parse(url).url)
    assert parsed.items() >= ({"host": "db", "dbname": "logs"} | expected).items()
