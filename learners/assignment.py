"""Who got which arm in the history: propensities, and where the history can't tell."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from learners.contract import Trial
from learners.features import WIDTH, Column
from learners.sample import Sample
from learners.sparse.basis import Term
from learners.sparse.profiles import Profiles
from learners.sparse.regression import Regression, Setup, regress
from learners.sparse.surface import Surface
from learners.threads import in_order, one_blas_thread

# The chances that a randomized trial is adjusted, which does no harm, and that it is called biased.
_FALSE_ADJUSTMENT, _FALSE_ALARM = 0.002, 0.0001
_COARSE_BINS = 8
_MOST_ROWS = 200_000
_MOST_CONFOUNDERS = 30


@dataclass(frozen=True)
class Chances:
    """Each arm's chance, given the features."""

    shares: np.ndarray
    surfaces: tuple[Surface, ...]  # each arm against the rest; none where the shares say it all

    @property
    def least(self) -> np.ndarray:
        """By arm, the chance below which the history says too little."""
        return np.minimum(0.02, self.shares / 10)

    def predict(self, codes: np.ndarray) -> np.ndarray:
        if not self.surfaces:
            return np.tile(self.shares, (codes.shape[1], 1))
        chances = np.column_stack([surface.levels(codes)[0] for surface in self.surfaces])
        if len(self.surfaces) == 1:
            chances = np.column_stack([chances, 1 - chances])
        return chances / chances.sum(axis=1, keepdims=True, dtype=float)

    def supported(self, codes: np.ndarray) -> np.ndarray:
        """Rows × offers: customers like this one got both the offer and the control."""
        if not self.surfaces:
            return np.ones((codes.shape[1], len(self.shares) - 1), bool)
        enough = self.predict(codes) >= self.least
        return enough[:, 1:] & enough[:, :1]


@dataclass(frozen=True)
class Assignment:
    propensity: np.ndarray  # n × A, above 0; it uses no outcome, so every fold shares it
    chances: Chances  # from the features alone, which is all that a customer list has
    drivers: tuple[int, ...]  # the sample's columns that predict the arm
    beyond_doubt: bool  # some feature does so too well for a fluke of randomization
    confounders: tuple[Term, ...]  # the terms through which they do
    lacking: np.ndarray  # by arm, the rows that had next to no chance of getting it


def learn_assignment(trial: Trial, seed: int = 0, sample: Sample | None = None) -> Assignment:
    """Logged propensities where there are any; else the arms' shares, unless columns beat them."""
    sample = sample or Sample.of(trial)
    shares = np.bincount(sample.arm, sample.weight, len(trial.arms)) / sample.weight.sum()
    flukes = _flukes(sample, len(shares))
    drivers = tuple(np.flatnonzero(flukes < _FALSE_ADJUSTMENT).tolist())
    full = chances = Chances(shares, ())
    confounders: tuple[Term, ...] = ()
    with one_blas_thread():
        if drivers:
            full, confounders = _learn_chances(sample, shares, seed)
        if sample.observed == len(sample.columns):
            chances = full
        elif drivers and min(drivers) < sample.observed:
            chances = _learn_chances(sample.features_only(), shares, seed)[0]
    logged = trial.propensity
    propensity = full.predict(sample.codes) if logged is None or logged.ndim == 1 else logged
    lacking = (propensity < full.least).sum(axis=0)
    if logged is None:
        propensity = np.maximum(propensity, full.least / 2)
        propensity /= propensity.sum(axis=1, keepdims=True)
    elif logged.ndim == 1:
        received = (np.arange(len(logged)), sample.arm)
        propensity[received] = 0
        propensity *= ((1 - logged) / np.maximum(propensity.sum(axis=1), 1e-12))[:, None]
        propensity[received] = logged
    propensity = np.maximum(propensity, 1e-9)
    beyond_doubt = bool((flukes[: sample.observed] < _FALSE_ALARM).any())
    return Assignment(propensity, chances, drivers, beyond_doubt, confounders, lacking)


def _learn_chances(
    sample: Sample, shares: np.ndarray, seed: int
) -> tuple[Chances, tuple[Term, ...]]:
    rows = np.sort(np.random.default_rng(seed).permutation(len(sample.arm))[:_MOST_ROWS])
    pooled, setup = (
        replace(sample, arm=np.zeros_like(sample.arm)),
        Setup(Profiles.pooled(), seed, chains=2, settled=1.5),
    )

    def against_the_rest(arm: int) -> Regression:
        return regress(pooled, rows, sample.arm == arm, "logit", setup)

    fits = list(in_order(against_the_rest, range(len(shares) if len(shares) > 2 else 1)))
    uses = Counter(term for fit in fits for term in fit.leaders)
    confounders = tuple(term for term, _ in uses.most_common(_MOST_CONFOUNDERS))
    return Chances(shares, tuple(fit.surface for fit in fits)), confounders


def _flukes(sample: Sample, arms: int) -> np.ndarray:
    """By column, a bound on the chance that randomization links some column to the arm so well."""
    weight = sample.weight
    if sample.cluster is not None:
        weight = weight / np.bincount(sample.cluster)[sample.cluster]
        weight = weight * weight.sum() / (np.bincount(sample.cluster, weight) ** 2).sum()
    else:
        weight = weight * weight.sum() / (weight @ weight)
    offsets = sample.arm * WIDTH
    chances = [
        _independence(column, np.bincount(offsets + code, weight, arms * WIDTH).reshape(arms, -1))
        for column, code in zip(sample.columns, sample.codes, strict=True)
    ]
    return np.array(chances) * len(chances)


def _independence(column: Column, counts: np.ndarray) -> float:
    """A p-value from two tests on an arms × bins table: any pattern, and a trend."""
    from scipy.special import chdtrc

    total, by_arm, by_bin = counts.sum(), counts.sum(axis=1), counts.sum(axis=0)
    rank = (np.cumsum(by_bin) - by_bin / 2) / total
    group = np.arange(WIDTH)
    if column.labels is None and np.count_nonzero(by_bin) > 2 * _COARSE_BINS:
        group = np.r_[0, 1 + (rank[1:] * _COARSE_BINS).astype(int)]
    # The chi-squared law fails in cells that expect next to nothing, so those are pooled.
    sparse = np.bincount(group, by_bin)[group] * np.median(by_arm) / total < 5
    table = counts @ (np.where(sparse, WIDTH, group)[:, None] == np.arange(WIDTH + 1))
    table = table[:, table.sum(axis=0) > 0]
    if table.shape[1] < 2:
        return 1.0
    expected = np.outer(by_arm, table.sum(axis=0)) / total
    seen = table > 0
    deviance = 2 * table[seen] @ np.log(table[seen] / expected[seen])
    pattern = chdtrc((len(table) - 1) * (table.shape[1] - 1), max(deviance, 0))
    score = rank - 0.5
    trend = ((counts @ score) ** 2 / by_arm).sum() / (by_bin @ score**2 / total)
    return 2 * float(min(pattern, chdtrc(len(table) - 1, trend)))
