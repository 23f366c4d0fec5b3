"""An objective and rows over the totals, scaled for the solver."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from optimizer.ledger import COST, FIRST_COUNT, VALUE
from optimizer.limits import Limits
from optimizer.problem import Problem
from optimizer.rows import Row, Terms, rows_of
from optimizer.sweep import Pricing

# Both are relative to a usual customer's gain. Thrift sends ties to the cheaper option, and the
# jitter settles what is left.
THRIFT = 2.0**-28
JITTER = 2.0**-37


class Matrix(NamedTuple):
    """The rows' coefficients, sorted by the total that they multiply."""

    starts: np.ndarray
    rows: np.ndarray
    totals: np.ndarray
    coefficients: np.ndarray


@dataclass(frozen=True)
class Program:
    """Maximize objective · totals, where matrix · totals ≤ ceilings."""

    rows: Sequence[Row]
    objective: np.ndarray
    nudged: Pricing  # the objective with its tie-breaks, at no prices
    matrix: Matrix
    ceilings: np.ndarray
    step: float  # the objective of any plan in whole customers is a multiple of this, or it is 0
    scales: np.ndarray  # each row was divided by this, to make a usual coefficient about 1

    def less(self, used: np.ndarray) -> Program:
        """What is left of the rows when that much of each is used up."""
        return replace(self, ceilings=self.ceilings - used)

    def size(self, totals: np.ndarray) -> float:
        """How large the objective's terms are, for relative gaps."""
        return float(np.abs(self.objective) @ np.abs(totals))

    def usage(self, totals: np.ndarray) -> np.ndarray:
        return self._by_row(self.matrix.coefficients * totals[self.matrix.totals])

    def extent(self, totals: np.ndarray) -> np.ndarray:
        """How large the numbers in each row are, for relative tolerances."""
        sizes = np.abs(self.matrix.coefficients * totals[self.matrix.totals])
        return self._by_row(sizes) + np.abs(self.ceilings) + 1e-3

    def charges(self, prices: np.ndarray) -> np.ndarray:
        """What the prices put on each total."""
        charged = self.matrix.coefficients * prices[self.matrix.rows]
        return np.bincount(self.matrix.totals, charged, len(self.objective)).astype(np.float64)

    def pricing(self, prices: np.ndarray) -> Pricing:
        return self.nudged._replace(weights=self.nudged.weights - self.charges(prices))

    def plain(self, weights: np.ndarray) -> Pricing:
        """Scores with no tie-breaks, as a proof needs."""
        return self.nudged._replace(weights=weights, jitter=0.0)

    def _by_row(self, terms: np.ndarray) -> np.ndarray:
        return np.bincount(self.matrix.rows, terms, len(self.rows)).astype(np.float64)


def program_of(problem: Problem, limits: Limits, whole: bool) -> Program:
    rows = rows_of(limits, problem.ledger, problem.heads)
    return build_program(problem, goal_of(rows), rows, whole)


def goal_of(rows: Sequence[Row]) -> Terms:
    """The most value or, under a target, the least spend."""
    return {COST: -1.0} if any(row.key == "target" for row in rows) else {VALUE: 1.0}


def build_program(problem: Problem, goal: Terms, rows: Sequence[Row], whole: bool) -> Program:
    size = problem.ledger.size
    usual = [problem.usual(amount) for amount in range(FIRST_COUNT)]

    def amount_in(total: int) -> int | None:
        if total < FIRST_COUNT:
            return total
        return COST if total >= problem.ledger.spend_at(0, 0) else None

    def scale_of(total: int, coefficient: float) -> float:
        amount = amount_in(total)
        return abs(coefficient) * (1.0 if amount is None else usual[amount])

    entries, scales = [], np.ones(len(rows))
    for index, row in enumerate(rows):
        terms = row.terms.items()
        scale = scales[index] = 2.0 ** round(np.log2(max(scale_of(*term) for term in terms)))
        entries += [(total, index, coefficient / scale) for total, coefficient in terms]
    totals, indices, coefficients = np.array(sorted(entries)).reshape(-1, 3).T
    starts = np.searchsorted(totals, np.arange(size + 1))
    matrix = Matrix(starts, indices.astype(np.int64), totals.astype(np.int64), coefficients.copy())
    ceilings = np.array([_ceiling(problem, row, whole) for row in rows])
    # A budget that equals the sum of the segments' would take a price that belongs to them.
    implied = _is_implied_budget(problem, rows, ceilings)
    ceilings = np.where(implied, ceilings + np.abs(ceilings) + scales, ceilings) / scales

    objective = np.zeros(size)
    objective[list(goal)] = list(goal.values())
    main = max(goal, key=lambda total: scale_of(total, goal[total]))
    typical, lead = scale_of(main, goal[main]), amount_in(main)
    second, sign = (VALUE, 1) if lead == COST else (COST, -1)
    weights = objective.copy()
    large = max(problem.usual(second, 0.9), 1e-4 * problem.largest[second])
    weights[second] += sign * THRIFT * typical / large
    lead_weight = 0.0 if lead is None else abs(goal[main])
    nudged = Pricing(weights, lead or VALUE, lead_weight, typical, JITTER, problem.seed)
    step = 0.0
    alike = len({(amount_in(total), abs(weight)) for total, weight in goal.items()}) == 1
    if whole and alike:
        step = abs(goal[main]) * (1.0 if lead is None else problem.step(lead))
    return Program(rows, objective, nudged, matrix, ceilings, step, scales)


def _is_implied_budget(problem: Problem, rows: Sequence[Row], ceilings: np.ndarray) -> np.ndarray:
    """Whether each row is an overall budget that the budgets of one column's segments keep."""
    ledger = problem.ledger
    caps = np.where(problem.heads > 0, np.inf, 0.0)
    for row, ceiling in zip(rows, ceilings.tolist(), strict=True):
        spends = tuple(ledger.spend_at(row.slot, option) for option in range(1, ledger.options))
        if row.key == "budget" and row.totals == spends:
            caps[row.slot] = min(caps[row.slot], ceiling)
    most = min(
        (
            math.fsum(caps[first - 1 : first + len(ledger.segment_labels[column])])
            for column, first in ledger.first_slots.items()
        ),
        default=np.inf,
    )
    overall = np.array([row.key == "budget" and row.totals == (COST,) for row in rows], np.bool_)
    return overall & (most <= ceilings + 1e-13 * np.abs(ceilings))


def _ceiling(problem: Problem, row: Row, whole: bool) -> float:
    """Whole customers cannot use the 3 of a budget of 103 when every cost is a multiple of 5."""
    ceiling = row.ceiling(whole)
    if whole and ceiling and row.amount is not None and (step := problem.step(row.amount)):
        steps = ceiling / step
        return min(ceiling, step * np.floor(steps + 1e-12 * abs(steps)))
    return ceiling
