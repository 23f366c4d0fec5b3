"""Columns that give away the arm, the outcome or the id, and columns that predict the arm."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from scenarios.campaign.tables.features import Values

_SAMPLE_ROWS = 8_000
_RARE_ROWS = 400  # conversions, if the history has that many
_LEVELS = 40
_FEWEST_ROWS = 8  # on each side of a match, so that it is no accident
_ROWS_TO_TELL_AN_ID = 50
_FEWEST_CONVERSIONS = 50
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
    ) -> Sample:
        rows = even = np.arange(len(arm))
        if len(arm) > _SAMPLE_ROWS:
            draw = np.random.default_rng(0).choice
            rows = even = np.sort(draw(len(arm), _SAMPLE_ROWS, replace=False, shuffle=False))
            outcome = conversion if conversion is not None else revenue
            if outcome is not None and np.count_nonzero(outcome[even]) < _RARE_ROWS:
                rare = np.flatnonzero(outcome != 0)
                rows = np.union1d(even, rare[:: max(1, len(rare) // _RARE_ROWS)])
        conversion, revenue = (None if y is None else y[rows] for y in (conversion, revenue))
        return cls(rows, np.isin(rows, even, kind="table"), arm[rows], conversion, revenue)

    def compare(self, values: Values) -> Comparison:
        """`values` are a column's in the sampled rows."""
        return Comparison(self, values, _levels(values))


@dataclass(frozen=True)
class Comparison:
    """One column set against the arms and outcomes of a sample."""

    sample: Sample
    values: Values
    levels: np.ndarray

    def disguise(self, likeness: float = _SAME) -> str | None:
        """Which of the arm and the outcome the column is under another name, if any."""
        sample, levels, values = self.sample, self.levels, self.values
        are_labels = not isinstance(values, np.ndarray)
        sold = None if sample.revenue is None else sample.revenue != 0
        for role, classes in (
            ("arm", self.sample.arm),
            ("outcome", sample.conversion),
            ("outcome", sold),
        ):
            if classes is None:
                continue
            counts = _crossed(levels, classes.astype(np.intp))
            # Several labels together may stand for one class. Many would match any by accident,
            # and several numbers may just lie past a threshold.
            may_be_grouped = are_labels and counts.any(axis=1).sum() <= len(levels) / 20
            if _mirrors(counts, likeness) or (may_be_grouped and _mirrors(counts.T, likeness)):
                return role
        outcomes = [
            y for y in (sample.conversion, sample.revenue) if y is not None and not are_labels
        ]
        return "outcome" if any(_moves_with(values, outcome) for outcome in outcomes) else None

    def predicts_arm(self) -> bool:
        """Whether the arms' shares differ by these values, far beyond chance."""
        even = self.sample.is_even
        counts = _crossed(_levels(self.values, bins=10)[even], self.sample.arm[even])
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        usable = expected >= 2
        freedom = (usable.any(axis=1).sum() - 1) * (usable.any(axis=0).sum() - 1)
        if not usable.any() or freedom < 1:
            return False
        chi_square = ((counts - expected)[usable] ** 2 / expected[usable]).sum()
        # Wilson and Hilferty's cube root makes it normal.
        spread = 2 / (9 * freedom)
        return bool((np.cbrt(chi_square / freedom) - 1 + spread) / np.sqrt(spread) > _SURE)

    def is_flat_in(self, arm: int) -> bool:
        """Whether one arm has a single value of a column that varies widely in the others."""
        own, others = self.levels[self.sample.arm == arm], self.levels[self.sample.arm != arm]
        if not len(own) or not len(others) or np.ptp(own) > 0:
            return False
        return bool(min(len(own), len(others)) * (others != own[0]).mean() > _SURE**2)

    def comes_with_outcome(self) -> bool:
        """Whether every conversion has a value that most rows lack, as a visit or a click does."""
        conversion = self.sample.conversion
        if conversion is None or conversion.sum() < _FEWEST_CONVERSIONS:
            return False
        counts = _crossed(self.levels, conversion.astype(np.intp))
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
    rows = rows[:: len(rows) // _ROWS_TO_TELL_AN_ID]
    some = values[rows]
    if (some != np.round(some)).any() or len(np.unique(some)) < 0.9 * len(some):
        return False
    looks_so = np.ptp(values) == len(values) - 1
    if ids is not None and not looks_so:
        digits = np.array(
            [float(re.sub("[^0-9]", "", ids.iat[row])[-18:] or "nan") for row in rows]
        )
        if (some == digits).all():
            return True
        looks_so = _moves_with(some, digits)
    # Tenure may rise with the id too, but then customers share its values.
    return bool(looks_so) and len(np.unique(values)) == len(values)


def _levels(values: Any, bins: int = 1) -> np.ndarray:
    """Few codes: the values themselves, or else missing, the commonest value and the rest."""
    if not isinstance(values, np.ndarray):
        return values.codes.astype(np.intp) + 1
    ordered = np.sort(values[~np.isnan(values)])
    starts = np.flatnonzero(np.diff(ordered, prepend=np.nan) != 0)
    if len(starts) <= _LEVELS:
        return np.searchsorted(ordered[starts], values)
    commonest = ordered[starts[np.diff(starts, append=len(ordered)).argmax()]]
    levels = np.full(len(values), 2)
    for edge in ordered[len(ordered) * np.arange(1, bins) // bins]:
        levels += values > edge
    levels[values == commonest] = 1
    levels[np.isnan(values)] = 0
    return levels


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
