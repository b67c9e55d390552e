"""What the reference teaches about the service, outputs and labels, and what that says of new rows."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np

from monitoring.domain.arrays import Floats
from monitoring.domain.quality import Estimate
from monitoring.domain.readings import Key, Reading
from monitoring.domain.rows import Rows
from monitoring.domain.settings.labels import Task
from monitoring.domain.settings.monitor import Monitor
from monitoring.policy.labels import has_label, is_mature, usable
from monitoring.policy.quality.answers import Answers, Graded
from monitoring.policy.quality.class_rates import CLASS_RATE, ClassRates, learn_class_rates
from monitoring.policy.quality.expectation import FEWEST_LABELS, Expectation, learn_expectation
from monitoring.policy.quality.harm import LOSS, harm_readings
from monitoring.policy.quality.influences import Influence, learn_influences
from monitoring.policy.quality.measures import rank_classes
from monitoring.policy.quality.outputs import learn_outputs
from monitoring.policy.quality.segments import Levels, levels_of
from monitoring.policy.quality.service import learn_silences
from monitoring.policy.target import Target, infer_target
from monitoring.policy.versions import by_known_versions, versions_in
from monitoring.stats.sorted_sample import SortedSample
from monitoring.stats.threads import single_threaded_blas

LEARNED_ROWS = 500_000
_TRAIT_FEATURES, _SLIGHT_DEPENDENCE = 8, 0.01
_DOUBT = 4
"""The reference's own error is shared by every window, so it counts this many times over against each."""


@dataclass(frozen=True)
class Timing:
    """How the reference's labels arrived."""

    coverage: float = 1.0
    """The share of rows that had a usable label."""
    wait: timedelta = timedelta()
    """How old a row is when the alarms first take its label, or its lack of one."""
    undated: bool = False
    """Some labels had no `labelled_at`."""
    arrived: float = 0.0
    """The share of rows that were mature and had a label of their own, usable or not."""


@dataclass(frozen=True)
class OutcomeReference:
    target: Target
    versions: tuple[str, ...]
    silences: Floats
    outputs: dict[str, SortedSample]
    levels: Levels
    dependence: dict[str, float]
    influences: dict[str, Influence]
    timing: Timing
    expectation: Expectation
    class_rates: ClassRates | None = None
    normals: list[tuple[Key, float, float]] = field(default_factory=list)
    """The value and size of each reading over the whole reference."""
    blind: bool = False
    notes: tuple[str, ...] = ()

    @single_threaded_blas()
    def estimate(self, rows: Rows) -> Estimate:
        """Class rates, AUC and accuracy, without a look at the labels of `rows`."""
        if self.target.task is Task.REGRESSION or not len(answers := Answers.of(rows, self.target)):
            return Estimate()
        if self.blind or not self.expectation.covers(answers):
            return Estimate(note=_BLIND if self.blind else _UNLEARNED)
        probabilities = self.expectation.probabilities(answers, len(self.target.classes))
        auc = accuracy = None
        if answers.scores is not None and self.expectation.calibrations:
            rankings = rank_classes(probabilities[:, -answers.scores.shape[1] :], answers.scores, None)
            auc = sum(ranking.auc.value for ranking in rankings) / len(rankings) if rankings else None
        if answers.predicted is not None:
            accuracy = probabilities[np.arange(len(answers)), answers.predicted.astype(np.intp)].mean()
        if not (model := self.class_rates):
            return Estimate(auc=auc, accuracy=accuracy, note=_SINGULAR)
        estimated = model.bbse.estimate(model.traits.balanced(probabilities)).tolist()
        names = [self.target.classes[code] for code in model.traits.codes]
        rates = dict(zip(names, estimated, strict=True))
        positive_rate = estimated[1] if self.target.task is Task.BINARY else None
        return Estimate(positive_rate=positive_rate, class_rates=rates, auc=auc, accuracy=accuracy)

    @single_threaded_blas()
    def shift_readings(self, rows: Rows) -> list[Reading]:
        """The estimated rate of each class; of a binary task's two, only the positive."""
        model, answers = self.class_rates, Answers.of(by_known_versions(rows, self.versions), self.target)
        if not model or not len(answers) or not self.expectation.covers(answers):
            return []
        probabilities = self.expectation.probabilities(answers, len(self.target.classes))
        rates = model.bbse.unbounded(model.traits.balanced(probabilities))
        values = (rates - model.bbse.rates) / model.spreads
        sizes = _doubted(len(answers), model.bbse.labels) * model.spreads**2 / model.bbse.variances
        readings = [
            Reading(CLASS_RATE, None, value, size, self.target.classes[code], null=0.0)
            for code, value, size in zip(model.traits.codes, values.tolist(), sizes.tolist(), strict=True)
        ]
        return readings[1:] if len(readings) == 2 else readings

    @single_threaded_blas()
    def label_readings(self, rows: Rows, monitor: Monitor, as_of: datetime) -> list[Reading]:
        """From the labels of `rows` that are usable at `as_of`."""
        rows = by_known_versions(rows, self.versions)
        target = self.target.including(rows)
        graded = Graded.of(Answers.of(rows, target), usable(rows, monitor, target, as_of))
        if self.expectation.learned and not self.expectation.covers(graded.answers):
            return []
        readings = harm_readings(rows, graded, target, self.expectation, self.levels)
        return [self._with_null(reading) for reading in readings]

    def size_of(self, key: Key) -> float:
        """How much the reference's labels said of one reading."""
        return self._normals[key][1] if key in self._normals else 1.0

    def _with_null(self, reading: Reading) -> Reading:
        if not (normal := self._normals.get(reading.key)):
            return reading
        return reading._replace(null=normal[0], size=_doubted(reading.size, normal[1]))

    @cached_property
    def _normals(self) -> dict[Key, tuple[float, float]]:
        return {key: (value, size) for key, value, size in self.normals}


_UNLEARNED = (
    f"the reference has too few usable labels beside the model's outputs (it takes {FEWEST_LABELS} of each "
    "of two classes), so there are no estimates"
)
_BLIND = "treated rows hide the outcomes that estimates would be learned from; set columns.control"
_SINGULAR = (
    "the reference's confusion matrix is too close to singular, so class rates are not estimated "
    "and label shift is not named"
)


@single_threaded_blas()
def learn_outcomes(rows: Rows, monitor: Monitor, as_of: datetime) -> OutcomeReference:
    """From the reference's rows, with the labels that are usable at `as_of`. Any role may be missing."""
    target = infer_target(rows, monitor)
    silences, outputs = learn_silences(rows, monitor.timezone), learn_outputs(rows, target)
    rows = rows.sampled(LEARNED_ROWS)
    labelled, answers = usable(rows, monitor, target, as_of), Answers.of(rows, target)
    graded, levels = Graded.of(answers, labelled), levels_of(rows, monitor)
    dependence, influences = learn_influences(rows, answers, monitor, levels)
    expectation = learn_expectation(graded, target)

    class_rates, normals = None, []
    notes = [f"in the reference, {note}" for note in labelled.notes]
    if expectation.learned:
        readings = harm_readings(rows, graded, target, expectation, levels)
        normals = [(one.key, _normal(one), one.size) for one in readings]
    elif monitor.columns.label:
        notes.append(f"{_UNLEARNED}, and quality alarms learn what is normal as labels arrive")
    if expectation.rates is not None and not labelled.blind:
        probabilities = expectation.probabilities(answers, len(target.classes))
        features = _behind_the_score(dependence, influences)
        class_rates = learn_class_rates(rows, answers, probabilities, graded, features, monitor.timezone)
        notes += [] if class_rates else [_SINGULAR]
    return OutcomeReference(
        target=target,
        versions=versions_in(rows),
        silences=silences,
        outputs=outputs,
        levels=levels,
        dependence=dependence,
        influences=influences,
        timing=_timing(rows, monitor, len(labelled), as_of),
        expectation=expectation,
        class_rates=class_rates,
        normals=normals,
        blind=labelled.blind,
        notes=tuple(notes),
    )


def _behind_the_score(dependence: dict[str, float], influences: dict[str, Influence]) -> dict[str, Influence]:
    strongest = sorted(influences, key=lambda name: -dependence[name])[:_TRAIT_FEATURES]
    return {name: influences[name] for name in strongest if dependence[name] > _SLIGHT_DEPENDENCE}


def _timing(rows: Rows, monitor: Monitor, labels: int, as_of: datetime) -> Timing:
    wait, undated, arrived = monitor.labels.matures_after, False, has_label(rows, as_of)
    if rows.labelled_at is not None and rows.timestamp is not None:
        delays = (rows.labelled_at - rows.timestamp)[arrived]
        undated = bool(np.isnat(delays).any())
        delays = np.sort(delays[~np.isnat(delays)])
        if wait is None and monitor.labels.absent_means is not None and len(delays):
            # Read at once, every row would be silent, and the positives that follow would go unseen.
            wait = max(delays[len(delays) * 95 // 100].item(), timedelta())
    share = np.count_nonzero(arrived & is_mature(rows, monitor, as_of)) / max(len(rows), 1)
    return Timing(labels / len(rows) if labels else 1.0, wait or timedelta(), undated, float(share))


def _normal(reading: Reading) -> float:
    # A segment without a mistake in the reference may still make one.
    return max(reading.value, 1 / (1 + reading.size)) if reading.statistic is LOSS else reading.value


def _doubted(size: float, reference_size: float) -> float:
    return 1 / (1 / size + _DOUBT / reference_size)
