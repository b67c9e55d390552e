"""From a finding to a person and on to its effect, under the real scheduler."""

import pytest

from tests.support.postgres import execute
from tests.support.stack import wait_for
from tests.support.stack_monitors import HOUR, recent_log, this_hour, watch

pytestmark = pytest.mark.airflow

LABELLED = {"timestamp": "ts", "features": ["amount", "age"], "score": "score", "label": "label"}
TRAINING = {"family": "logistic_regression"}


def count(stack, table, monitor):
    return execute(stack.database_url, f"SELECT count(*) FROM spia.{table} WHERE monitor = %s", [monitor])[0][
        0
    ]


def test_a_concept_shift_asks_once_and_its_verdict_trains_one_candidate(stack):
    log = recent_log()
    shifted = log.ts >= this_hour() - 5 * HOUR
    log.loc[shifted, "label"] = (log.age[shifted] > 45).astype(int)
    log["labelled_at"] = log.ts + HOUR / 2
    settings = {"retrain": TRAINING | {"on_loss": False}, "release": {"automatic": False}}
    dag = watch(stack, "shifted", log, columns=LABELLED | {"labelled_at": "labelled_at"}, **settings)

    run = stack.wait_for_run(dag)
    question = stack.wait_for_question("spia_investigate", "shifted")
    assert {"alert", "investigate"} <= stack.tasks(run)
    assert "quality" in question["body"]
    stack.clear(run)
    stack.finish(run)

    history = stack.spia("history", "shifted", "--json")
    replayed = stack.spia(
        "replay", "shifted", "--start", history[0]["start"], "--end", history[-1]["end"], "--json"
    )
    assert [(r["findings"], r["response"]) for r in replayed] == [
        (r["findings"], r["response"]) for r in history
    ]

    stack.answer(question, "concept_shift", note="{{ 7 * 7 }}")
    training = stack.wait_for_run("spia_retrain", "shifted")
    for ended in (stack.finish(question["run"]), training):
        stack.clear(ended)
        stack.finish(ended)

    (incident,) = stack.spia("incidents", "shifted", "--json")
    assert (incident["verdict"], incident["verdict_by"], incident["note"]) == (
        "concept_shift",
        "admin",
        "{{ 7 * 7 }}",
    )
    assert len(stack.runs("spia_investigate", "shifted")) == len(stack.runs("spia_retrain", "shifted")) == 1
    assert count(stack, "retrainings", "shifted") == count(stack, "versions", "shifted") == 1


def test_a_unit_bug_never_retrains_and_a_verdict_by_command_ends_the_wait(stack):
    log = recent_log()
    broken = log.ts >= this_hour() - 5 * HOUR
    # The model is fed cents, so its scores are ruined and the labels confirm a loss.
    log.loc[broken, "amount"] *= 100
    log.loc[broken, "score"] = 0.999
    dag = watch(stack, "cents", log, columns=LABELLED, retrain=TRAINING)

    run = stack.wait_for_run(dag)
    question = stack.wait_for_question("spia_investigate", "cents")
    by_hand = stack.finish(stack.trigger("spia_investigate", monitor="cents"))
    assert "amount" in question["body"]
    assert "retrain" in stack.tasks(run, "skipped")
    assert stack.tasks(by_hand, "skipped") == {"verdict"}

    stack.spia("verdict", question["run"]["conf"]["incident"], "pipeline_bug")
    stack.finish(question["run"])

    rounds = stack.runs("spia_dispatch")[-1]["dag_run_id"]
    wait_for(lambda: stack.runs("spia_dispatch")[-1]["dag_run_id"] != rounds, "the dispatcher's next round")
    assert count(stack, "retrainings", "cents") == 0
    assert stack.runs("spia_retrain", "cents") == []
