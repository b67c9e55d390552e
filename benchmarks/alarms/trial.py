"""One trial: learn a reference, watch healthy traffic, and try each fault from the same healthy state."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from benchmarks.alarms.cases import CASES, Case
from benchmarks.alarms.traffic import DAY, HOUR, Scenario, SimulatedLog
from monitoring.domain.windows import Span
from monitoring.workflows.judging import judge_windows
from monitoring.workflows.reference import learn_reference

PATIENCE = 24
"""In windows. A fault that is not named by then counts as missed."""
QUIET = 6 * HOUR
"""An alarm after so long without one is a new episode."""


@dataclass(frozen=True)
class Outcome:
    episodes: int
    flagged: float
    delays: dict[str, float]


def run_trial(scenario: Scenario, seed: int, months: float, cases: Sequence[Case] = CASES) -> Outcome:
    monitor, log = scenario.monitor(), SimulatedLog(scenario, seed)
    reference = learn_reference(monitor, log)
    windows = monitor.grid.windows(Span(scenario.live_from, scenario.live_from + months * 30 * DAY))
    # Faults start in the second week, at an hour that changes with the seed.
    onset = monitor.grid.window_at(scenario.live_from + 8 * DAY + (7 * seed + 2) % 24 * HOUR).start
    alarmed, state_at_onset = [], None
    for judgement in judge_windows(monitor, reference, log, windows):
        if judgement.result.findings:
            alarmed.append(judgement.result.span)
        if judgement.result.end == onset:
            state_at_onset = judgement.state

    def delay(case: Case) -> float:
        faulty = SimulatedLog(scenario, seed, case.fault, onset)
        watched = monitor.grid.windows(Span(onset, onset + PATIENCE * monitor.window))
        for count, judgement in enumerate(
            judge_windows(monitor, reference, faulty, watched, state_at_onset), 1
        ):
            if any(case.blame in (finding.signal, finding.column) for finding in judgement.result.findings):
                return count
        return inf

    episodes = sum(i == 0 or span.start - alarmed[i - 1].end >= QUIET for i, span in enumerate(alarmed))
    return Outcome(episodes, len(alarmed) / len(windows), {case.name: delay(case) for case in cases})
