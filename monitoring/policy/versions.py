"""Which rows speak for the model that the reference describes."""

import pyarrow as pa
import pyarrow.compute as pc

from monitoring.domain.rows import Rows


def versions_in(rows: Rows) -> tuple[str, ...]:
    if rows.model_version is None:
        return ()
    return tuple(sorted(rows.model_version.unique().drop_null().to_pylist()))


def by_known_versions(rows: Rows, versions: tuple[str, ...]) -> Rows:
    """A challenger's outputs are meant to differ, so they count only when no known version serves."""
    if rows.model_version is None or not versions:
        return rows
    known = pc.is_in(rows.model_version, pa.array(versions)).to_numpy()
    return rows[known] if known.any() and not known.all() else rows
