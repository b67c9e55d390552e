"""The manual is true: its links lead somewhere, and its commands and snippets run."""

import ast
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy
import typer.main
from xgboost import XGBClassifier

from monitoring.cli.app import app
from monitoring.sources.monitor_files import load_monitor, validate_monitor
from monitoring.sources.plain_yaml import parse_yaml
from tests.support.postgres import load_table
from tests.support.serving import MONITOR, make_champion
from tests.support.stack import SPIA

PROJECT = Path(__file__).parents[1]
README, FIRST_MODEL = PROJECT / "README.md", PROJECT / "docs/first-model.md"
PAGES = [README, *sorted((PROJECT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
# These install, or run until they are stopped; the installation and stack tests cover them.
RUN_ELSEWHERE = re.compile(r"(git|cd|pip|make|docker|(\S*/)?spia (up|demo|serve))\b")
SMALLEST_MONITOR = {
    "name": "card_fraud",
    "source": {"url": "${WAREHOUSE_URL}", "table": "predictions"},
    "columns": {"timestamp": "ts", "features": ["amount"], "label": "is_fraud"},
    "reference": {"start": "2026-01-05", "end": "2026-02-02"},
}

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    return [text for language, text in FENCE.findall(page.read_text()) if language in languages]


def prose(page):
    return FENCE.sub("", page.read_text())


def spia_lines(page):
    lines = "".join(blocks(page, "sh", "console")).replace("\\\n", "").splitlines()
    found = (re.match(r"(?:\$ )?(?:\S*/)?(spia [^|>]*)", line) for line in lines)
    return [match[1] for match in found if match]


def finite_commands(page):
    return [line for line in spia_lines(page) if not RUN_ELSEWHERE.match(line)]


def find_command(words):
    """The command that the words name, and its arguments."""
    command = typer.main.get_command(app)
    while words and words[0] in getattr(command, "commands", ()):
        command, words = command.commands[words[0]], words[1:]
    return command, words


@every_page
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings], file


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in prose(README)] == []


@every_page
def test_yaml_is_part_of_a_valid_monitor_file(page):
    for text in blocks(page, "yaml"):
        part = parse_yaml(text.encode())
        if "scrape_configs" not in part:  # That one is Prometheus's.
            columns = SMALLEST_MONITOR["columns"] | part.get("columns", {})
            validate_monitor(SMALLEST_MONITOR | part | {"columns": columns}, page)


@every_page
def test_python_parses(page):
    for text in blocks(page, "python"):
        assert ast.parse(text).body


@every_page
def test_commands_parse(page):
    for line in spia_lines(page):
        words = shlex.split(line, comments=True)[1:]
        command, arguments = find_command(words)
        assert arguments != words, f"no such command: {words}"
        command.make_context("spia", arguments)


@every_page
def test_commands_and_options_named_in_the_text_exist(page):
    for mention in re.findall(r"`spia ([a-z][^`]*)`", prose(page)):
        command, arguments = find_command(mention.split())
        options = {option for parameter in command.params for option in parameter.opts}
        assert arguments != mention.split(), mention
        assert set(re.findall(r"--[a-z-]+", mention)) <= options, mention


def test_the_files_that_the_architecture_names_exist():
    paths = re.findall(r"`(\w+/[\w./]*)`", prose(PROJECT / "docs/architecture.md"))
    roots = (PROJECT, PROJECT / "monitoring")
    assert paths
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []


@pytest.fixture
def reader(tmp_path, monkeypatch, database_url):
    """In a folder of their own, with `spia` on the path. Gives the names that their Python knows."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WAREHOUSE_URL", database_url)
    monkeypatch.setenv("PATH", str(Path(SPIA).parent), prepend=":")
    return what_a_reader_has(database_url)


@pytest.mark.parametrize("page", [README, FIRST_MODEL], ids=lambda page: page.name)
def test_the_first_pages_run_and_print_what_they_show(page, reader):
    printed = ""

    for language, text in FENCE.findall(page.read_text()):
        if language == "python":
            exec(text, reader)
        elif language == "sh":
            printed = "".join(map(shell, text.replace("\\\n", "").splitlines()))
        elif language == "text":
            for line in text.splitlines():
                assert re.search(".*".join(map(re.escape, line.split("..."))), printed), printed


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES[1:] if page != FIRST_MODEL and finite_commands(page)],
    ids=lambda page: page.name,
)
def test_the_commands_of_the_other_pages_run(page, reader, spia_home, database_url, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", database_url)
    monkeypatch.setenv("AIRFLOW_HOME", str(spia_home / "airflow"))
    pd.read_parquet("predictions.parquet").assign(model_version="2026-01").to_parquet("predictions.parquet")
    reference, current = (reader[side].reset_index(names="id") for side in ("reference", "current"))
    reference.to_parquet("january.parquet")
    for name in ("february.csv", "today.csv"):
        current.to_csv(name, index=False)
    XGBClassifier(n_estimators=2).fit(reference[["amount"]], reference.is_fraud).save_model("model.ubj")
    if "spia init" not in " ".join(commands := finite_commands(page)):
        shell("spia init predictions.parquet --name card_fraud")
        shutil.copy(spia_home / "monitors/card_fraud.yaml", ".")

    for command in commands:
        assert shell(command), f"{command} said nothing"


def test_the_compare_snippet_runs(reader):
    (snippet,) = blocks(PROJECT / "docs/compare.md", "python")

    exec(snippet, reader)

    assert reader["result"].findings[0].message.endswith("a unit change?")


def test_the_sql_runs(engine):
    statements = [text for page in PAGES for text in blocks(page, "sql")]
    assert statements

    # Never committed, since a role would outlive the test's database.
    with engine.connect() as connection:
        for statement in statements:
            outside_grafana = statement.replace("$__timeFilter(window_start)", "true")
            connection.execute(sqlalchemy.text(outside_grafana), {"salt": "r1", "unit": "42"}).all()


def test_the_gates_snippet_runs():
    frame = pd.DataFrame({"arm": ["champion", "challenger"] * 50, "label": [0, 0, 1, 1] * 25})
    frame = frame.assign(champion=0, challenger=frame.label, unit=frame.index, outcome=frame.label)
    frame = frame.assign(timestamp=pd.Timestamp("2026-02-02", tz="UTC"), latency_ms=9.0, error=False)

    (snippet,) = blocks(PROJECT / "docs/releases.md", "python")
    exec(snippet, names := {"frame": frame})

    call, shown = snippet.splitlines()[-1].split("# ")
    assert shown == f"{eval(call, names)} a group"


def test_the_routers_snippet_runs(engine, database_url, spia_home):
    (spia_home / "monitors").mkdir()
    (spia_home / "monitors/fraud.yaml").write_text(
        MONITOR.format(url=database_url).replace("shop", "card_fraud")
    )
    make_champion(engine, load_monitor("card_fraud"), "v1")

    (snippet,) = blocks(PROJECT / "docs/serving.md", "python")
    exec(snippet, names := {})

    assert names["block"]


def what_a_reader_has(database_url):
    """The first model's log: in Postgres, as files, and as the DataFrames `reference` and `current`."""
    exec(blocks(FIRST_MODEL, "python")[0], {})
    log = pd.read_parquet("predictions.parquet")
    load_table(database_url, "predictions", log, index="ts")
    reference, current = (
        log[log.ts < "2026-02-01"],
        log[log.ts.between("2026-02-06 09:00Z", "2026-02-06 18:00Z")],
    )
    reference.to_parquet("january.parquet")
    current.to_csv("february.csv", index=False)
    return {"reference": reference, "current": current}


def shell(line):
    if RUN_ELSEWHERE.match(line):
        return ""
    ended = subprocess.run(line.replace(".venv/bin/", ""), shell=True, capture_output=True, text=True)
    assert ended.returncode == 0, f"{line}\n{ended.stdout}{ended.stderr}"
    return ended.stdout
