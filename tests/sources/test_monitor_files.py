import resource
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from monitoring.domain.errors import InputError
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.settings.source import Columns, LabelTable, SourceSettings
from monitoring.sources.monitor_files import load_monitor, load_monitors

GOOD = """\
name: shop
source: {url: "postgresql://ana:hunter2@db/logs", table: log}
columns: {timestamp: ts, features: [amount]}
reference: {start: 2026-01-05, end: 2026-02-02}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SPIA_MONITORS", str(tmp_path))
    return tmp_path


def load(folder, text):
    (folder / "shop.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_monitor(folder / "shop.yaml")


def test_names_stay_text_and_dates_need_no_quotes(folder):
    text = GOOD.replace("shop", "2024").replace("[amount]", "[no, on, true, 007, 1.10, 1e3, 2026-01-01]")
    monitor = load(folder, text + "labels: {positive: no, absent_means: 0}\nmmd: yes\nnotify:\n")

    assert monitor.name == "2024"
    assert monitor.columns.features == ("no", "on", "true", "007", "1.10", "1e3", "2026-01-01")
    assert (monitor.labels.positive, monitor.labels.absent_means, monitor.mmd) == ("no", 0, True)
    assert monitor.reference.start == datetime.fromisoformat("2026-01-05")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_loads(folder, encoding):
    assert load(folder, GOOD.replace("\n", "\r\n").encode(encoding)) == load(folder, GOOD)


def test_files_are_relative_to_the_monitor_file(folder):
    monitor = load(
        folder,
        "name: shop\nsource: {file: log.csv}\nreference: {file: ../old.csv}\n"
        "columns: {timestamp: ts, id: id, features: &all [a], categorical: *all, label: {file: y.csv}}",
    )
    assert (monitor.source.file, monitor.reference.file) == (folder / "log.csv", folder / "../old.csv")
    assert (monitor.columns.label.file, monitor.columns.categorical) == (folder / "y.csv", ("a",))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("features", "featurs", "columns: unknown key 'featurs'; did you mean 'features'?"),
        ("timestamp: ts, ", "", "columns.timestamp: is required"),
        ("[amount]", "amount", "columns.features: must be a list"),
        ("[amount]", "[]", "columns.features: must not be empty"),
        ("[amount]", "[a, a]", "columns.features: lists 'a' twice"),
        ("[amount]", str(list(range(1501))), "columns.features: has 1,501 entries, above the limit of 1,500"),
        ("[amount]", "[amount], categorical: [amont]", "did you mean 'amount'?"),
        ("[amount]", "[amount], sensitive: [email]", "add it there, or remove it here"),
        ("[amount]", "[amount], label: amount", "cannot be a feature too"),
        ("[amount]", "[amount], label: {table: truth}", "add columns.id"),
        ("[amount]", "[amount], label: {tabel: truth}", "columns.label: unknown key 'tabel'"),
        ("name: shop", "name: a\nname: b", "line 2: name is given twice"),
        ("name: shop", "name: my shop", "name: may hold only letters"),
        ("name: shop", "name: shop\ntimezone: Rome", "timezone: must be a time zone"),
        ("name: shop", "name: shop\nwindow: 60", "window: 60 is not a duration"),
        (", table: log", "", "source: needs exactly one of table, query, but has none"),
        ("table: log", "table: log, file: a.csv", "but has url and file"),
        ("url:", "connection:", "put an address under url"),
        ('url: "postgresql://ana:hunter2@db/logs"', "url:postgresql://ana:hunter2@db/logs", "unknown key"),
        ('logs"', "logs", "not valid YAML"),
        ("2026-01-05", "05/01/2026", "reference.start: must be a time such as 2026-01-05"),
        ("2026-01-05", "20260105", "start: 20260105 must be a time"),
        ("2026-01-05", "2026-03-01", "must end after it starts"),
        ("[amount]", "[" * 21 + "]" * 21, "nested deeper than the limit of 20"),
        (GOOD, "", "must hold the keys name"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_names_the_file_the_key_and_the_cause_but_no_secret(folder, old, new, message):
    with pytest.raises(InputError) as raised:
        load(folder, GOOD.replace(old, new))

    assert str(raised.value).startswith(str(folder / "shop.yaml"))
    assert message in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_a_broken_file_stops_no_other(folder):
    for file, name in {"a.yaml": "good", "b.yml": "twin", "c.yaml": "twin", ".d.yaml": "good"}.items():
        (folder / file).write_text(GOOD.replace("shop", name))
    (folder / "e.yaml").write_text(GOOD + "windw: 1h")
    (folder / "f.yaml").write_bytes(b"\xff\x00\xfe")

    loaded = load_monitors()

    assert loaded.paths == {"good": folder / "a.yaml"}
    assert sorted(file.path.name for file in loaded.broken) == ["b.yml", "c.yaml", "e.yaml", "f.yaml"]
    assert load_monitor("good") == loaded.monitors[0]
    for name, message in {
        "twin": "b.yml and c.yaml",
        "shop": "'windw'",
        "god": "did you mean 'good'",
    }.items():
        with pytest.raises(InputError, match=message):
            load_monitor(name)


def test_files_past_the_limits_are_refused_in_little_memory_and_without_numpy(folder):
    laughs = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 15)]
    (folder / "aliases.yaml").write_text("\n".join(["k0: &k0 [a]", *laughs]))
    (folder / "cycle.yaml").write_text("a: &a [*a]")
    (folder / "deep.yaml").write_text("[" * 400_000 + "]" * 400_000)
    (folder / "good.yaml").write_text(GOOD)
    with (folder / "large.yaml").open("wb") as large:
        large.truncate(2**30)
    script = (
        "import sys; from monitoring.sources.monitor_files import load_monitors\n"
        "for file in load_monitors().broken: print(file.error)\n"
        "assert not {'numpy', 'pyarrow', 'pandas'} & set(sys.modules)"
    )

    errors = subprocess.check_output(
        [sys.executable, "-c", script],
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**28, 2**28)),
    ).splitlines()

    assert ["the limit of" in error or "nesting depth" in error for error in errors] == [True] * 4


def test_the_manual_names_every_key_and_its_example_loads(folder):
    manual = (Path(__file__).parents[2] / "docs/monitor-file.md").read_text()

    for section in (Monitor, SourceSettings, Columns, LabelTable):
        assert [key for key in section.model_fields if f"`{key}`" not in manual] == []
    assert load(folder, manual.split("```")[1].removeprefix("yaml")).name == "card_fraud"
