import gzip
import resource
import subprocess
import sys
from datetime import UTC

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitoring.domain.errors import InputError
from monitoring.sources.dates import as_times
from monitoring.sources.features import as_features
from monitoring.sources.files import read_table, write_table

CLEAN = """\
ts,amount,region,zip,new
2026-04-03 09:30,1234.5,NA,01234,true
2026-04-13 17:00,,EU,20121,false
2026-05-01 00:00,0.25,NA,00100,true
"""
ORDERS = "id,amount,shop\n" + "".join(f"{n},{n}0.5,a\n" for n in range(1, 7))
NAMES = ["ts", "amount", "region", "zip", "new"]
DATES = ("2026-04-03", "2026-04-13", "2026-05-01")


def saved(tmp_path, content, name="log.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / name)


def with_dates(*spellings):
    text = CLEAN
    for date, spelling in zip(DATES, spellings, strict=True):
        text = text.replace(date, spelling)
    return text


def test_a_clean_file_keeps_codes_and_the_category_na(tmp_path):
    table = saved(tmp_path, CLEAN)

    assert table.drop_columns("ts").to_pydict() == {
        "amount": [1234.5, None, 0.25],
        "region": ["NA", "EU", "NA"],
        "zip": ["01234", "20121", "00100"],
        "new": [True, False, True],
    }
    assert str(table["ts"][0]) == "2026-04-03 09:30:00"


VARIANTS = {
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1234,5", "1.234,5"),
    "currency": CLEAN.replace("1234.5", '"$1,234.50"').replace("0.25", "$0.25"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "header": CLEAN.replace("ts,amount", " TS , Amount"),
    "spaces": CLEAN.replace(",", ", "),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "title": "Export of 2 May, all shops\n\n" + CLEAN,
    "padded title": "Export,,,,\n,,,,\n" + CLEAN,
    "joined files": CLEAN.replace("2026-05-01", "ts,amount,region,zip,new\n2026-05-01"),
    "placeholder": CLEAN.replace(",,", ",NA,"),
    "capitals": CLEAN.replace("true", "TRUE"),
    "day first": with_dates("03/04/2026", "13/04/2026", "01/05/2026"),
    "month first": with_dates("4/3/2026", "4/13/2026", "5/1/2026"),
    "dots": with_dates("03.04.2026", "13.04.2026", "01.05.2026"),
    "short years": with_dates("03/04/26", "13/04/26", "01/05/26"),
    "month names": with_dates("3 Apr 2026", "13 Apr 2026", "1 May 2026"),
    "slashes": with_dates("2026/04/03", "2026/04/13", "2026/05/01"),
    "twelve hours": with_dates("4/3/2026", "4/13/2026", "5/1/2026")
    .replace("09:30", "9:30 AM")
    .replace("17:00", "5:00 PM")
    .replace("00:00", "12:00 AM"),
    "utc": CLEAN.replace("09:30", "09:30:00.000 UTC").replace(":00,", ":00:00 UTC,"),
    "some offsets": CLEAN.replace("09:30", "11:30+02:00"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, variant):
    assert as_features(saved(tmp_path, VARIANTS[variant]), NAMES) == as_features(saved(tmp_path, CLEAN))


def test_versions_are_no_dates_and_an_unnamed_index_is_left_out(tmp_path):
    assert saved(tmp_path, ",app\n0,1.2.10\n1,1.3.11\n").to_pydict() == {"app": ["1.2.10", "1.3.11"]}
    assert saved(tmp_path, "a,b").to_pydict() == {"a": [], "b": []}


@pytest.mark.parametrize("loss", ["-1234.5", "−1234.5", "(1234.5)", "1234.5-", '"($1,234.50)"', "-$1234.5"])
def test_a_negative_amount_is_read_however_it_is_signed(tmp_path, loss):
    assert saved(tmp_path, f"shop,gain\na,{loss}\nb,2.5\n")["gain"].to_pylist() == [-1234.5, 2.5]


def test_odd_values_in_the_first_or_last_row_are_still_data(tmp_path):
    for text in (
        ORDERS.replace("1,10.5", "1,ERROR"),
        ORDERS.replace("1,10.5", "NA,NA"),
        ORDERS + "9,1e18,a\n",
        "rare\n" + "0\n" * 20 + "1\n1\n2\n",
        "gain\n" + "1\n-1\n" * 10 + "0\n",
    ):
        assert len(saved(tmp_path, text)) == text.count("\n") - 1


def test_rows_and_cells_may_be_long(tmp_path):
    assert saved(tmp_path, f"note,n\n{'x' * 500_000},1\n")["n"].to_pylist() == [1]


def test_gzip_is_read(tmp_path):
    assert saved(tmp_path, gzip.compress(CLEAN.encode()), "log.csv.gz") == saved(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_dates("03/04/2026", "12/04/2026", "01/05/2026"), "dates in column 'ts' are ambiguous: row 1"),
        (with_dates("13/04/2026", "14/04/2026", "04/15/2026"), "row 3 of column 'ts' fits no format"),
        ("d\n26/04/01\n26/04/02\n26/04/03\n26/04/14\n", "their years have two digits"),
        ("x\n1,5\n2,5\n", "row 2 has 2 fields where the header has 1"),
        ("a;b\n1.234;x\n12.500;y\n", "numbers in column 'a' are ambiguous"),
        ('a,b\n"1,234",x\n7,y\n', "numbers in column 'a' are ambiguous"),
        (CLEAN + "1,2,3,4,5,secret\n", "row 5 has 6 fields where the header has 5"),
        (CLEAN.replace("EU", '"EU'), "quote"),
        (CLEAN.replace("region", "zip"), "two columns are named 'zip'"),
        (CLEAN.replace("EU", "Città").encode("latin-1"), "save it as CSV in UTF-8"),
        (CLEAN.encode("utf-16"), "save it as CSV in UTF-8"),
        (ORDERS + "Total,213,\n", "the last row holds the totals"),
        (ORDERS + ",213.0,Summe\n", "the last row holds the totals"),
        (ORDERS.replace("shop\n", "shop\n-,EUR,\n"), "the row below the header holds units"),
        (ORDERS + "(6 rows)\n", "row 8 has 1 fields where the header has 3; delete it if it is a note"),
        ("\n\n", "it is empty"),
        (",".join(map(str, range(10_001))), "10,001 columns, above the limit"),
    ],
    ids=range(17),
)
def test_what_cannot_be_read_for_certain_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as raised:
        saved(tmp_path, content)
    assert "log.csv" in str(raised.value)
    assert "secret" not in str(raised.value)


def test_other_files_are_refused_clearly(tmp_path):
    for name, message in {"log.xlsx": "must end in .parquet", "log.parquet": "not a parquet file"}.items():
        with pytest.raises(InputError, match=message):
            saved(tmp_path, CLEAN, name)
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "gone.csv")


def test_text_past_the_limit_is_refused_before_it_fills_the_memory(tmp_path):
    block = gzip.compress((b"x" * 1000 + b",1\n") * 10_000)
    script = (
        "import sys; from monitoring.sources import delimited, files\n"
        "delimited.MAX_TEXT_BYTES = 2**25; files.read_table(sys.argv[1], ['a'])"
    )
    (tmp_path / "huge.csv.gz").write_bytes(gzip.compress(b"a,b\n") + block * 2_000)

    result = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "huge.csv.gz"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)),
    )

    assert "more than the limit" in result.stderr


@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
def test_times_may_count_from_1970_in_any_unit(per_second):
    times = as_times(pa.chunked_array([[1_772_323_200 * per_second, None]]), UTC, "ts")
    assert times.astype(str).tolist() == ["2026-03-01T00:00:00.000000", "NaT"]


@pytest.mark.parametrize("name", ["out.parquet", "out.csv", "out.tsv", "out.csv.gz"])
def test_what_is_written_reads_back(tmp_path, name):
    table = pa.table({"score": [-0.5, None], "note": ['a,"b"\nc', "-1"], "n": [1, 2]})
    write_table(table, tmp_path / name)
    assert read_table(tmp_path / name) == table
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_written_csv_holds_no_live_formula(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1"]
    write_table(pa.table({"=head": pa.array(formulas).dictionary_encode()}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == [f'"\'{cell}"' for cell in ["=head", *formulas]]


def test_a_long_parquet_file_read_column_by_column_is_the_same_table(tmp_path, monkeypatch):
    path = tmp_path / "log.parquet"
    pq.write_table(
        pa.table({"amount": [1.5, None, 3.0], "channel": ["web", "pos", None]}), path, row_group_size=2
    )
    at_once = read_table(path)
    monkeypatch.setattr("monitoring.sources.files._MANY_VALUES", 0)

    assert read_table(path).to_pydict() == at_once.to_pydict()
