"""The exact optimum of the relaxed problem, in a few passes over the customers.

A pass at the current prices gives exact totals, and a stand-in for the crowd that is exact near
those prices. Solving the stand-in gives better prices. They are final when a pass finds that they
meet every row, with none priced that has room to spare.
"""

from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from optimizer.blocks import Threads
from optimizer.columns import columns_of
from optimizer.problem import WHOLE_UP_TO, Problem
from optimizer.program import Program
from optimizer.rule import Splits, spread_totals
from optimizer.screening import EVERYTHING, Crowd, Kinds, cast_net
from optimizer.simplex import optimize
from optimizer.sweep import best_choices, totals_of
from optimizer.table import Table, frozen

TOLERANCE = 1e-10  # relative to a row's extent
LARGEST_STAND_IN = 200_000  # kinds, unless that fails to settle the prices


@dataclass(frozen=True)
class Prices:
    """The optimum or, if `ray` is set, the proof that no plan meets the rows."""

    prices: np.ndarray
    true_prices: np.ndarray  # without the tie-breaks: for bounds, and what a limit costs
    splits: Splits
    ray: np.ndarray | None


@dataclass(frozen=True)
class Relaxed:
    """The prices, and the last pass."""

    found: Prices
    totals: np.ndarray  # with ties split in their shares
    kinds: Kinds  # drawn around the prices
    least_margin_outside: float  # of the customers who were not drawn for certain
    best: np.ndarray  # the totals if ties go unsplit
    screened: list[Any] | None  # handles to each block's `Screened`, where a pass was made

    @property
    def complete(self) -> bool:
        return self.least_margin_outside == np.inf


def find_prices(problem: Problem, program: Program, start: np.ndarray | None = None) -> Relaxed:
    sample = problem.sample
    prices = np.zeros(len(program.rows)) if start is None else start
    found = _solve(sample.table, program, prices, warm=start is not None)
    if not problem.sampled:
        return _complete(sample, program, found, None)
    if found.ray is None:
        prices = found.prices
    return _settle(problem.crowd, program, sample, prices)


def widen(crowd: Crowd, program: Program, relaxed: Relaxed, size: int) -> Relaxed:
    """The same optimum after a new pass that draws about `size` kinds, or all there are."""
    pricing = program.pricing(relaxed.found.prices)
    everyone = relaxed.complete or crowd.rows <= size
    net = EVERYTHING if everyone else cast_net(relaxed.kinds, pricing, size, pricing.seed)
    best, kinds, screened = crowd.screen(pricing, net)
    return Relaxed(relaxed.found, relaxed.totals, kinds, net.least_margin(pricing), best, screened)


def _stand_in_size(rows: int, program: Program) -> int:
    limits = len(program.rows)
    return int(
        max(min(1.5 * rows ** (2 / 3) * limits ** (1 / 3), LARGEST_STAND_IN), 20 * limits, 600)
    )


def _solve(table: Table, program: Program, prices: np.ndarray, warm: bool = True) -> Prices:
    """Solve a table that is in memory, through a smaller stand-in if that saves time."""
    size = _stand_in_size(table.rows, program)
    if table.rows <= max(WHOLE_UP_TO, 3 * size):
        return _solve_directly(table, program, prices)
    if not warm:
        rows = np.flatnonzero(table.tie <= np.partition(table.tie, size)[size])
        weight = table.weight[rows] * (table.weight.sum() / table.weight[rows].sum())
        rough = _solve(table.take(rows, table.tie[rows], weight), program, prices, warm=False)
        prices = rough.prices if rough.ray is None else prices
    crowd = Crowd([table], Threads(1), table.rows, table.weight.sum())
    return _settle(crowd, program, Kinds(table, table.weight, np.ones(table.rows)), prices).found


def _solve_directly(table: Table, program: Program, prices: np.ndarray) -> Prices:
    columns = columns_of(table, program)
    vertex = optimize(columns, program.ceilings, prices)
    # Besides the split kinds, rounding may leave a few that a pass would decide otherwise.
    choices = best_choices(table, program.pricing(vertex.prices))[0]
    tied = np.zeros(table.rows, np.bool_)
    tied[vertex.split] = True
    tied[columns.kinds[(vertex.amounts > 0) & (columns.offers != choices[columns.kinds])]] = True
    kinds = np.flatnonzero(tied)
    kinds = kinds[np.argsort(table.tie[kinds])]
    shares = np.zeros((len(kinds), table.amounts[0].shape[1] + 1))
    for line, kind in zip(shares, kinds.tolist(), strict=True):
        own = slice(columns.firsts[kind], columns.firsts[kind + 1])
        line[columns.offers[own] + 1] = vertex.amounts[own]
    shares /= shares.sum(axis=1, keepdims=True)
    return Prices(vertex.prices, vertex.true_prices, Splits(table.tie[kinds], shares), vertex.ray)


def _settle(crowd: Crowd, program: Program, guide: Kinds, prices: np.ndarray) -> Relaxed:
    size, found = float(_stand_in_size(crowd.rows, program)), None
    for passes in count(1):
        pricing = program.pricing(prices)
        stream = pricing.seed + crowd.rows + passes
        whole = 2 * size >= crowd.rows
        net = EVERYTHING if whole else cast_net(guide, pricing, int(size), stream)
        best, kinds, screened = crowd.screen(pricing, net)
        table = kinds.table
        solve = _solve if table.rows < 0.7 * crowd.rows else _solve_directly
        if net is EVERYTHING:
            return _complete(kinds, program, solve(table, program, prices), screened)

        choices = best_choices(table, pricing)[0]
        if found is not None and found.ray is None:
            totals = best + _from_splits(table, choices, found.splits, len(best))
            spare = (program.ceilings - program.usage(totals)) / program.extent(totals)
            if np.all(np.where(prices > 0, np.abs(spare), -spare) <= TOLERANCE):
                return Relaxed(found, totals, kinds, net.least_margin(pricing), best, screened)

        unseen = program.usage(best - totals_of(table, choices, len(best)))
        found = solve(table, replace(program, ceilings=program.ceilings - unseen), prices)
        if found.ray is not None and _proves_infeasible(crowd, program, found.ray):
            return Relaxed(found, best, kinds, 0.0, best, screened)
        guide, prices = kinds, found.prices
        if passes > 1:
            size *= 2 if found.ray is not None or passes > 3 else 1.2
    raise AssertionError("unreachable")


def _complete(kinds: Kinds, program: Program, found: Prices, screened: list[Any] | None) -> Relaxed:
    """`screened` may come from earlier prices, since every customer is among the kinds."""
    table, size = kinds.table, len(program.objective)
    choices = best_choices(table, program.pricing(found.prices))[0]
    best = totals_of(table, choices, size)
    rows, shares = found.splits.find(table.tie)
    weight = table.weight.copy()
    weight[rows] = 0
    totals = totals_of(table._replace(weight=frozen(weight)), choices, size)
    totals += spread_totals(table, rows, shares * table.weight[rows, None], size)
    return Relaxed(found, totals, kinds, np.inf, best, screened)


def _from_splits(table: Table, choices: np.ndarray, splits: Splits, size: int) -> np.ndarray:
    """What splitting the ties changes in the totals."""
    rows, shares = splits.find(table.tie)
    shares[np.arange(len(rows)), choices[rows] + 1] -= 1
    return spread_totals(table, rows, shares * table.weight[rows, None], size)


def _proves_infeasible(crowd: Crowd, program: Program, ray: np.ndarray) -> bool:
    """Whether this blend of the rows is broken even by the plan that suits it best."""
    totals = crowd.best_totals(program.plain(-program.charges(ray)))
    excess = ray @ (program.usage(totals) - program.ceilings)
    return bool(excess > TOLERANCE * (ray @ program.extent(totals)))
