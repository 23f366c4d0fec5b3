"""How much each row is to be trusted: its variance, its outliers and its cluster."""

from dataclasses import dataclass

import numpy as np

from learners.sample import Sample

_BANDS = 6
_LEAST_VARIANCE = 1e-4


@dataclass(frozen=True)
class Noise:
    residual: np.ndarray  # with outliers pulled in
    variance: np.ndarray
    worth: np.ndarray  # in independent rows

    @classmethod
    def of_rates(cls, sample: Sample, y: np.ndarray, fitted: np.ndarray) -> Noise:
        # An added effect can push a rate to the edge, where its variance would trust it blindly.
        least = 0.45 if sample.arm.any() else 0.002
        variance = fitted * (1 - fitted)
        variance = np.maximum(variance, least * variance.mean())
        return cls(y - fitted, variance, _worth(sample, y - fitted, variance))

    @classmethod
    def of_amounts(
        cls, sample: Sample, y: np.ndarray, fitted: np.ndarray, terms: float, positive: bool
    ) -> Noise:
        """The variance follows the arm and the fitted level, as a power of it if `positive`."""
        raw, outlier = y - fitted, 4.0
        edges = np.quantile(fitted[:: max(len(y) // 5000, 1)], np.arange(1, _BANDS) / _BANDS)
        band = np.searchsorted(edges, fitted)

        def ratios(variance: np.ndarray) -> np.ndarray:
            return np.minimum(raw**2 / variance, outlier**2)

        variance = np.full(len(y), raw @ raw / len(y) + _LEAST_VARIANCE)
        size = np.log(fitted) - np.log(fitted).mean() if positive else np.zeros(len(y))
        power = 0.0
        for _ in range(3):
            ratio = ratios(variance)
            change = (ratio / (ratio.mean() + 1e-12) - 1) @ size / (size @ size + 1)
            change = np.clip(power + change, 0, 2) - power
            power += change
            variance = np.maximum(variance * ratio.mean() * np.exp(change * size), _LEAST_VARIANCE)
        for groups in (band, sample.arm, band):
            ratio = ratios(variance)
            # Each group is pulled to 1 by as many rows as the tails make it need.
            pull = 10 * ratio.var() + 1
            factors = (np.bincount(groups, ratio) + pull) / (np.bincount(groups) + pull)
            variance = np.maximum(variance * factors[groups], _LEAST_VARIANCE)
        reach = outlier * np.sqrt(variance)
        residual = np.clip(raw, -reach, reach)
        worth = _worth(sample, residual, variance)
        return cls(residual, variance / max(1 - terms / max(worth.sum(), 1), 0.3), worth)


def capped(amounts: np.ndarray) -> np.ndarray:
    """With the few values that lie far beyond all others pulled in, lest a term chase them."""
    tail = min(max(0.005, 5 / len(amounts)), 0.1)
    low, middle, high = np.quantile(amounts, [tail, 0.5, 1 - tail])
    if low == high:
        return amounts
    return np.clip(amounts, 2 * low - middle, 2 * high - middle)


def _worth(sample: Sample, residual: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Weights that add up to the effective number of rows."""
    weight, cluster = sample.weight, sample.cluster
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
