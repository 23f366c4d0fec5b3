"""From the relaxed optimum to whole customers, by reworking only the undecided ones."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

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


class Aim(NamedTuple):
    """When to stop reworking. All but the deadline are in the objective's units."""

    allowed: float
    worth_long_search: float
    step: float
    deadline: float

    def stops(self, searches: list[Search], proved: list[float], gap: float) -> bool:
        if np.inf in proved:
            return True
        left = _gaps(searches, proved).sum()
        return left <= gap or (left < np.inf and time.monotonic() > self.deadline)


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
    proved, apart = search.improve(enough, SEARCH_EFFORT), 0.0
    outside = 0.99 * relaxed.least_margin_outside  # tie-breaks move those margins a little
    aim = Aim(allowed, (OPTIMAL_GAP * relaxed.complete or 1.0) * size, step, deadline)
    if not aim.stops([search], [proved], allowed):
        slots = relaxed.kinds.table.slots[kinds]
        if parts := [search.part(*segment) for segment in _segments(program, search, slots)]:
            searches = [part for part, _ in parts]
            losses = [part.improve(enough / len(parts), SEARCH_EFFORT) for part in searches]
            # A part's gains hold charges, so they do not come in steps.
            losses = _close(searches, losses, aim._replace(allowed=allowed / 2, step=0.0))
            apart = float(np.minimum(losses, outside).sum())
            search.join(parts, apart + allowed, SEARCH_EFFORT)
        if search.loss - apart > allowed:
            (proved,) = _close([search], [max(proved, apart)], aim)
    return _finish(search, relaxed, choices, kinds, max(min(proved, outside), apart), size, step)


def _segments(
    program: Program, search: Search, slots: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The kinds and the rows of each segment, in the column where most have a priced row.

    Searched together, segments multiply each other's combinations. Apart, they only add up.
    """
    owners = np.array([row.slot for row in program.rows])
    priced = [np.intersect1d(column, owners[search.prices > 0]) for column in slots.T]
    if max(map(len, priced), default=0) < 2:
        return []
    column = slots[:, np.argmax([len(found) for found in priced])]
    return [
        (np.flatnonzero(column == slot), np.flatnonzero(owners == slot))
        for slot in np.intersect1d(column, owners)
    ]


def _close(searches: list[Search], proved: list[float], aim: Aim) -> list[float]:
    """Rework the searches, widest gap first, by ever slower methods. Returns what each proves."""
    enough = max(aim.allowed / 2 / len(searches), aim.step)
    for method, widths, worthwhile in (
        (branch, 10**6, 0.0),
        (partial(call_solver, effort=100_000), 1, 0.0),
        (partial(call_solver, effort=4_000_000 // len(searches)), 4, aim.worth_long_search),
    ):
        for place in np.argsort(-_gaps(searches, proved), kind="stable").tolist():
            if aim.stops(searches, proved, max(aim.allowed, worthwhile)):
                break
            search = searches[place]
            if search.loss - proved[place] > enough:
                columns = widths * (SOLVER_COLUMNS + 10 * len(search.spare))
                reworked = _rework(search, method, columns, enough, aim.deadline)
                proved[place] = max(proved[place], reworked)
    return proved


def _gaps(searches: list[Search], proved: list[float]) -> np.ndarray:
    return np.array(
        [search.loss - float(loss) for search, loss in zip(searches, proved, strict=True)]
    )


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
