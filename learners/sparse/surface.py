"""A fitted regression: every arm's expected outcome, and the error of each offer's effect."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit

from learners.features import UNKNOWN
from learners.sparse.basis import Basis, combine
from learners.sparse.links import Link, Responded

_BLOCK = 4096
_TILE = 512


@dataclass(frozen=True)
class Draws:
    """Posterior draws. Each has a few groups of terms, one for every profile that it uses."""

    groups: np.ndarray  # where each draw's groups start; its first is the baseline
    entries: np.ndarray  # where each group's entries start
    profiles: np.ndarray  # groups × arms
    terms: np.ndarray  # by entry
    values: np.ndarray  # by entry


@dataclass(frozen=True)
class Surface:
    link: Link
    origin: float  # the outcome is origin + unit × the link's level
    unit: float
    columns: int  # of the history; a customer list may lack the last few
    basis: Basis
    coefficients: np.ndarray  # terms × arms: the baseline, then each offer's effect
    shift: np.ndarray  # by arm: stands in for the columns that only the history has
    draws: Draws
    floor: np.ndarray  # by offer: error that the draws leave out, on the scale of the terms
    blend_error: float

    def levels(self, codes: np.ndarray) -> np.ndarray:
        """Arms × rows."""
        levels = np.empty((len(self.shift), codes.shape[1]))
        for rows, _, _, responded in self._blocks(codes):
            levels[:, rows] = responded.level
        return self.origin + self.unit * levels

    def predict(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The levels, arms × rows, and the effects' standard errors, offers × rows."""
        levels = np.empty((len(self.shift), codes.shape[1]))
        errors = np.empty_like(levels[1:])
        draws = self.draws
        for rows, values, sums, (level, by_baseline, by_effect, by_blend) in self._blocks(codes):
            slopes = np.array([by_baseline[1:] - by_baseline[0], by_effect[1:]])
            squares = np.zeros_like(level[1:])
            _spread(
                values,
                sums,
                slopes,
                draws.groups,
                draws.entries,
                draws.profiles,
                draws.terms,
                draws.values,
                squares,
            )
            floor = self.floor[:, None] * by_effect[1:]
            levels[:, rows], errors[:, rows] = (
                level,
                np.sqrt(
                    squares / (len(draws.groups) - 1)
                    + floor**2
                    + (self.blend_error * by_blend[1:]) ** 2
                ),
            )
        return self.origin + self.unit * levels, self.unit * errors

    def _blocks(
        self, codes: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray, Responded]]:
        for start in range(0, codes.shape[1], _BLOCK):
            rows = slice(start, start + _BLOCK)
            given = codes[:, rows]
            block = np.full((self.columns, given.shape[1]), UNKNOWN, np.uint8)
            block[: len(given)] = given
            values = self.basis.values(block)
            sums = combine(values, self.coefficients)
            effects = sums.copy()
            effects[0] = 0
            baselines = sums[0] + self.shift[:, None] * (len(given) < self.columns)
            yield rows, values, sums, self.link.respond(baselines, effects)


@njit(cache=True, nogil=True)
def _spread(
    values: np.ndarray,
    means: np.ndarray,
    slopes: np.ndarray,
    groups: np.ndarray,
    entries: np.ndarray,
    profiles: np.ndarray,
    terms: np.ndarray,
    coefficients: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Add up each draw's squared distance from the mean effect, with the link linearized."""
    arms = len(means)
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
