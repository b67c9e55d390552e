"""CSV as people and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from monitoring.domain.errors import InputError
from monitoring.sources.cells import typed_cells
from monitoring.sources.dates import DATE
from monitoring.sources.features import UNTYPED
from monitoring.sources.margins import refuse_totals, refuse_units
from monitoring.sources.values import NUMBER, Column, as_text, decoded, is_quantity, matches

MAX_TEXT_BYTES = 8 * 2**30

_DELIMITERS = ",;\t|"
_SAMPLE_BYTES, _SAMPLE_LINES = 2**20, 100
_BLOCK_BYTES = 4 * 2**20
_FORMULA = r"^\s*[-=+@]|^[\t\r]"


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    header: list[str]
    header_ends: int
    """The line on which the header ends, after any title."""


def read_header(path: Path) -> list[str]:
    return _dialect_of(path).header


def read_delimited(path: Path, names: list[str]) -> pa.Table:
    """Each column in the type that its cells share."""
    dialect = _dialect_of(path)
    if repeated := [name for name, count in Counter(dialect.header).items() if count > 1 and name in names]:
        raise InputError(f"two columns are named {repeated[0]!r}; rename one")
    cells = _read_cells(path, dialect, names)
    refuse_units(cells)
    typed = {name: typed_cells(cells[name], name, dialect.delimiter) for name in names}
    table = pa.table(typed, metadata=UNTYPED)
    refuse_totals(table)
    return table


def write_delimited(table: pa.Table, path: Path) -> None:
    names = _disarmed(pa.chunked_array([table.column_names], pa.string())).to_pylist()
    columns = [
        column if is_quantity(column.type) else _disarmed(as_text(column))
        for column in map(decoded, table.columns)
    ]
    options = arrow_csv.WriteOptions(delimiter="\t" if ".tsv" in path.suffixes else ",")
    with pa.output_stream(path) as stream:
        arrow_csv.write_csv(pa.table(columns, names=names), stream, options)


def _disarmed(text: Column) -> Column:
    live = pc.and_not(matches(text, _FORMULA), matches(text, NUMBER))
    return pc.if_else(live, pc.binary_join_element_wise("'", text, ""), text)


def _dialect_of(path: Path) -> _Dialect:
    with pa.input_stream(path) as stream:
        text = stream.read(_SAMPLE_BYTES).decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("it is not UTF-8 text; save it as CSV in UTF-8")
    # Under a wrong delimiter a whole row is one field.
    csv.field_size_limit(max(csv.field_size_limit(), _SAMPLE_BYTES))
    return max((_try_delimiter(text, delimiter) for delimiter in _DELIMITERS), key=lambda tried: tried[0])[1]


def _try_delimiter(text: str, delimiter: str) -> tuple[tuple[bool, int, int], _Dialect]:
    """How well it splits the lines (into several fields, how many alike, how many fields), and the header."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    rows = [([cell.strip() for cell in row], reader.line_num) for row in islice(reader, _SAMPLE_LINES)]
    if not (rows := [(row, line) for row, line in rows if any(row)]):
        raise InputError("it is empty")
    widths = Counter(len(row) for row, _ in rows)
    width = max(widths, key=lambda width: (widths[width], width))
    full = [(row, line) for row, line in rows if len(row) == width]
    header, line = next(((row, line) for row, line in full if not _is_padded_title(row)), full[0])
    if any(re.match(NUMBER, cell) or re.match(DATE, cell) for cell in header):
        # Those are data, so what was taken for a title is the header.
        header, line = rows[0]
    return (width > 1, widths[width], width), _Dialect(delimiter, header, line)


def _is_padded_title(row: list[str]) -> bool:
    return sum(map(bool, row)) <= len(row) / 2 and not row[-1]


def _read_cells(path: Path, dialect: _Dialect, names: list[str]) -> pa.Table:
    ragged: list[arrow_csv.InvalidRow] = []

    def judge_ragged(row: arrow_csv.InvalidRow) -> str:
        if not row.text.strip(f' \t"{dialect.delimiter}'):
            return "skip"
        ragged.append(row)
        return "error"

    batches, size = [], 0
    try:
        reader = arrow_csv.open_csv(
            path,
            arrow_csv.ReadOptions(
                column_names=dialect.header,
                skip_rows=dialect.header_ends,
                block_size=_BLOCK_BYTES,
                use_threads=False,
            ),
            arrow_csv.ParseOptions(
                delimiter=dialect.delimiter, newlines_in_values=True, invalid_row_handler=judge_ragged
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=names,
                null_values=["", "NULL", r"\N", "#N/A"],
                strings_can_be_null=True,
            ),
        )
        for batch in reader:
            batches.append(_without_headers(_without_empty_rows(batch)))
            if (size := size + batch.nbytes) > MAX_TEXT_BYTES:
                raise InputError(f"it holds more than the limit of {MAX_TEXT_BYTES >> 30} GiB; use Parquet")
    except pa.ArrowInvalid as error:
        # Arrow's message may quote the row, which may be sensitive.
        if ragged:
            raise _ragged_error(ragged[0], dialect.delimiter) from None
        if "UTF8" in str(error):
            raise InputError("it is not UTF-8 text; save it as CSV in UTF-8") from None
        if not re.search("Empty CSV|Could not skip", str(error)):  # Else there is only a header.
            raise InputError(f"a quote is never closed, or a row is over {_BLOCK_BYTES >> 20} MiB") from None
    return pa.Table.from_batches(batches, pa.schema(dict.fromkeys(names, pa.string())))


def _ragged_error(row: arrow_csv.InvalidRow, delimiter: str) -> InputError:
    fix = (
        f"put quotes around values that hold {delimiter!r}"
        if row.actual_columns > row.expected_columns
        else "delete it if it is a note, or close its open quote"
    )
    return InputError(
        f"row {row.number} has {row.actual_columns} fields where the header has {row.expected_columns}; {fix}"
    )


def _without_headers(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Files that were joined end to end repeat theirs."""
    alike = (pc.equal(batch[name], name).fill_null(False) for name in batch.column_names)
    if batch.num_columns < 2 or not (first := next(alike)).true_count:
        return batch
    return batch.filter(pc.invert(reduce(pc.and_, alike, first)))


def _without_empty_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    if batch.num_columns == 1 or not all(column.null_count for column in batch.columns):
        return batch
    return batch.filter(pc.coalesce(*batch.columns).is_valid())
