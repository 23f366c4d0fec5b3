"""Means and ratios of per-row scores, with intervals that follow the clusters."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit


@dataclass(frozen=True)
class Estimate:
    """`error`, `lower` and `upper` are NaN where there is only one cluster."""

    estimate: float
    lower: float
    upper: float
    error: float

    @classmethod
    def around(cls, estimate: float, error: float, clusters: int, level: float) -> Estimate:
        reach = error * float(stdtrit(clusters - 1, (1 + level) / 2))
        return cls(estimate, estimate - reach, estimate + reach, error)

    def widened(self, factor: float) -> Estimate:
        reach = (self.upper - self.estimate) * factor
        return Estimate(
            self.estimate, self.estimate - reach, self.estimate + reach, self.error * factor
        )

    def record(self) -> dict[str, float]:
        return {"estimate": self.estimate, "lower": self.lower, "upper": self.upper}


UNKNOWN = Estimate(np.nan, np.nan, np.nan, np.nan)


def flatten(estimates: dict[str, Estimate]) -> dict[str, float]:
    """As the columns of a table: `name`, `name_lower` and `name_upper`."""
    return {
        f"{name}{suffix}": value
        for name, e in estimates.items()
        for suffix, value in (("", e.estimate), ("_lower", e.lower), ("_upper", e.upper))
    }


def estimate_mean(
    scores: np.ndarray,
    weight: np.ndarray | None = None,
    cluster: np.ndarray | None = None,
    level: float = 0.95,
) -> Estimate:
    return estimate_ratio(scores, np.ones(len(scores)), weight, cluster, level)


def estimate_ratio(
    numerator: np.ndarray,
    denominator: np.ndarray,
    weight: np.ndarray | None = None,
    cluster: np.ndarray | None = None,
    level: float = 0.95,
) -> Estimate:
    """Σ weight × numerator ÷ Σ weight × denominator, with the delta method's error."""
    if weight is not None:
        numerator, denominator = weight * numerator, weight * denominator
    total = float(denominator.sum())
    if total == 0:
        return UNKNOWN
    ratio = float(numerator.sum()) / total
    influence = (numerator - ratio * denominator) / total
    clusters = len(influence)
    if cluster is not None:
        influence = np.bincount(cluster, influence)
        clusters = int(np.count_nonzero(np.bincount(cluster)))
    if clusters < 2:
        return Estimate(ratio, np.nan, np.nan, np.nan)
    error = float(np.sqrt(np.square(influence).sum() * clusters / (clusters - 1)))
    return Estimate.around(ratio, error, clusters, level)
