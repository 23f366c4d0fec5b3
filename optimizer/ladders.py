"""The optimum at many budgets from two passes, for as long as no other limit binds.

As the price of money falls, each customer climbs a ladder of ever dearer options. The first pass
counts the steps by their price, which shows in what window of prices each budget runs out. The
second adds up the steps above each window, and draws the customers who have a step inside one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from optimizer.compiling import compiled
from optimizer.hashing import allows
from optimizer.ledger import COST, FIRST_COUNT, VALUE
from optimizer.prices import Relaxed, solve_among
from optimizer.problem import Problem
from optimizer.program import Program
from optimizer.screening import Kinds, kinds_at, pool
from optimizer.sweep import totals_of
from optimizer.table import Table

# A price's level is the leading bits of its float: 512 levels for each of 32 doublings.
LEVEL_BITS, DOUBLINGS = 9, 32
TOP = DOUBLINGS << LEVEL_BITS  # the level of the step onto a ladder, taken at any price
NEIGHBOURS = 300  # steps on each side of a budget's last, to make whole customers from


class Steps(NamedTuple):
    """Customer by customer, from the highest price down."""

    rows: np.ndarray
    levels: np.ndarray
    offers: np.ndarray  # where the step leads
    spends: np.ndarray  # what it adds


@dataclass(frozen=True)
class Ladders:
    unit: float  # the price at the lowest level
    windows: dict[float, tuple[int, int]]  # for each budget, its lowest and highest level
    above: dict[int, np.ndarray]  # the totals of the steps above such a highest level
    kinds: Kinds
    steps: Steps  # of those kinds

    @classmethod
    def of(cls, problem: Problem, budgets: Sequence[float]) -> Self:
        """For a problem with no weights and no segments."""
        unit = problem.usual(VALUE) / problem.usual(COST) / 2 ** (DOUBLINGS / 2)
        workers, tables = problem.workers, problem.crowd.tables
        counts, spends = np.sum(workers.map(partial(_by_level, unit), tables), axis=0)
        counts[TOP] = 0
        counts, spends = np.cumsum(counts[::-1]), np.cumsum(spends[::-1])
        last = np.interp(budgets, spends, counts)
        highs = TOP - np.searchsorted(counts[:-1], np.maximum(last - NEIGHBOURS, 0), side="right")
        lows = TOP - np.searchsorted(counts[:-1], last + NEIGHBOURS)

        windows = dict(zip(budgets, zip(lows.tolist(), highs.tolist(), strict=True), strict=True))
        inside = np.zeros(TOP + 1, np.bool_)
        for low, high in windows.values():
            inside[low : high + 1] = True
        edges = np.unique(highs)
        collect = partial(_collect, unit, inside, edges, problem.ledger.size)
        totals, parts = zip(*workers.map(collect, tables), strict=True)
        above = np.cumsum(np.sum(totals, axis=0)[::-1], axis=0)[::-1][1:]
        kinds = pool(parts)
        steps = _steps_of(kinds.table, unit)
        return cls(unit, windows, dict(zip(edges.tolist(), above, strict=True)), kinds, steps)

    def optimum(self, program: Program, budget: float) -> Relaxed | None:
        """None if the budget is not the only row that binds."""
        low, high = self.windows[budget]
        levels = self.steps.levels
        kinds = self.kinds.only(np.unique(self.steps.rows[(low <= levels) & (levels <= high)]))
        steps = _steps_of(kinds.table, self.unit)
        taken = np.bincount(steps.rows[steps.levels > high])
        choices = steps.offers[np.flatnonzero(steps.levels == TOP) + taken - 1]
        unseen = self.above[high] - totals_of(kinds.table, choices, len(program.objective))
        relaxed = solve_among(kinds, program, unseen)
        others = [row.name != "budget" for row in program.rows]
        if relaxed.found.ray is not None or relaxed.found.prices[others].any():
            return None
        return relaxed


def _by_level(unit: float, table: Table) -> np.ndarray:
    steps = _steps_of(table, unit)
    return np.array([np.bincount(steps.levels, each, TOP + 1) for each in (None, steps.spends)])


def _collect(
    unit: float, inside: np.ndarray, edges: np.ndarray, size: int, table: Table
) -> tuple[np.ndarray, Kinds]:
    """The totals of the steps from each edge to the next, and those with a step in a window."""
    steps, totals = _steps_of(table, unit), np.zeros((len(edges) + 1, size))
    _add_steps(table, steps, np.searchsorted(edges, np.arange(TOP + 1)), totals)
    rows = steps.rows[inside[steps.levels]]
    rows = rows[np.diff(rows, prepend=-1) > 0]
    return totals, kinds_at(table, rows, np.ones(len(rows)))[1]


def _steps_of(table: Table, unit: float) -> Steps:
    most = table.rows * (table.amounts[COST].shape[1] + 1)
    steps = Steps(*(np.empty(most, kind) for kind in (np.int64, np.int64, np.int16, np.float64)))
    count = _climb(table, unit, steps)
    return Steps(*(array[:count] for array in steps))


@compiled
def _climb(table: Table, unit: float, out: Steps) -> int:
    values, costs = table.amounts[VALUE], table.amounts[COST]
    eligible, pinned = table.eligible, table.pinned
    rows, offers = costs.shape
    option_values, option_costs = np.empty(offers + 1), np.empty(offers + 1)
    count = 0
    for row in range(rows):
        at = 0  # the cheapest option, and the best of those
        for option in range(offers + 1):
            value = np.float64(values[row, option - 1]) if option else 0.0
            cost = np.float64(costs[row, option - 1]) if option else 0.0
            if not allows(eligible, pinned, row, option - 1):
                value, cost = -np.inf, np.inf
            option_values[option], option_costs[option] = value, cost
            if cost < option_costs[at] or (cost == option_costs[at] and value > option_values[at]):
                at = option
        level, spend = TOP, option_costs[at]
        while True:
            out.rows[count], out.levels[count] = row, level
            out.offers[count], out.spends[count] = at - 1, spend
            count += 1
            value, cost, steepest = option_values[at], option_costs[at], 0.0
            for option in range(offers + 1):
                gain, extra = option_values[option] - value, option_costs[option] - cost
                slope = gain / extra if extra > 0 else 0.0
                at = option if slope > steepest else at
                steepest = slope if slope > steepest else steepest
            if steepest == 0:
                break
            bits = np.float64(steepest / unit).view(np.int64) - np.float64(1).view(np.int64)
            level = max(min(int(bits) >> (52 - LEVEL_BITS), level, TOP - 1), 0)
            spend = option_costs[at] - cost
    return count


@compiled
def _add_steps(table: Table, steps: Steps, groups: np.ndarray, totals: np.ndarray) -> None:
    """Each step adds the option that it leads to, and takes back the one before."""
    rows, levels, offers = steps.rows, steps.levels, steps.offers
    costs, to_spend = table.amounts[COST], (totals.shape[1] - FIRST_COUNT) // 2
    for at in range(len(rows)):
        group, count = groups[levels[at]], FIRST_COUNT + 1 + offers[at]
        cost = costs[rows[at], offers[at]] if offers[at] >= 0 else 0.0
        totals[group, count] += 1
        totals[group, count + to_spend] += cost
        if at + 1 < len(rows) and levels[at + 1] < TOP:
            totals[groups[levels[at + 1]], count] -= 1
            totals[groups[levels[at + 1]], count + to_spend] -= cost
    for index in range(FIRST_COUNT):
        amount, before = table.amounts[index], 0.0
        for at in range(len(rows) if len(amount) else 0):
            after = np.float64(amount[rows[at], offers[at]]) if offers[at] >= 0 else 0.0
            totals[groups[levels[at]], index] += after - (before if levels[at] < TOP else 0.0)
            before = after
