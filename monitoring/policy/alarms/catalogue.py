"""The statistics that are read from inputs and from the service, each with the least change that matters."""

from math import inf

from monitoring.domain.findings import Signal
from monitoring.domain.readings import Law, Statistic, Watch

ROWS = Statistic("rows", Signal.VOLUME, Law.RATE, Watch.BOTH, practical=0.3, gross=10)
ERROR_RATE = Statistic("error_rate", Signal.ERRORS, Law.SHARE, Watch.UP, practical=0.005)
LOG_LATENCY = Statistic("log_latency", Signal.LATENCY, Law.MEAN, Watch.UP, practical=0.15, gross=4)
SLOW_SHARE = Statistic("slow_share", Signal.LATENCY, Law.SHARE, Watch.UP, practical=0.005, gross=20)

MISSING_RATE = Statistic("missing_rate", Signal.MISSING, Law.SHARE, Watch.BOTH, practical=0.02, gross=5)
REPEAT_RATE = Statistic("repeat_rate", Signal.STUCK, Law.SHARE, Watch.UP, practical=0.05, gross=8)
NEW_RATE = Statistic("new_category_rate", Signal.NEW_CATEGORY, Law.SHARE, Watch.UP, practical=0.02, gross=5)
CATEGORY_SHARE = Statistic(
    "category_share", Signal.DISTRIBUTION, Law.SHARE, Watch.BOTH, practical=0.04, gross=8
)
LOCATION = Statistic("location", Signal.DISTRIBUTION, Law.MEAN, Watch.BOTH, practical=0.1, gross=7)
SPREAD = Statistic("spread", Signal.DISTRIBUTION, Law.MEAN, Watch.BOTH, practical=0.1, gross=7)
LOW_TAIL = Statistic("low_tail", Signal.TAIL, Law.SHARE, Watch.UP, practical=0.004, gross=25)
HIGH_TAIL = Statistic("high_tail", Signal.TAIL, Law.SHARE, Watch.UP, practical=0.004, gross=25)

KS = Statistic("ks", Signal.DISTRIBUTION, Law.DISTANCE, Watch.UP, practical=0.06)
PSI = Statistic("psi", Signal.DISTRIBUTION, Law.DIVERGENCE, Watch.UP, practical=0.2)
"""A divergence is watched by its root: 0.2 is a PSI of 0.04."""
WASSERSTEIN = Statistic(
    "wasserstein_normed", Signal.DISTRIBUTION, Law.DISTANCE, Watch.UP, practical=0.2, gross=inf
)

CORRELATION = Statistic("correlation", Signal.DEPENDENCE, Law.MEAN, Watch.BOTH, practical=0.15)
OTHER_CORRELATION = Statistic(
    "other_correlation", Signal.DEPENDENCE, Law.DISTANCE, Watch.UP, practical=0.2, gross=inf
)
"""Among many pairs, a handful of rows line up perfectly now and then, so one window never alarms."""
AUC = Statistic("auc", Signal.CLASSIFIER, Law.MEAN, Watch.UP, practical=0.06)
MMD = Statistic("mmd", Signal.MMD, Law.DIVERGENCE, Watch.UP, practical=0.05)
