"""The true class rates before labels arrive, and whether a change in them is all that happened."""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from monitoring.domain.arrays import Floats, Ints
from monitoring.domain.findings import Signal
from monitoring.domain.readings import Law, Statistic, Watch
from monitoring.domain.rows import Rows
from monitoring.policy.quality.answers import Answers, Graded
from monitoring.policy.quality.expectation import FEWEST_LABELS
from monitoring.policy.quality.influences import Influence
from monitoring.policy.quality.slots import SLOTS, slots_of
from monitoring.stats.quality.bbse import Bbse, fit_bbse
from monitoring.stats.quality.mixture import Change, Mixture, fit_mixture

CLASS_RATE = Statistic("class_rate", Signal.LABEL_SHIFT, Law.MEAN, Watch.BOTH, practical=0.1)
"""A class's estimated rate, in standard deviations of one label: `practical` is 1 point at 1%, 5 at 50%."""


@dataclass(frozen=True)
class Traits:
    """A row's scores and the features behind them, all of which label shift moves in step."""

    codes: Ints
    """The classes with enough labels in the reference."""
    rates: Floats
    edges: Floats
    features: dict[str, Influence]

    def balanced(self, probabilities: Floats) -> Floats:
        """As if the classes were equally common. A model of a rare class would otherwise never predict it."""
        ratios = probabilities[:, self.codes] / self.rates + 1e-12
        return ratios / ratios.sum(axis=1, keepdims=True)

    def of(self, rows: Rows, answers: Answers, probabilities: Floats) -> Floats:
        balanced = self.balanced(probabilities)
        present = rows.features.column_names
        effects = [
            feature.effects[feature.bins.place(rows.features[name])[answers.positions]]
            if name in present
            else np.zeros(len(answers))
            for name, feature in self.features.items()
        ]
        return np.column_stack([balanced[:, 1:], _leaning(balanced)[:, None] > self.edges, *effects])


@dataclass(frozen=True)
class ClassRates:
    traits: Traits
    bbse: Bbse
    mixture: Mixture

    @property
    def spreads(self) -> Floats:
        """The unit of `CLASS_RATE` for each class."""
        return np.sqrt(self.bbse.rates * (1 - self.bbse.rates))

    def change(self, rows: Rows, answers: Answers, probabilities: Floats, zone: tzinfo) -> Change:
        slots = slots_of(rows, zone)[answers.positions]
        return self.mixture.change(self.traits.of(rows, answers, probabilities), slots)


def learn_class_rates(
    rows: Rows,
    answers: Answers,
    probabilities: Floats,
    graded: Graded,
    features: dict[str, Influence],
    zone: tzinfo,
) -> ClassRates | None:
    """None if the model tells the classes apart too poorly. `probabilities` are those of `answers`."""
    codes = np.flatnonzero(np.bincount(graded.truth) >= FEWEST_LABELS)
    graded = graded[np.isin(graded.truth, codes)]
    truth = codes.searchsorted(graded.truth)
    labelled = answers.positions.searchsorted(graded.answers.positions)
    rates = np.bincount(truth, graded.weights) / graded.weights.sum()
    balanced = Traits(codes, rates, np.empty(0), {}).balanced(probabilities[labelled])
    if not (bbse := fit_bbse(truth, balanced, graded.weights)):
        return None
    traits = Traits(codes, rates, np.unique(np.quantile(_leaning(balanced), [0.2, 0.5, 0.8, 0.95])), features)
    described, slots = traits.of(rows, answers, probabilities), slots_of(rows, zone)[answers.positions]
    return ClassRates(traits, bbse, fit_mixture(described, slots, SLOTS, labelled, truth, graded.weights))


def _leaning(balanced: Floats) -> Floats:
    return balanced[:, 1] if balanced.shape[1] == 2 else balanced.max(axis=1)
