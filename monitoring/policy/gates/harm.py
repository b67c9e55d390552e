"""Whether bad requests, failed or slow, are commoner under the challenger.

Given that a request was bad, the chance that it was the challenger's depends only on the split of the traffic
and on the ratio of the two rates. So the test needs no true rate, and an outage of both arms is no harm.
"""

from dataclasses import dataclass, replace
from math import ceil
from typing import Self

from monitoring.domain.arrays import Bools, Floats
from monitoring.policy.gates.evidence import enough, evidence_above, evidence_below, lowest_rate

SLOW_SHARE = 0.01
_GROSS_RATIO = 2
GROSS_ERROR_RISE = 0.01


@dataclass(frozen=True)
class Harm:
    champion_bad: float
    champion_requests: float
    challenger_bad: float
    challenger_requests: float
    tolerated_ratio: float = 1.0
    tolerated_rise: float = 0.0
    gross_rise: float = 0.0
    """Where bad requests are rare, a doubling is gross only if it also adds this share of all requests."""

    @classmethod
    def in_errors(cls, champion: Floats, challenger: Floats, tolerance: float, slack: float) -> Self:
        counts = champion.sum(), len(champion), challenger.sum(), len(challenger)
        return cls(*counts, tolerated_ratio=1 + tolerance, tolerated_rise=slack, gross_rise=GROSS_ERROR_RISE)

    @classmethod
    def in_latency(cls, champion_requests: int, too_slow: Bools) -> Self:
        """The champion's slow requests are its slowest 1%, ties or not. The tolerance lies in `too_slow`."""
        return cls(ceil(SLOW_SHARE * champion_requests), champion_requests, too_slow.sum(), len(too_slow))

    @property
    def is_measured(self) -> bool:
        return bool(self.champion_requests and self.challenger_requests)

    def is_shown(self, alpha: float) -> bool:
        if not self.is_measured:
            return False
        rise = self.challenger_bad / self.challenger_requests - self.champion_bad / self.champion_requests
        evidence = evidence_above(*self._bad_split(self.tolerated_ratio))
        return rise > self.tolerated_rise and evidence >= enough(alpha)

    def gross_is_ruled_out(self, alpha: float) -> bool:
        if evidence_below(*self._bad_split(_GROSS_RATIO)) >= enough(alpha):
            return True
        if not self.gross_rise:
            return False
        gross = min(1, lowest_rate(self.champion_bad, self.champion_requests, alpha / 2) + self.gross_rise)
        return evidence_below(self.challenger_bad, self.challenger_requests, gross) >= enough(alpha / 2)

    def may_settle(self, growth: float, alpha: float) -> bool:
        """Whether `growth` times the traffic would clear a challenger that is as good as the champion."""
        requests = self.challenger_requests * growth
        return replace(
            self,
            champion_bad=self.champion_bad * growth,
            champion_requests=self.champion_requests * growth,
            challenger_bad=self.champion_bad / self.champion_requests * requests,
            challenger_requests=requests,
        ).gross_is_ruled_out(alpha)

    def _bad_split(self, ratio: float) -> tuple[float, float, float]:
        """The challenger's bad requests, all bad requests, and its expected share of them at `ratio`."""
        exposure = ratio * self.challenger_requests
        share = exposure / (exposure + self.champion_requests)
        return self.challenger_bad, self.challenger_bad + self.champion_bad, share
