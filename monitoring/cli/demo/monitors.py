"""The demo's two monitor files."""

from datetime import datetime, timedelta

from monitoring.domain.environment import monitors_folder
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.sources.monitor_files import load_monitor
from monitoring.store.embedded.files import write_private

HOURLY_PAST, LIVE_PAST = timedelta(days=32), timedelta(minutes=45)
"""How far back each log must reach to cover its reference."""

_COLUMNS = """\
columns:
  id: id
  timestamp: ts
  features: [amount, distance_km, attempts, card_age_days, channel, merchant]
  segments: [country]
  score: score
  prediction: declined
  latency_ms: latency_ms
  error: failed
  model_version: version
"""
_HOURLY = """\
# An hourly monitor, as in production.
name: card_fraud
source: {{url: "{url}", table: card_fraud}}
{columns}  label: is_fraud
reference: {{start: {start}, end: {end}}}
start_at: {end}
settle: 5s
"""
_LIVE = """\
# The same service at sixty times the speed: every wait is cut from hours to seconds.
name: card_fraud_live
source: {{url: "{url}", table: card_fraud_live}}
{columns}  label: {{table: outcomes, id: id, label: is_fraud}}
reference: {{start: {start}, end: {end}}}
start_at: {end}
window: 1m
settle: 2s
incidents: {{investigate_after: 0s, recover_after: 1m}}
retrain: {{on_loss: false, look_back: 10m}}
release: {{steps: [0.25, 0.5], step: 45s, confirm_within: 30s, latency_slack_ms: 100}}
"""


def hourly_monitor(url: str, now: datetime) -> Monitor:
    """Four weeks of reference, then three days to judge."""
    end = now.replace(minute=0, second=0, microsecond=0) - timedelta(days=3)
    return _write("card_fraud", _HOURLY, url, Span(end - timedelta(weeks=4), end))


def live_monitor(url: str, now: datetime) -> Monitor:
    end = now.replace(second=0, microsecond=0) - timedelta(minutes=3)
    return _write("card_fraud_live", _LIVE, url, Span(end - timedelta(minutes=40), end))


def _write(name: str, template: str, url: str, reference: Span) -> Monitor:
    file = monitors_folder() / f"{name}.yaml"
    file.parent.mkdir(exist_ok=True)
    period = {"start": reference.start.isoformat(), "end": reference.end.isoformat()}
    # The URL is written out, password and all, so that commands in another terminal need no variable for it.
    write_private(file, template.format(url=url, columns=_COLUMNS, **period))
    return load_monitor(file)
