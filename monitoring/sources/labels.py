"""Labels that live apart from the log, joined to its rows by id."""

from dataclasses import replace
from datetime import tzinfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitoring.domain.rows import Rows
from monitoring.domain.settings.source import LabelTable
from monitoring.sources.dates import as_times
from monitoring.sources.layout import as_classes
from monitoring.sources.names import match_columns, no_such_column
from monitoring.sources.values import Column, as_text


def label_columns(settings: LabelTable, present: list[str], where: str) -> dict[str, str]:
    """The label table's own name for id, label and, if it is declared, labelled_at."""
    wanted = {role: name for role in ("id", "label", "labelled_at") if (name := getattr(settings, role))}
    found = match_columns(wanted.values(), present)
    if missing := [name for name in wanted.values() if name not in found]:
        raise no_such_column(missing, present, where)
    return {role: found[name] for role, name in wanted.items()}


def current_labels(columns: dict[str, Column], zone: tzinfo) -> pa.Table:
    """One row for each id: its newest label, dated to when that label was first given.

    A label that is delivered again thus does not count again. Between labels of one date, the greater wins.
    """
    table = pa.table({"id": as_text(columns["id"]), "label": as_classes(columns["label"])})
    known = pc.and_(table["id"].is_valid(), pc.invert(table["label"].is_null(nan_is_null=True)))
    table = table.filter(known)
    if "labelled_at" not in columns:
        return table.group_by("id").aggregate([("label", "max")]).rename_columns({"label_max": "label"})
    times = pa.array(as_times(columns["labelled_at"], zone, "labelled_at"))
    table = (
        table.append_column("at", pc.filter(times, known))
        .group_by(["id", "label"])
        .aggregate([("at", "min"), ("at", "max")])
        .rename_columns({"at_min": "labelled_at"})
    )
    return table.sort_by([("at_max", "descending"), ("label", "descending")]).drop_columns("at_max")


def with_labels(rows: Rows, labels: pa.Table) -> Rows:
    """Each row takes the first label with its id, so that the rows stay as they are."""
    if rows.id is None:
        return rows
    matched = labels.take(pc.index_in(as_text(rows.id), labels["id"].combine_chunks()))
    dated = "labelled_at" in labels.column_names
    times = np.asarray(matched["labelled_at"].to_numpy(), "datetime64[us]") if dated else None
    return replace(rows, label=matched["label"], labelled_at=times)
