"""The exact optimum of the relaxed problem, in a few passes over the customers.

A pass at the current prices gives exact totals, and a stand-in for the crowd that is exact near
those prices. Solving the stand-in gives better prices. They are final when a pass finds that they
meet every row, with none priced that has room to spare.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from optimizer.blocks import Threads
from optimizer.columns import columns_of
from optimizer.problem import WHOLE_UP_TO, Problem
from optimizer.program import Program
from optimizer.rule import Splits, spread_totals
from optimizer.screening import EVERYTHING, Crowd, Kinds, Pass, best_totals, cast_net
from optimizer.simplex import optimize
from optimizer.sweep import Swept, best_choices, sweep, totals_of
from optimizer.table import Table, frozen

TOLERANCE = 1e-10  # relative to a row's extent
LARGEST_STAND_IN = 200_000  # kinds, unless that fails to settle the prices
LARGEST_PART = 0.4  # of the crowd, for a partial pass to be worth it
MOST_RAYS = 4  # false proofs of a conflict that are corrected, before a larger stand-in is drawn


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
    moved: np.ndarray | None = None  # if unconfirmed, the kinds that changed since that pass

    @property
    def complete(self) -> bool:
        return self.least_margin_outside == np.inf


def find_prices(problem: Problem, program: Program) -> Relaxed:
    """The optimum, confirmed on every customer."""
    return next(optima(problem, program, hasty=False))


def optima(
    problem: Problem, program: Program, hasty: bool, nearby: Relaxed | None = None
) -> Iterator[Relaxed]:
    """Ends with the optimum. If `hasty`, likely ones come first, before a pass confirms them.

    `nearby` is the optimum of a like program, which shows where the sample errs.
    """
    sample = problem.sample
    if not problem.sampled:
        found = _solve(sample.table, program, np.zeros(len(program.rows)))
        return iter([_complete(sample, program, found, None)])
    if nearby is None:
        prices = _rough_prices(sample.table, program)
    else:
        prices = nearby.found.prices
        unseen = program.usage(nearby.best - best_totals(program.pricing(prices), sample.table))
        found = _solve(sample.table, program.less(unseen), prices)
        prices = found.prices if found.ray is None else prices
    return _settle(problem.crowd, program, sample, prices, hasty)


def widen(crowd: Crowd, program: Program, relaxed: Relaxed, size: int) -> Relaxed:
    """The same optimum after a new pass that draws about `size` kinds, or all there are."""
    pricing = program.pricing(relaxed.found.prices)
    everyone = relaxed.complete or crowd.rows <= size
    net = (
        EVERYTHING
        if everyone
        else cast_net(relaxed.kinds, pricing, size, pricing.seed, relaxed.best)
    )
    best, kinds, screened = crowd.screen(pricing, net)
    return Relaxed(relaxed.found, relaxed.totals, kinds, net.least_margin(pricing), best, screened)


def _stand_in_size(rows: int, program: Program) -> int:
    limits = len(program.rows)
    return int(
        max(min(1.5 * rows ** (2 / 3) * limits ** (1 / 3), LARGEST_STAND_IN), 20 * limits, 600)
    )


def _is_small(table: Table, program: Program) -> bool:
    return table.rows <= max(
        WHOLE_UP_TO, (3 + len(program.rows) / 5) * _stand_in_size(table.rows, program)
    )


def _rough_prices(table: Table, program: Program) -> np.ndarray:
    """The prices of a sample, or zeros if it cannot meet the rows."""
    prices = np.zeros(len(program.rows))
    if not _is_small(table, program):
        size = _stand_in_size(table.rows, program)
        rows = np.flatnonzero(table.tie <= np.partition(table.tie, size)[size])
        weight = table.weight[rows] * (table.weight.sum() / table.weight[rows].sum())
        prices = _rough_prices(table.take(rows, table.tie[rows], weight), program)
    found = _solve(table, program, prices)
    return found.prices if found.ray is None else prices


def _solve(table: Table, program: Program, prices: np.ndarray) -> Prices:
    """Solve a table that is in memory, through a smaller stand-in if that saves time."""
    if _is_small(table, program):
        return _solve_directly(table, program, prices)
    crowd = Crowd([table], Threads(1), table.rows, table.weight.sum())
    guide = Kinds(table, table.weight, np.ones(table.rows))
    return next(_settle(crowd, program, guide, prices, hasty=False)).found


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


def _settle(
    crowd: Crowd, program: Program, guide: Kinds, prices: np.ndarray, hasty: bool
) -> Iterator[Relaxed]:
    """The crowd's optimum, from prices near it and a `guide` that was drawn from the crowd."""
    usual, found, best = float(_stand_in_size(crowd.rows, program)), None, None
    # With one limit, a partial pass makes up for a small first stand-in at less cost.
    size = usual / 2 if hasty and len(program.rows) == 1 else usual
    for passes in count(1):
        pricing = program.pricing(prices)
        stream = pricing.seed + crowd.rows + passes
        whole = 2 * size >= crowd.rows
        net = EVERYTHING if whole else cast_net(guide, pricing, int(size), stream, best)
        best, kinds, screened = last = crowd.screen(pricing, net)
        table = kinds.table
        if net is EVERYTHING:
            yield _complete(kinds, program, _solve_part(crowd, table, program, prices), screened)
            return

        choices, _, seen = sweep(table, pricing)
        if found is not None and found.ray is None:
            totals = best + _from_splits(table, choices, found.splits, len(best))
            spare = (program.ceilings - program.usage(totals)) / program.extent(totals)
            if np.all(np.where(prices > 0, np.abs(spare), -spare) <= TOLERANCE):
                yield Relaxed(found, totals, kinds, net.least_margin(pricing), best, screened)
                return

        found, impossible = _solve_stand_in(
            crowd, table, program, program.usage(best - seen), prices
        )
        if impossible:
            yield Relaxed(found, best, kinds, 0.0, best, screened)
            return
        if hasty and found.ray is None:
            yield from _likely(crowd, program, last, prices, found, int(size))
        guide, prices, size = kinds, found.prices, max(size, usual)
        if passes > 1:
            size *= 2 if found.ray is not None or passes > 3 else 1.2


def _likely(
    crowd: Crowd, program: Program, last: Pass, prices: np.ndarray, found: Prices, size: int
) -> Iterator[Relaxed]:
    """The stand-in's optimum, if nobody whom it only samples would change their choice."""
    before, moved = _changes(last.kinds, program, prices, found)
    if not last.kinds.exact[moved].all():
        # The stand-in shows how far the changes reach. A pass over those customers alone is cheap.
        prices, pricing = found.prices, program.pricing(found.prices)
        net = cast_net(last.kinds, pricing, size // 2, ~pricing.seed - 1, last.best)
        cut = 2.5 * float(before.distances[moved].max()) + np.sqrt(net.reach)
        if np.average(before.distances <= cut, weights=last.kinds.table.weight) > LARGEST_PART:
            return
        last = crowd.rescreen(pricing, net, last, cut)
        unseen = program.usage(last.best - best_totals(pricing, last.kinds.table))
        found = _solve(last.kinds.table, program.less(unseen), prices)
        before, moved = _changes(last.kinds, program, prices, found)
    if found.ray is None and last.kinds.exact[moved].all():
        relaxed = _with_unseen(last.kinds, program, found, last.best - before.totals)
        yield replace(relaxed, screened=last.screened, moved=moved)


def solve_among(kinds: Kinds, program: Program, unseen: np.ndarray) -> Relaxed:
    """The optimum, if all the other customers keep choices that add up to `unseen`."""
    found = _solve(kinds.table, program.less(program.usage(unseen)), np.zeros(len(program.rows)))
    return _with_unseen(kinds, program, found, unseen)


def _with_unseen(kinds: Kinds, program: Program, found: Prices, unseen: np.ndarray) -> Relaxed:
    own = _complete(kinds, program, found, None)
    return Relaxed(found, own.totals + unseen, kinds, 0.0, own.best + unseen, None)


def _changes(
    kinds: Kinds, program: Program, prices: np.ndarray, found: Prices
) -> tuple[Swept, np.ndarray]:
    """The kinds at the old prices, and which of them change or split at the new ones."""
    before = sweep(kinds.table, program.pricing(prices))
    moved = best_choices(kinds.table, program.pricing(found.prices))[0] != before.choices
    moved[found.splits.find(kinds.table.tie)[0]] = True
    return before, np.flatnonzero(moved)


def _solve_stand_in(
    crowd: Crowd, table: Table, program: Program, unseen: np.ndarray, prices: np.ndarray
) -> tuple[Prices, bool]:
    """Better prices, and whether they come with a ray that holds for the whole crowd.

    `unseen` is how much more of each row the crowd uses than its stand-in, at the old prices.
    """
    for _ in range(MOST_RAYS):
        found = _solve_part(crowd, table, program.less(unseen), prices)
        if found.ray is None:
            break
        blend = program.plain(-program.charges(found.ray))
        utmost = crowd.best_totals(blend)
        excess = found.ray @ (program.usage(utmost) - program.ceilings)
        if excess > TOLERANCE * (found.ray @ program.extent(utmost)):
            return found, True
        # Only the stand-in cannot meet these rows: `unseen` does not hold so far from the prices.
        missed = program.usage(utmost - best_totals(blend, table))
        unseen = np.where(found.ray > 0, np.minimum(unseen, missed), unseen)
    return found, False


def _solve_part(crowd: Crowd, table: Table, program: Program, prices: np.ndarray) -> Prices:
    """A table that is most of its crowd would only draw itself again."""
    solve = _solve if table.rows < 0.7 * crowd.rows else _solve_directly
    return solve(table, program, prices)


def _complete(kinds: Kinds, program: Program, found: Prices, screened: list[Any] | None) -> Relaxed:
    """`screened` may come from earlier prices, since every customer is among the kinds."""
    table, size = kinds.table, len(program.objective)
    choices, _, best = sweep(table, program.pricing(found.prices))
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
