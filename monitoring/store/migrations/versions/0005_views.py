"""Views for Grafana and other SQL clients. Each joins tables, so Postgres lets nobody write through it."""

from alembic import op

revision = "0005"
down_revision = "0004"

_VIEWS = {
    "report_monitors": """
        SELECT m.name AS monitor, m.watermark AS last_window_end, now() > m.stale_at AS stale, m.error,
               i.id AS open_incident, i.severity, r.champion, r.challenger, r.share
        FROM spia.monitors m
        LEFT JOIN spia.incidents i ON i.monitor = m.name AND i.resolved_at IS NULL
        LEFT JOIN spia.routes r ON r.monitor = m.name
        WHERE NOT m.retired
    """,
    "report_windows": """
        SELECT w.monitor, w.start AS window_start, w."end" AS window_end, r.name AS reference,
               w.rows, w.late_rows, w.response, jsonb_array_length(w.findings) AS findings,
               s.p50_ms, s.p99_ms, s.error_rate, s.uptime,
               (w.summary #>> '{classifier,auc}')::float8 AS classifier_auc,
               q.*,
               (w.quality #>> '{estimated,auc}')::float8 AS estimated_auc,
               (w.quality #>> '{estimated,accuracy}')::float8 AS estimated_accuracy
        FROM spia.windows w
        JOIN spia.reference_versions r ON r.id = w.reference_id,
        jsonb_to_record(nullif(w.summary -> 'service', 'null'))
            AS s(p50_ms float8, p99_ms float8, error_rate float8, uptime float8),
        jsonb_to_record(w.quality)
            AS q(labelled bigint, coverage float8, auc float8, auc_pr float8, accuracy float8, f1 float8,
                 brier float8, mae float8, rmse float8, r2 float8)
    """,
    "report_columns": """
        SELECT w.monitor, w.start AS window_start, c.key AS column_name, v.*
        FROM spia.windows w
        JOIN spia.measurements m USING (monitor, start),
        jsonb_each(m.result -> 'columns') AS c,
        jsonb_to_record(c.value)
            AS v(kind text, status text, ks float8, psi float8, wasserstein float8,
                 wasserstein_normed float8, missing_rate float8, mean float8)
    """,
    "report_findings": """
        SELECT w.monitor, w.start AS window_start, f.signal, f."column" AS column_name, f.severity, f.since,
               f.message
        FROM spia.windows w,
        jsonb_to_recordset(w.findings)
            AS f(signal text, "column" text, severity text, since timestamptz, message text)
    """,
    "report_incidents": """
        SELECT i.id, i.monitor, i.since, i.opened_at, i.resolved_at, i.severity, i.response,
               f.message AS headline, i.diagnosis ->> 'cause' AS cause, i.acknowledged_by, i.verdict
        FROM spia.incidents i, jsonb_to_record(i.findings -> 0) AS f(message text)
    """,
    "report_releases": """
        SELECT r.id, r.monitor, r.challenger, v.origin, r.champion, r.stage, r.reason, r.started_at,
               r.approved_by, r.promoted_at, r.since AS changed_at
        FROM spia.releases r
        JOIN spia.versions v ON (v.monitor, v.version) = (r.monitor, r.challenger)
    """,
}


def upgrade() -> None:
    for name, query in _VIEWS.items():
        op.execute(f"CREATE VIEW spia.{name} AS {query}")
