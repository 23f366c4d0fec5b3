"""Features as numbers: one byte per value for the default learner, one-hot for the named ones."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from learners.contract import LearningError

WIDTH = 128  # codes per feature
MISSING = 0
UNKNOWN = WIDTH - 1  # a column that only the history has
LEVELS = WIDTH - 2

# Half the cuts hold equal shares, for sharp steps; half follow normal scores, for the tails.
_CUTS = np.sort(
    np.concatenate(
        [
            np.linspace(0, 1, 72)[1:-1],
            [NormalDist().cdf(score) for score in np.linspace(-3.3, 3.3, LEVELS - 72)],
        ]
    )
)


@dataclass(frozen=True)
class Column:
    """How one feature is cut into at most LEVELS bins, coded from 1."""

    name: str
    labels: tuple[str, ...] | None  # a category's levels, commonest first
    edges: np.ndarray  # a number's cuts
    values: np.ndarray  # a number's mean in each bin

    @classmethod
    def learn(cls, name: str, column: pd.Series) -> Column:
        if isinstance(column.dtype, pd.CategoricalDtype):
            counts = column.value_counts().loc[lambda count: count > 0]
            ranked = sorted(counts.items(), key=lambda item: (-item[1], str(item[0])))
            labels = tuple(str(label) for label, _ in ranked[:LEVELS])
            return cls(name, labels, np.empty(0), np.empty(0))
        numbers = column.to_numpy(float)
        numbers = np.sort(numbers[np.isfinite(numbers)])
        if not len(numbers):
            return cls(name, None, np.empty(0), np.zeros(1))
        starts = np.flatnonzero(numbers[1:] > numbers[:-1]) + 1
        if len(starts) >= LEVELS:
            # A cut that falls inside a run of ties gives that value a bin of its own.
            at = numbers[(_CUTS * len(numbers)).astype(int)]
            first = np.r_[True, at[1:] > at[:-1]]
            starts = np.where(
                first, np.searchsorted(numbers, at), np.searchsorted(numbers, at, "right")
            )
            starts = np.unique(starts[(starts > 0) & (starts < len(numbers))])
        bounds = np.r_[0, starts]
        means = np.add.reduceat(numbers, bounds) / np.diff(bounds, append=len(numbers))
        return cls(name, None, numbers[starts - 1] / 2 + numbers[starts] / 2, means)

    def codes(self, column: pd.Series) -> np.ndarray:
        if self.labels is not None:
            held = column.astype("category").cat
            known = pd.Index(self.labels, dtype=str).get_indexer(held.categories.astype(str))
            return np.append(known + 1, MISSING).astype(np.uint8)[held.codes.to_numpy()]
        numbers = column.to_numpy(float)
        return np.where(np.isnan(numbers), MISSING, np.searchsorted(self.edges, numbers) + 1)


def learn_columns(frame: pd.DataFrame | None) -> tuple[Column, ...]:
    if frame is None:
        return ()
    return tuple(Column.learn(name, frame[name]) for name in frame.columns)


def encode(columns: tuple[Column, ...], frame: pd.DataFrame) -> np.ndarray:
    """The bin of every value, features × rows."""
    absent = [column.name for column in columns if column.name not in frame.columns]
    if absent:
        raise LearningError(f"The customers lack the features {absent}. Add those columns.")
    codes = np.empty((len(columns), len(frame)), np.uint8)
    for row, column in zip(codes, columns, strict=True):
        row[:] = column.codes(frame[column.name])
    return codes


@dataclass(frozen=True)
class OneHot:
    """A matrix with no NaN and at least one column, which any regressor accepts."""

    columns: tuple[Column, ...]
    fills: tuple[float, ...]
    flagged: tuple[bool, ...]  # the history had missing values, so missing gets a column

    @classmethod
    def learn(cls, frame: pd.DataFrame) -> OneHot:
        columns = learn_columns(frame)
        fills = [float(np.median(c.values)) if c.labels is None else 0.0 for c in columns]
        return cls(columns, tuple(fills), tuple(bool(flag) for flag in frame.isna().any()))

    def matrix(self, frame: pd.DataFrame) -> np.ndarray:
        parts = []
        for column, fill, flagged in zip(self.columns, self.fills, self.flagged, strict=True):
            series = frame[column.name]
            if column.labels is not None:
                parts.append(column.codes(series)[:, None] == np.arange(1, len(column.labels) + 1))
                continue
            numbers = series.to_numpy(float)
            parts.append(np.where(np.isfinite(numbers), numbers, fill))
            if flagged:
                parts.append(np.isnan(numbers))
        matrix = np.column_stack([np.empty((len(frame), 0)), *parts])
        return matrix if matrix.shape[1] else np.zeros((len(frame), 1))
