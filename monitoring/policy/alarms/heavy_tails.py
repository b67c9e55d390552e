"""Room for days that stray further than the normal law allows: storms, sales and holidays."""

from dataclasses import replace

import numpy as np

from monitoring.domain.arrays import Floats
from monitoring.domain.settings.monitor import DAY
from monitoring.policy.alarms.budget import Budget
from monitoring.policy.alarms.expectation import Tolerance
from monitoring.policy.alarms.history import Residuals
from monitoring.stats.noise import Noise, excursions
from monitoring.stats.tails import rare_day, rarely_exceeded, tail_index

_WORST_SEEN_MARGIN = 1.3


def with_heavy_tails(tolerance: Tolerance, residuals: Residuals, budget: Budget) -> Tolerance:
    """Widen, by side, a tolerance that takes the noise to be normal."""
    noise = tolerance.noise.widened(_room_for_storms(tolerance, residuals, budget))
    reach = _reach_of_freak_days(tolerance.noise, residuals, budget)
    wander = np.maximum(noise.wander, (reach / tolerance.wander_threshold) ** 2)
    return replace(tolerance, noise=replace(noise, wander=wander))


def _room_for_storms(tolerance: Tolerance, residuals: Residuals, budget: Budget) -> Floats:
    """The factor on the noise with which a series must clearly pass the worst that it did in the reference.

    Each day of the reference is also judged by that rule as learned from the other days. A tail fitted to
    the monitor's worst excess of each day says how much more room the monitor as a whole needs.
    """
    noise, threshold = tolerance.noise, tolerance.threshold
    deviance, information = residuals.deviance, residuals.information
    # Runs of 1, 2, 4 and more windows, up to a day.
    lengths = [2**power for power in range(max(DAY // budget.window, 2).bit_length())]
    # A change too small to alarm needs no room, however surprising it is.
    matters = residuals.exceed(residuals.history.watchlist.practical * tolerance.caution)
    peaks = residuals.daily(np.maximum, excursions(deviance, information, noise, lengths) * matters)
    squared = residuals.daily(np.add, deviance**2 / noise.total(information))
    scatter = squared / np.maximum(residuals.windows_a_day, 1)

    days, excess = np.arange(len(scatter)), []
    for day in days:
        # A storm runs over midnight, so a day's neighbours cannot vouch for it.
        if (others := np.abs(days - day) > (budget.window < DAY)).any():
            narrowing = np.sqrt((scatter[others].mean(axis=0) + 0.1) / (scatter.mean(axis=0) + 0.1))
            bar = np.maximum(threshold * narrowing, _WORST_SEEN_MARGIN * peaks[:, others].max(axis=1))
            excess.append((peaks[:, day] / bar).max(initial=0))
    margin = np.maximum(_WORST_SEEN_MARGIN, (budget.quiet_days / len(days)) ** tail_index(peaks))
    own = np.maximum(1, margin * peaks.max(axis=1) / threshold)
    return own * max(1, rarely_exceeded(np.array(excess), budget.quiet_days))


def _reach_of_freak_days(noise: Noise, residuals: Residuals, budget: Budget) -> Floats:
    """The effect, by side, that a whole day may have. A guess at a tail never excuses a gross change."""
    evidence, precision = residuals.daily(np.add, noise.weighed(residuals.deviance, residuals.information))
    # Where a day's level is mostly sampling noise, it would hide the tail of the others.
    wandering = (noise.wander * np.median(precision, axis=0) > 1) & ~residuals.history.watchlist.distance
    z = rare_day(noise.z_score(evidence, precision), wandering, budget.quiet_days_of_a_part)
    return np.fmin(z * np.sqrt(noise.wander), residuals.gross_effect)
