"""The variance of each customer's effects."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from learners.sparse.links import Responded

_TILE = 512
# The further an effect lies from the usual one, the more it leans on the shapes being right.
_SHAPE_ERROR = 0.2


@dataclass(frozen=True)
class Draws:
    """Posterior draws. Each has a few groups of terms, one for every profile that it uses."""

    groups: np.ndarray  # where each draw's groups start; its first is the baseline
    entries: np.ndarray  # where each group's entries start
    profiles: np.ndarray  # groups × arms
    terms: np.ndarray  # by entry
    values: np.ndarray  # by entry


@dataclass(frozen=True)
class Spread:
    drawn: int  # the draws vary a surface's first terms alone
    draws: Draws
    floor: np.ndarray  # by offer: variance that the draws leave out, on the scale of the terms
    least: np.ndarray  # by offer, on the scale of the outcome
    blend: float  # the variance of the link's blend
    usual: np.ndarray  # by offer: the mean effect

    def variance(self, values: np.ndarray, means: np.ndarray, responded: Responded) -> np.ndarray:
        """Offers × rows, given the terms' values and the mean sums of those that were drawn."""
        level, by_baseline, by_effect, by_blend = responded
        slopes = np.array([by_baseline[1:] - by_baseline[0], by_effect[1:]])
        variance = np.zeros_like(level[1:])
        draws = self.draws
        layout = draws.groups, draws.entries, draws.terms
        _add_squares(values, means, slopes, layout, draws.profiles, draws.values, variance)
        variance /= len(self.draws.groups) - 1
        variance += self.floor[:, None] * by_effect[1:] ** 2 + self.blend * by_blend[1:] ** 2
        variance += self.least[:, None]
        return variance + (_SHAPE_ERROR * (level[1:] - level[0] - self.usual[:, None])) ** 2


@njit(cache=True, nogil=True)
def _add_squares(
    values: np.ndarray,
    means: np.ndarray,
    slopes: np.ndarray,
    layout: tuple[np.ndarray, np.ndarray, np.ndarray],
    profiles: np.ndarray,
    coefficients: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Add up each draw's squared distance from the mean effect, with the link linearized."""
    arms, (groups, entries, terms) = len(means), layout
    sums, gaps = np.empty(_TILE, np.float32), np.empty((arms, _TILE), np.float32)
    for start in range(0, values.shape[1], _TILE):
        rows = min(_TILE, values.shape[1] - start)
        for draw in range(len(groups) - 1):
            for arm in range(arms):
                gap, own = gaps[arm], means[arm, start:]
                for row in range(rows):
                    gap[row] = -own[row]
            for group in range(groups[draw], groups[draw + 1]):
                for row in range(rows):
                    sums[row] = 0
                for entry in range(entries[group], entries[group + 1]):
                    coefficient, own = coefficients[entry], values[terms[entry], start:]
                    for row in range(rows):
                        sums[row] += coefficient * own[row]
                for arm in range(1 if group == groups[draw] else arms):
                    size, gap = profiles[group, arm], gaps[arm]
                    if size != 0:
                        for row in range(rows):
                            gap[row] += size * sums[row]
            for offer in range(arms - 1):
                first, second = slopes[0, offer, start:], slopes[1, offer, start:]
                out = squares[offer, start:]
                baseline, effect = gaps[0], gaps[offer + 1]
                for row in range(rows):
                    change = first[row] * baseline[row] + second[row] * effect[row]
                    out[row] += change * change
