"""A few parameters, fitted to held-out outcomes, that make a plan's effects add up truly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from learners.contract import Split, Trial
from learners.folds import weights

LEAST_RATE = 1e-6
_LEAST_SLOPE = 0.02  # above zero, so that an offer's ranking is kept

# The default learner's bands. These values were set on simulations.
_BAND_EDGES = (0.5, 0.8, 0.93)  # quantiles; closer at the top, which plans pick from
# Stretching an outer band would invent sleeping dogs, or stars.
_MOST_SLOPES = np.array([1, 2, 2, 1])
_TRUST = 0.7  # in a held-out slope, against the posterior's own slope of 1
_SLOPES_PRIOR = 9**2 + 1.2**2 * np.eye(len(_MOST_SLOPES))  # covariance: alike, at any level
_RIVALRY = 3.0  # log weight lost for each standard deviation that another offer leads by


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
    """A rising, broken line for each offer. The offers share its slopes."""

    edges: np.ndarray  # (bands - 1) × offers: the effects at which the line bends
    slopes: np.ndarray  # by band
    level: np.ndarray  # by offer

    def __call__(self, effect: np.ndarray) -> np.ndarray:
        bands = zip(self.slopes, _bands(effect, self.edges), strict=True)
        return sum((slope * band for slope, band in bands), self.level)


def straight(held: HeldOut) -> Calibration:
    """The line through the scores, for a learner whose effects may have any scale."""
    centre, level = held.mean(held.effect), held.mean(held.score)
    apart = held.effect - centre
    spread = held.mean(apart**2).sum()
    slope = held.mean(apart * (held.score - level)).sum() / spread if spread else 1
    slopes = np.clip([slope], _LEAST_SLOPE, 2)
    return Calibration(np.empty((0, len(centre))), slopes, level - slopes * centre)


def bent(held: HeldOut) -> Calibration:
    """For posterior means, which rise too slowly into a plateau and then overshoot it.

    Each offer keeps its mean effect.
    """
    apart = _within_folds(held)
    edges = np.quantile(apart, _BAND_EDGES, axis=0, weights=held.weight, method="inverted_cdf")
    means = np.array([held.mean(band) for band in _bands(apart, edges)])
    pair_weight = held.weight[:, None] * _relevance(held, apart)
    missed = held.score - held.effect
    missed -= held.mean(missed)
    gram, leaning = np.zeros_like(_SLOPES_PRIOR), np.zeros(len(means))
    for offer in range(apart.shape[1]):
        bands = np.array([*_bands(apart[:, offer], edges[:, offer])]) - means[:, [offer]]
        weighted = bands * pair_weight[:, offer]
        gram += weighted @ bands.T
        leaning += weighted @ missed[:, offer]
    noise = max(np.mean(held.weight**2 @ missed**2) / held.weight.sum(), 1e-12)
    slopes = _slopes(gram / noise, leaning / noise)
    centre = held.mean(held.effect)
    return Calibration(centre + edges, slopes, centre - slopes @ (centre + means))


def _bands(effect: np.ndarray, edges: np.ndarray) -> Iterator[np.ndarray]:
    """The effect, held within each band in turn."""
    for low, high in pairwise([None, *edges, None]):
        yield np.clip(effect, low, high)


def _within_folds(held: HeldOut) -> np.ndarray:
    """Effects less their fold's mean, which moves against that fold's own outcomes."""
    apart = held.effect.copy()
    for fold in np.unique(held.fold):
        rows = held.fold == fold
        apart[rows] -= held.weight[rows] @ apart[rows] / max(held.weight[rows].sum(), 1e-300)
    return apart


def _relevance(held: HeldOut, apart: np.ndarray) -> np.ndarray:
    """A customer gets one offer, so an error matters little where another stands out more."""
    standing = apart / (np.sqrt(held.mean(apart**2)) + 1e-9)
    return np.exp(_RIVALRY * (standing - standing.max(axis=1, keepdims=True)))


def _slopes(information: np.ndarray, leaning: np.ndarray) -> np.ndarray:
    """The likeliest slopes within their bounds, from the normal equations of their change."""
    from scipy.optimize import lsq_linear  # slow to load, and scoring has no use for it

    root = np.linalg.cholesky(information + np.linalg.inv(_SLOPES_PRIOR))
    bounds = _LEAST_SLOPE - 1, _MOST_SLOPES - 1
    return 1 + lsq_linear(root.T, _TRUST * np.linalg.solve(root, leaning), bounds, "bvls").x
