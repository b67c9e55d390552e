"""Parquet and CSV files, read and written by their extension."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from monitoring.domain.errors import InputError
from monitoring.sources.delimited import read_delimited, read_header, write_delimited
from monitoring.sources.features import as_table

MAX_COLUMNS = 10_000
MAX_PARQUET_VALUES = 2_000_000_000

_MANY_VALUES = 100_000_000
_PARQUET = (".parquet", ".pq")
_DELIMITED = (".csv", ".tsv", ".txt")
_COMPRESSED = (".gz", ".bz2", ".zst")


def column_names(path: Path) -> list[str]:
    with _reading(path):
        names = pq.ParquetDataset(path).schema.names if _is_parquet(path) else read_header(path)
        if len(names) > MAX_COLUMNS:
            raise InputError(f"it has {len(names):,} columns, above the limit of {MAX_COLUMNS:,}")
    # Spreadsheets leave empty columns behind, and pandas its index, under these names.
    return [name for name in names if name and not name.startswith("__index_level_")]


def read_table(path: str | Path, columns: Iterable[str] | None = None) -> pa.Table:
    """A file, or a folder of Parquet files: all its columns, or those named."""
    path = Path(path)
    names = column_names(path) if columns is None else list(dict.fromkeys(columns))
    with _reading(path):
        return as_table((_read_parquet if _is_parquet(path) else read_delimited)(path, names))


def write_table(table: pa.Table, path: str | Path) -> None:
    """In CSV, text that a spreadsheet would run is disarmed."""
    with drafting(path := Path(path)) as draft:
        (pq.write_table if _is_parquet(path) else write_delimited)(table, draft)


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Where to write, so that the file at `path` appears whole or not at all."""
    draft = path.parent / f".part-{path.name}"
    try:
        yield draft
        draft.replace(path)
    except (InputError, OSError) as error:
        raise InputError(f"cannot write {path}: {str(error).replace(draft.name, path.name)}") from None
    finally:
        draft.unlink(missing_ok=True)


def _read_parquet(path: Path, names: list[str]) -> pa.Table:
    # Read in pieces, or the whole file is held beside its table.
    dataset = pq.ParquetDataset(path, pre_buffer=False, buffer_size=2**20)
    values = len(names) * sum(part.metadata.num_rows for part in dataset.fragments)
    if values > MAX_PARQUET_VALUES:
        raise InputError(f"it holds {values:,} values, above the limit of {MAX_PARQUET_VALUES:,}; split it")
    if values < _MANY_VALUES:
        return dataset.read(names)
    # Read together, the columns' small chunks interleave in memory, and none can be given back.
    return pa.table({name: dataset.read([name]).combine_chunks()[0] for name in names})


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        if not path.exists():
            raise InputError("there is no such file")
        yield
    except (InputError, OSError, pa.ArrowException) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _is_parquet(path: Path) -> bool:
    if path.is_dir():
        return True
    suffix = (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).suffix.lower()
    if suffix not in _PARQUET + _DELIMITED:
        raise InputError("its name must end in .parquet, .csv, .tsv or .csv.gz")
    return suffix in _PARQUET
