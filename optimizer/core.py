"""From the relaxed optimum to whole customers, by reworking only the undecided ones."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from optimizer.branch import branch
from optimizer.columns import columns_of
from optimizer.ilp import call_solver
from optimizer.prices import Relaxed
from optimizer.program import Program
from optimizer.rule import spread_totals
from optimizer.search import Search
from optimizer.sweep import best_choices, totals_of

SLACK = 1e-13  # relative to a row's extent: ten times 0.1 must fit into 1
OPTIMAL_GAP = 1e-4
SEARCH_GAP = 1e-7
SEARCH_EFFORT = 400_000
SOLVER_COLUMNS = 400  # besides those in use, and some more for each row


@dataclass(frozen=True)
class Rounded:
    """What the kinds in the core get. Everyone else keeps their best choice at the prices."""

    prints: np.ndarray  # sorted
    counts: np.ndarray  # for each kind, of no offer and then of each offer
    totals: np.ndarray  # of all the customers
    feasible: bool
    proved_loss: float  # no plan comes nearer than this to the relaxed bound; inf if there is none
    gap: float  # what is left, relative to the objective


def round_plan(relaxed: Relaxed, program: Program, tolerated: float, deadline: float) -> Rounded:
    """Tries ever slower methods until the relative gap is tolerated."""
    pricing = program.pricing(relaxed.found.prices)
    choices, distances = best_choices(relaxed.kinds.table, pricing)
    exact = np.flatnonzero(relaxed.kinds.exact)
    size = program.size(relaxed.totals)
    step = 0.999 * program.step  # a plan less than one step below a bound is the best
    enough, allowed = max(SEARCH_GAP * size, step), max(tolerated * size, step)

    narrow = 200 + 50 * len(program.rows)
    if len(exact) > 3 * narrow:
        cut = np.partition(distances[exact], narrow)[narrow]
        search, kinds = _start(relaxed, program, choices, exact[distances[exact] <= cut])
        proved = search.improve(enough, SEARCH_EFFORT)
        proved = min(proved, 0.99 * min(cut * pricing.typical, relaxed.least_margin_outside))
        if search.feasible and search.loss - proved <= allowed:
            return _finish(search, relaxed, choices, kinds, proved, size, step)

    search, kinds = _start(relaxed, program, choices, exact)
    proved = search.improve(enough, SEARCH_EFFORT)
    most = SOLVER_COLUMNS + 10 * len(program.rows)
    for method, columns, at_gap in (
        (branch, 10**9, 0.0),
        (partial(call_solver, effort=100_000), most, 0.0),
        (partial(call_solver, effort=4_000_000), 4 * most, OPTIMAL_GAP * relaxed.complete or 1.0),
    ):
        if proved == np.inf or search.loss - proved <= max(allowed, at_gap * size):
            break
        if search.feasible and time.monotonic() > deadline:
            break
        proved = max(proved, _rework(search, method, columns, max(allowed / 2, step), deadline))
    # The margins outside are with tie-breaks, which move them a little.
    proved = min(proved, 0.99 * relaxed.least_margin_outside)
    return _finish(search, relaxed, choices, kinds, proved, size, step)


def _start(
    relaxed: Relaxed, program: Program, choices: np.ndarray, kinds: np.ndarray
) -> tuple[Search, np.ndarray]:
    """A search over these kinds and the split ones, which are returned in its order."""
    whole, found = relaxed.kinds.table, relaxed.found
    split, _ = found.splits.find(whole.tie)
    kinds = np.union1d(kinds, split[relaxed.kinds.exact[split]])
    kinds = kinds[np.argsort(whole.tie[kinds])]
    table = whole.take(kinds, whole.tie[kinds], whole.weight[kinds])
    columns = columns_of(table, program)

    shares = np.eye(table.amounts[0].shape[1] + 1)[choices[kinds] + 1]
    split, split_shares = found.splits.find(table.tie)
    shares[split] = split_shares
    amounts = shares[columns.kinds, columns.offers + 1] * table.weight[columns.kinds]

    ceilings = program.ceilings + SLACK * program.extent(relaxed.totals)
    if not relaxed.complete or len(kinds) < whole.rows:
        settled = relaxed.best - totals_of(table, choices[kinds], len(relaxed.best))
        ceilings += 1e-15 * program.extent(relaxed.best) - program.usage(settled)
    negligible = program.nudged.typical * 2.0**-44
    return Search.near(columns, ceilings, found.true_prices, amounts, negligible), kinds


def _rework(
    search: Search,
    method: Callable[[Search, float, float], float],
    columns: int,
    enough: float,
    deadline: float,
) -> float:
    """Run a method on the columns of least regret. Returns the loss that this proves."""
    narrow, kept, least_left_out = search.narrowed(columns)
    if not kept.any():
        return min(search.loss, least_left_out)
    bound = narrow.bound
    proved = bound - method(narrow, enough, deadline)
    search.absorb(narrow, kept)
    return min(proved, least_left_out)


def _finish(
    search: Search,
    relaxed: Relaxed,
    choices: np.ndarray,
    kinds: np.ndarray,
    proved: float,
    size: float,
    step: float,
) -> Rounded:
    proved, gap = float(np.clip(proved, 0, max(search.loss, 0))), np.inf
    if search.feasible:
        proved = search.loss if search.loss - proved <= step else proved
        gap = (search.loss - proved) / (size + search.negligible * 1e6)
        search.economize()
    table, columns = relaxed.kinds.table, search.columns
    counts = np.zeros((table.rows, table.amounts[0].shape[1] + 1))
    counts[kinds, choices[kinds] + 1] = -table.weight[kinds]
    counts[kinds[columns.kinds], columns.offers + 1] += search.amounts
    totals = relaxed.best + spread_totals(table, kinds, counts[kinds], len(relaxed.best))
    if relaxed.complete:  # its pass may have been at earlier prices, so every kind is listed
        kinds = np.argsort(table.tie)
    elif relaxed.moved is not None:
        kinds = np.union1d(kinds, relaxed.moved)
        kinds = kinds[np.argsort(table.tie[kinds])]
    counts = counts[kinds]
    counts[np.arange(len(kinds)), choices[kinds] + 1] += table.weight[kinds]
    return Rounded(table.tie[kinds], counts.astype(np.int64), totals, search.feasible, proved, gap)
