"""A fitted regression: every arm's expected outcome, and the error of each offer's effect."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from learners.features import UNKNOWN
from learners.sparse.basis import Basis, combine
from learners.sparse.links import Link, Responded
from learners.sparse.spread import Spread

_BLOCK = 4096


@dataclass(frozen=True)
class Surface:
    link: Link
    origin: float  # the outcome is origin + unit × the link's level
    unit: float
    columns: int  # of the history; a customer list may lack the last few
    basis: Basis
    coefficients: np.ndarray  # terms × arms: the baseline, then each offer's effect
    shift: np.ndarray  # by arm: stands in for the columns that only the history has
    spread: Spread

    def levels(self, codes: np.ndarray) -> np.ndarray:
        """Arms × rows."""
        levels = np.empty((len(self.shift), codes.shape[1]))
        for rows, _, _, responded in self._blocks(codes):
            levels[:, rows] = responded.level
        return self.origin + self.unit * levels

    def predict(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The levels, arms × rows, and the effects' variances, offers × rows."""
        levels = np.empty((len(self.shift), codes.shape[1]))
        variances = np.empty_like(levels[1:])
        for rows, values, sums, responded in self._blocks(codes):
            levels[:, rows] = responded.level
            variances[:, rows] = self.spread.variance(values, sums, responded)
        return self.origin + self.unit * levels, self.unit**2 * variances

    def _blocks(
        self, codes: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray, Responded]]:
        drawn, shift = self.spread.drawn, self.shift[:, None] * (len(codes) < self.columns)
        for start in range(0, codes.shape[1], _BLOCK):
            rows = slice(start, start + _BLOCK)
            block = np.full((self.columns, codes[:, rows].shape[1]), UNKNOWN, np.uint8)
            block[: len(codes)] = codes[:, rows]
            values = self.basis.values(block)
            sums = combine(values[:drawn], self.coefficients[:drawn])
            effects = sums + combine(values[drawn:], self.coefficients[drawn:])
            baselines = effects[0] + shift
            effects[0] = 0
            yield rows, values, sums, self.link.respond(baselines, effects)
