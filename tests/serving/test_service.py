import json
import re
import resource
import subprocess
import sys
from itertools import repeat
from pathlib import Path

import httpx
from fastapi.testclient import TestClient

from monitoring import Router
from monitoring.serving.service import MAX_BODY_BYTES, MAX_REQUESTS, scoring_service
from tests.support.postgres import execute
from tests.support.serving import request


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))


def test_spia_serve_outlives_a_huge_body_and_logs_every_request_before_it_stops(
    monitor, database_url, tmp_path, monkeypatch
):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    command = [Path(sys.executable).with_name("spia"), "serve", tmp_path / "shop.yaml", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=cap_memory) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                gigabyte = repeat(b" " * 2**20, 2**10)
                huge = client.post("/score", content=gigabyte, headers={"content-type": "application/json"})
                health = client.get("/health").json()
                one = client.post("/score", json=request(90, id="a")).json()
                many = client.post("/score", json=[request(90), request(10)]).json()
        finally:
            server.terminate()

    assert huge.status_code == 413
    assert (health["champion"], health["problems"]) == ("v1", [])
    assert (one["id"], one["version"], one["prediction"], one["control"]) == ("a", "v1", 1, False)
    assert [answer["prediction"] for answer in many] == [1, 0]
    assert execute(database_url, 'SELECT count(*) FROM "Served"') == [(3,)]


def test_a_bad_body_is_refused_with_its_cause(monitor):
    refusals = {
        b"{": (400, "not JSON"),
        b"[" * 100_000: (400, "recursion limit"),
        b"[1]": (422, "must map feature names"),
        b'{"amont": 1}': (422, "no column 'amount'"),
        json.dumps(request([1])).encode(): (422, "'amount' of request 1 must be a number"),
        json.dumps(request("x" * 10_001)).encode(): (422, "at most 10,000 characters"),
        json.dumps([{}] * (MAX_REQUESTS + 1)).encode(): (413, "limit of 10,000"),
        b" " * (MAX_BODY_BYTES + 1): (413, "limit of 8 MiB"),
    }
    with TestClient(scoring_service(Router(monitor))) as client:
        for body, (status, cause) in refusals.items():
            response = client.post("/score", content=body, headers={"content-type": "application/json"})
            assert (response.status_code, cause in response.text) == (status, True), response.text
        assert client.post("/score", data=request()).status_code == 415


def test_a_failing_champion_is_a_500_that_quotes_no_value(monitor):
    router = Router(monitor, functions={"v1": lambda batch: [(float(batch[0]["secret"]), 0)]}, log=False)
    with TestClient(scoring_service(router)) as client:
        response = client.post("/score", json={"secret": "hunter2"})
    assert (response.status_code, response.json()) == (500, {"detail": "the model failed with ValueError"})
