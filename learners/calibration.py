"""A few parameters, fitted to held-out outcomes, that make a plan's effects add up truly."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from learners.contract import Split, Trial
from learners.folds import weights

LEAST_RATE = 1e-6
_LEAST_SLOPE = 0.02  # above zero, so that an offer's ranking is kept
_TRUST = 0.6  # in a held-out slope, against the posterior's own slope of 1; set on simulations


class HeldOut(NamedTuple):
    """Predicted effects and their doubly robust scores, as rows × offers, split after split."""

    effect: np.ndarray
    score: np.ndarray
    weight: np.ndarray
    fold: np.ndarray  # numbered through the splits

    @classmethod
    def of(cls, trial: Trial, splits: Sequence[Split], outcome: str) -> HeldOut:
        received = np.arange(len(trial.arm)), trial.arm
        effects, scores, folds = [], [], []
        for number, split in enumerate(splits):
            levels = getattr(split, f"fitted_{outcome}").copy()
            residual = getattr(trial, outcome) - levels[received]
            levels[received] += residual / split.propensity[received]
            scores.append(levels[:, 1:] - levels[:, :1])
            effects.append(getattr(split.predictions, outcome).effect)
            folds.append(split.fold.astype(np.intp) * len(splits) + number)
        weight = np.tile(weights(trial), len(splits))
        return cls(np.vstack(effects), np.vstack(scores), weight, np.concatenate(folds))

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.weight @ values / self.weight.sum()


@dataclass(frozen=True)
class Calibration:
    """Effects become level + slope × (effect - centre), with a slope for each side of it."""

    centre: np.ndarray  # by offer, as is the level
    level: np.ndarray
    above: float
    below: float

    def __call__(self, effect: np.ndarray) -> np.ndarray:
        apart = effect - self.centre
        return self.level + np.where(apart > 0, self.above, self.below) * apart


def straight(held: HeldOut) -> Calibration:
    """The line through the scores, for a learner whose effects may have any scale."""
    centre, level = held.mean(held.effect), held.mean(held.score)
    apart = held.effect - centre
    spread = held.mean(apart**2).sum()
    slope = held.mean(apart * (held.score - level)).sum() / spread if spread else 1
    slope = float(np.clip(slope, _LEAST_SLOPE, 2))
    return Calibration(centre, level, slope, slope)


def bent(held: HeldOut) -> Calibration:
    """For posterior means, which overshoot where the true effect levels off. Keeps their mean.

    Effects below the mean are never stretched, which would invent sleeping dogs.
    """
    apart = held.effect.copy()
    for fold in np.unique(held.fold):  # a fold's mean prediction moves against its own outcomes
        rows = held.fold == fold
        apart[rows] -= held.weight[rows] @ apart[rows] / max(held.weight[rows].sum(), 1e-300)
    sides = np.maximum(apart, 0), np.minimum(apart, 0, out=apart)
    means = np.array([held.mean(side) for side in sides])
    for side, mean in zip(sides, means, strict=True):
        side -= mean
    gram = np.array([[held.mean(first * second).sum() for first in sides] for second in sides])
    missed = held.score - held.effect
    leaning = np.array([held.mean(side * missed).sum() for side in sides])
    slopes = np.clip(1 + _TRUST * np.linalg.lstsq(gram, leaning)[0], _LEAST_SLOPE, [1.5, 1])
    centre = held.mean(held.effect)
    return Calibration(centre, centre - slopes @ means, *slopes.tolist())
