"""Held-out outcomes, and the average effect that they show in any group of rows.

One estimator serves every table: inverse-propensity weights, normalized within the group, on the
residuals of fitted outcomes. With equal propensities and no fit it is the difference in means.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtrit

from learners.contract import Split, Trial
from learners.named.resampling import typical_square
from scenarios.evaluation.totals import Estimate

Outcome = Literal["conversion", "revenue"]


@dataclass(frozen=True)
class Evidence:
    """One outcome of n rows and A arms. Arm 0 is the control."""

    observed: np.ndarray
    arm: np.ndarray
    arms: tuple[str, ...]
    propensity: np.ndarray  # n: the chance of the arm that the row got
    fitted: np.ndarray  # n × A, made without the row's own outcome; zeros will do
    weight: np.ndarray
    cluster: np.ndarray  # n dense codes

    @classmethod
    def of(cls, trial: Trial, split: Split, outcome: Outcome | None = None) -> Self:
        """`outcome` is the conversion by default, where the trial has one."""
        outcome = outcome or main_outcome(trial)
        return cls.given(trial, outcome, split.propensity, getattr(split, f"fitted_{outcome}"))

    @classmethod
    def given(
        cls,
        trial: Trial,
        outcome: Outcome,
        propensity: np.ndarray | None = None,
        fitted: np.ndarray | None = None,
    ) -> Self:
        """With no propensity (n, or n × A), the trial is taken as randomized."""
        rows = np.arange(len(trial.arm))
        weight = np.ones(len(rows)) if trial.weight is None else trial.weight
        if propensity is None:
            propensity = (np.bincount(trial.arm, weight) / weight.sum())[trial.arm]
        return cls(
            getattr(trial, outcome).astype(np.float64),
            trial.arm,
            trial.arms,
            propensity if propensity.ndim == 1 else propensity[rows, trial.arm],
            np.zeros((len(rows), len(trial.arms))) if fitted is None else fitted,
            weight,
            rows if trial.cluster is None else trial.cluster,
        )

    @cached_property
    def typical_square(self) -> float:
        return typical_square(self.observed)

    @cached_property
    def part_of_cluster(self) -> np.ndarray:
        return (self.weight > 0) / np.bincount(self.cluster)[self.cluster]


def main_outcome(trial: Trial) -> Outcome:
    return "revenue" if trial.conversion is None else "conversion"


@dataclass(frozen=True)
class GroupEffects:
    """Estimates for J groups that may overlap. A group that lacks an arm has NaN."""

    effect: np.ndarray
    covariance: np.ndarray  # J × J
    error: np.ndarray  # NaN where an arm is a single cluster
    freedom: np.ndarray
    level: float

    def table(self, name: str, scale: np.ndarray | float = 1.0) -> pd.DataFrame:
        reach = stdtrit(self.freedom, (1 + self.level) / 2) * self.error
        values = self.effect, self.effect - reach, self.effect + reach
        names = name, f"{name}_lower", f"{name}_upper"
        return pd.DataFrame({key: scale * part for key, part in zip(names, values, strict=True)})

    def combined(self, coefficients: np.ndarray) -> Estimate:
        """A weighted sum over the groups that could be measured."""
        coefficients = np.where(np.isnan(self.effect), 0, coefficients)
        estimate = float(coefficients @ np.nan_to_num(self.effect))
        if np.isnan(self.error).all():
            return Estimate(estimate, np.nan, np.nan, np.nan)
        error = float(np.sqrt(max(coefficients @ self.covariance @ coefficients, 0)))
        return Estimate.around(estimate, error, int(self.freedom.max()) + 1, self.level)


def group_effects(
    evidence: Evidence,
    cell: np.ndarray,
    membership: np.ndarray,
    arm: int,
    against: int | None = 0,
    level: float = 0.95,
) -> GroupEffects:
    """The effect of `arm` against another, or with `against=None` its own mean outcome.

    Each row lies in one of S cells, and `membership` (J × S) is each cell's share in each group.
    The estimate is a sum of ratios of cell totals, so the delta method needs only one pass.
    """
    signs = {arm: 1.0} if against is None else {arm: 1.0, against: -1.0}
    weight, cells = evidence.weight, membership.shape[1]
    fitted = sum(sign * evidence.fitted[:, code] for code, sign in signs.items())
    ratios = [(weight, fitted)]
    counts = []
    for code, sign in signs.items():
        got = evidence.arm == code
        residual = evidence.observed - evidence.fitted[:, code]
        ratios.append((got * weight / evidence.propensity, sign * residual))
        counts.append(membership @ np.bincount(cell, got * evidence.part_of_cluster, cells))

    effect = np.zeros(len(membership))
    columns, gradients = [], []
    for mass, value in ratios:
        centre = np.average(value, weights=mass) if mass.any() else 0.0
        numerator = mass * (value - centre)
        total = membership @ np.bincount(cell, mass, cells)
        inverse = np.divide(1, total, out=np.zeros_like(total), where=total > 0)
        mean = membership @ np.bincount(cell, numerator, cells) * inverse
        effect += np.where(total > 0, centre + mean, np.nan)
        columns += [numerator, mass]
        gradients += [membership * inverse[:, None], -membership * (mean * inverse)[:, None]]

    gradient = np.hstack(gradients)
    covariance = gradient @ _cross_products(columns, cell, cells, evidence.cluster) @ gradient.T
    fewest = np.min(counts, axis=0)
    freedom = np.maximum(fewest - 1, 1)
    # One more unusual outcome per arm, so that a group with no buyers gets no narrow interval.
    unseen = evidence.typical_square * np.sum(np.maximum(counts, 1) ** -2.0, axis=0)
    error = np.sqrt(np.diag(covariance).clip(0) * (freedom + 1) / freedom + unseen)
    return GroupEffects(effect, covariance, np.where(fewest > 1.001, error, np.nan), freedom, level)


def _cross_products(
    columns: list[np.ndarray], cell: np.ndarray, cells: int, cluster: np.ndarray
) -> np.ndarray:
    """Products of the clusters' totals, for every pair of (column, cell)."""
    shape = int(cluster.max()) + 1, len(columns) * cells
    if shape[0] == len(cluster):  # each cluster is one row, and so lies in one cell
        products = np.zeros((len(columns), cells, len(columns), cells))
        each = np.arange(cells)
        for first, second in combinations_with_replacement(range(len(columns)), 2):
            sums = np.bincount(cell, columns[first] * columns[second], cells)
            products[first, each, second, each] = products[second, each, first, each] = sums
        return products.reshape(shape[1], shape[1])
    position = np.concatenate([cell + index * cells for index in range(len(columns))])
    totals = sparse.csr_array(
        (np.concatenate(columns), (np.tile(cluster, len(columns)), position)), shape
    )
    if totals.nnz > 0.05 * shape[0] * shape[1]:
        dense = totals.toarray()
        return dense.T @ dense
    return (totals.T @ totals).toarray()


def segment_effects(
    evidence: Evidence, segment: np.ndarray, arm: int, against: int | None = 0, level: float = 0.95
) -> pd.DataFrame:
    """One row per code of `segment`: `effect`, `effect_lower` and `effect_upper`."""
    groups = np.eye(int(segment.max()) + 1)
    return group_effects(evidence, segment, groups, arm, against, level).table("effect")
