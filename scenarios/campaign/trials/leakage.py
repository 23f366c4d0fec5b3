"""Columns that give away the arm, the outcome or the id, and columns that predict the arm."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from scenarios.campaign.tables.features import Values

_SAMPLE_ROWS = 8_000
_LEVELS = 40
_FEWEST_ROWS = 8  # on each side of a match, so that it is no accident
_ROWS_TO_TELL_AN_ID = 50
_SAME = 0.98  # the correlation at which two yes-or-no columns are one
_SURE = 5.0  # standard deviations


@dataclass(frozen=True)
class Sample:
    """Some of a trial's rows, with enough of each arm and outcome to compare columns with."""

    rows: np.ndarray
    is_even: np.ndarray  # the rows that were drawn regardless of arm and outcome
    arm: np.ndarray
    conversion: np.ndarray | None
    revenue: np.ndarray | None

    @classmethod
    def of(
        cls, arm: np.ndarray, conversion: np.ndarray | None, revenue: np.ndarray | None
    ) -> "Sample":
        rows = even = np.arange(len(arm))
        if len(arm) > _SAMPLE_ROWS:
            draw = np.random.default_rng(0).choice
            rows = even = np.sort(draw(len(arm), _SAMPLE_ROWS, replace=False, shuffle=False))
            outcome = conversion if conversion is not None else revenue
            if outcome is not None and np.count_nonzero(outcome[even]) < _SAMPLE_ROWS / 10:
                rare = np.flatnonzero(outcome)
                rows = np.union1d(even, rare[:: max(1, 10 * len(rare) // _SAMPLE_ROWS)])
        conversion, revenue = (None if y is None else y[rows] for y in (conversion, revenue))
        return cls(rows, np.isin(rows, even), arm[rows], conversion, revenue)

    def disguise(self, values: Values, likeness: float = _SAME) -> str | None:
        """Which of the arm and the outcome the sampled values are under another name, if any."""
        levels, are_labels = _levels(values), not isinstance(values, np.ndarray)
        sold = None if self.revenue is None else self.revenue != 0
        for role, classes in (("arm", self.arm), ("outcome", self.conversion), ("outcome", sold)):
            if classes is None:
                continue
            counts = _crossed(levels, classes.astype(np.intp))
            # Several labels together may stand for one class. Many would match any by accident,
            # and several numbers may just lie past a threshold.
            may_be_grouped = are_labels and counts.any(axis=1).sum() <= len(levels) / 20
            if _mirrors(counts, likeness) or (may_be_grouped and _mirrors(counts.T, likeness)):
                return role
        outcomes = [y for y in (self.conversion, self.revenue) if y is not None and not are_labels]
        return "outcome" if any(_moves_with(values, outcome) for outcome in outcomes) else None

    def predicts_arm(self, values: Values) -> bool:
        """Whether the arms' shares differ by these values, far beyond chance."""
        counts = _crossed(_levels(values, bins=10)[self.is_even], self.arm[self.is_even])
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        usable = expected >= 2
        freedom = (usable.any(axis=1).sum() - 1) * (usable.any(axis=0).sum() - 1)
        if not usable.any() or freedom < 1:
            return False
        chi_square = ((counts - expected)[usable] ** 2 / expected[usable]).sum()
        # Wilson and Hilferty's cube root makes it normal.
        spread = 2 / (9 * freedom)
        return bool((np.cbrt(chi_square / freedom) - 1 + spread) / np.sqrt(spread) > _SURE)

    def is_flat_in(self, arm: int, values: Values) -> bool:
        """Whether one arm has a single value of a column that varies widely in the others."""
        levels = _levels(values)
        own, others = levels[self.arm == arm], levels[self.arm != arm]
        if not len(own) or not len(others) or np.ptp(own) > 0:
            return False
        return bool(min(len(own), len(others)) * (others != own[0]).mean() > _SURE**2)

    def comes_with_outcome(self, values: Values) -> bool:
        """Whether every conversion has a value that most rows lack, as a visit or a click does."""
        if self.conversion is None or self.conversion.sum() < 50:
            return False
        counts = _crossed(_levels(values), self.conversion.astype(np.intp))
        if counts.shape[1] < 2:
            return False
        shares = counts / counts.sum(axis=0)
        return bool(((shares[:, 0] > 0.5) & (counts[:, 1] == 0)).any())


def is_id(values: Values, rows: np.ndarray, ids: pd.Series | None) -> bool:
    """Whether a whole feature names or numbers its rows. `rows` is a sample of them."""
    if len(rows) < _ROWS_TO_TELL_AN_ID:
        return False
    if not isinstance(values, np.ndarray):
        return len(values.categories) > 0.9 * len(values)
    some = values[rows[:: len(rows) // _ROWS_TO_TELL_AN_ID]]
    if (some != np.round(some)).any() or len(np.unique(some)) < 0.9 * len(some):
        return False
    if np.ptp(values) == len(values) - 1 == len(np.unique(values)) - 1:
        return True
    if ids is None:
        return False
    named = ids.iloc[rows[:: len(rows) // _ROWS_TO_TELL_AN_ID]]
    digits = pd.to_numeric(named.str.replace(r"\D", "", regex=True), errors="coerce")
    return _moves_with(some, digits.to_numpy(dtype=float))


def _levels(values: Any, bins: int = 1) -> np.ndarray:
    """Few codes: the values themselves, or else missing, the commonest value and the rest."""
    if not isinstance(values, np.ndarray):
        return values.codes.astype(np.intp) + 1
    ordered = np.sort(values[~np.isnan(values)])
    starts = np.flatnonzero(np.diff(ordered, prepend=np.nan) != 0)
    if len(starts) <= _LEVELS:
        return np.searchsorted(ordered[starts], values)
    commonest = ordered[starts[np.diff(starts, append=len(ordered)).argmax()]]
    edges = ordered[len(ordered) * np.arange(1, bins) // bins]
    return np.select(
        [np.isnan(values), values == commonest], [0, 1], np.searchsorted(edges, values) + 2
    )


def _crossed(levels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    width = classes.max() + 1
    cells = np.bincount(levels * width + classes, minlength=(levels.max() + 1) * width)
    return cells.reshape(-1, width).astype(float)


def _mirrors(counts: np.ndarray, likeness: float) -> bool:
    """Whether one row of a cross table picks out the same customers as some of its columns."""
    total, own, sizes = counts.sum(), counts.sum(axis=1), counts.sum(axis=0)
    within = counts > sizes / 2
    both, other = (counts * within).sum(axis=1), within @ sizes
    spread = np.sqrt(own * (total - own) * other * (total - other))
    enough = np.minimum(both, total - own - other + both) >= _FEWEST_ROWS
    return bool((enough & (total * both - own * other >= likeness * spread)).any())


def _moves_with(values: np.ndarray, other: np.ndarray) -> bool:
    """Whether one is the other rescaled, reversed, logged or the like."""
    known = ~np.isnan(values + other)
    values, other = values[known], other[known]
    if len(values) < 2 * _FEWEST_ROWS or np.ptp(values) == 0 or np.ptp(other) == 0:
        return False
    correlation = abs(np.corrcoef(values, other)[0, 1])
    if correlation < 0.1 or min((other > other.min()).sum(), (other < other.max()).sum()) < 3:
        return False
    if correlation > (0.995 if np.isin(other, (0, 1)).all() else 0.99999):
        return True
    order = np.argsort(other)
    steps, other_steps = np.sign(np.diff(values[order])), np.sign(np.diff(other[order]))
    return bool((steps == other_steps).all() or (steps == -other_steps).all())
