"""Terms as functions of a customer: products of up to three shapes, centred and scaled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from learners.sparse.shapes import Catalogue

Term = tuple[int, ...]  # shapes of the catalogue, ascending; none is the constant
DEGREE = 3


@dataclass(frozen=True)
class Basis:
    features: np.ndarray  # terms × DEGREE; -1 past a term's last factor
    tables: np.ndarray  # terms × DEGREE × WIDTH
    centres: np.ndarray

    @classmethod
    def raw(cls, terms: Sequence[Term], catalogue: Catalogue) -> Basis:
        shapes = padded(terms)
        own = shapes % catalogue.count
        tables = catalogue.tables[own]
        mirrored = shapes >= catalogue.count
        tables[mirrored] = 1 - tables[mirrored]
        features = np.where(shapes < 0, -1, catalogue.feature[own])
        return cls(features, tables, np.zeros(len(terms), np.float32))

    def standardized(self, codes: np.ndarray) -> tuple[Basis, np.ndarray]:
        """With mean 0 and a spread near 1 on these rows, and what each term was divided by."""
        values = self.values(codes)
        constant = self.features[:, 0] < 0
        centres = values.mean(axis=1) * ~constant
        # The floor keeps a rare indicator from expecting a huge coefficient.
        scales = np.where(constant, np.float32(1), np.sqrt(values.var(axis=1) + 0.01))
        tables = self.tables.copy()
        tables[:, 0] /= scales[:, None]
        return replace(self, tables=tables, centres=centres / scales), scales

    def take(self, terms: np.ndarray) -> Basis:
        return Basis(self.features[terms], self.tables[terms], self.centres[terms])

    def joined(self, other: Basis) -> Basis:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Basis(*(np.concatenate(pair) for pair in pairs))

    def values(self, codes: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """Terms × rows."""
        start, stop, _ = rows.indices(codes.shape[1])
        values = np.empty((len(self.centres), stop - start), np.float32)
        _evaluate(self.features, self.tables, self.centres, codes, start, values)
        return values


def padded(terms: Sequence[Term]) -> np.ndarray:
    return np.array([(*term, -1, -1, -1)[:DEGREE] for term in terms], np.intp).reshape(-1, DEGREE)


def combine(values: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """`coefficients.T @ values`, but rounded alike for a row alone or in any batch."""
    sums = np.zeros((coefficients.shape[1], values.shape[1]), np.float32)
    _combine(values, coefficients, sums)
    return sums


@njit(cache=True, nogil=True)
def _evaluate(
    features: np.ndarray,
    tables: np.ndarray,
    centres: np.ndarray,
    codes: np.ndarray,
    start: int,
    values: np.ndarray,
) -> None:
    rows = values.shape[1]
    for term in range(len(values)):
        out, centre = values[term], centres[term]
        for row in range(rows):
            out[row] = 1
        for factor in range(DEGREE):
            if features[term, factor] >= 0:
                code, table = codes[features[term, factor], start:], tables[term, factor]
                for row in range(rows):
                    out[row] *= table[code[row]]
        for row in range(rows):
            out[row] -= centre


@njit(cache=True, nogil=True)
def _combine(values: np.ndarray, coefficients: np.ndarray, sums: np.ndarray) -> None:
    for term in range(len(values)):
        for column in range(len(sums)):
            coefficient, value, out = coefficients[term, column], values[term], sums[column]
            if coefficient != 0:
                for row in range(len(out)):
                    out[row] += coefficient * value[row]
