"""How much each row is to be trusted: its variance, its outliers and its cluster."""

from dataclasses import dataclass

import numpy as np

_REACH = 4.5  # an amount's residual counts up to this many standard deviations
_BANDS = 6


@dataclass(frozen=True)
class Noise:
    residual: np.ndarray  # with outliers pulled in
    variance: np.ndarray
    worth: np.ndarray  # in independent rows

    @classmethod
    def of_rates(
        cls,
        y: np.ndarray,
        fitted: np.ndarray,
        slope: np.ndarray,
        weight: np.ndarray,
        cluster: np.ndarray | None,
    ) -> "Noise":
        # An added effect can push a rate to the edge, where its variance would trust it blindly.
        variance = fitted * (1 - fitted)
        variance = np.maximum(variance, 0.3 * variance.mean())
        residual = y - fitted
        return cls(residual, variance, _worth(residual, variance, weight, cluster))

    @classmethod
    def of_amounts(
        cls,
        y: np.ndarray,
        fitted: np.ndarray,
        arm: np.ndarray,
        used: float,
        weight: np.ndarray,
        cluster: np.ndarray | None,
    ) -> "Noise":
        """The variance follows the fitted level and the arm. `used` is the model's size."""
        raw = y - fitted
        edges = np.quantile(fitted[:: max(len(y) // 5000, 1)], np.arange(1, _BANDS) / _BANDS)
        band = np.searchsorted(edges, fitted)
        squares, variance = raw**2, np.full(len(y), raw @ raw / len(y) + 1e-4)
        for groups in (np.zeros_like(arm), np.zeros_like(arm), band, arm, band):
            ratio = np.minimum(squares / variance, _REACH**2)
            # Each group is pulled to 1 by as many rows as the tails make it need.
            pull = 10 * ratio.var() * groups.any() + 1e-9
            variance *= ((np.bincount(groups, ratio) + pull) / (np.bincount(groups) + pull))[groups]
            variance = np.maximum(variance, 1e-4)
        reach = _REACH * np.sqrt(variance)
        residual = np.clip(raw, -reach, reach)
        worth = _worth(residual, variance, weight, cluster)
        return cls(residual, variance / max(1 - used / max(worth.sum(), 1), 0.3), worth)


def _worth(
    residual: np.ndarray, variance: np.ndarray, weight: np.ndarray, cluster: np.ndarray | None
) -> np.ndarray:
    """Weights that add up to the effective number of rows."""
    worth = weight * (weight.sum() / (weight @ weight))
    if cluster is None:
        return worth
    scaled = np.sqrt(worth / (variance + variance.mean())) * residual
    sizes, squares = np.bincount(cluster), np.bincount(cluster, scaled**2)
    pairs = squares @ (sizes - 1)
    if pairs <= 0:
        return worth
    correlation = np.clip(((np.bincount(cluster, scaled) ** 2).sum() - squares.sum()) / pairs, 0, 1)
    return worth / (1 + correlation * (sizes - 1))[cluster]
