"""From the relaxed optimum to whole customers, by reworking only the undecided ones."""

import time
from dataclasses import dataclass

import numpy as np

from optimizer.columns import columns_of
from optimizer.ilp import solve_core
from optimizer.prices import Relaxed
from optimizer.program import Program
from optimizer.search import Search
from optimizer.sweep import best_choices

SLACK = 1e-13  # relative to a row's extent: ten times 0.1 must fit into 1
SEARCH_GAP = 1e-7
SEARCH_EFFORT = 400_000
MOST_VARIABLES = 500  # for HiGHS, plus some for each row


@dataclass(frozen=True)
class Rounded:
    """What the kinds in the core get. Everyone else keeps their best choice at the prices."""

    prints: np.ndarray  # sorted
    counts: np.ndarray  # for each kind, of no offer and then of each offer
    feasible: bool
    proved_loss: float  # no plan comes nearer than this to the relaxed bound; inf if there is none


def round_plan(relaxed: Relaxed, program: Program, rows: int, deadline: float) -> Rounded:
    table = relaxed.kinds.table
    choices, distances = best_choices(table, program.pricing(relaxed.found.prices))
    exact = np.flatnonzero(relaxed.kinds.exact)
    size = abs(program.objective @ relaxed.totals)
    # One customer in the wrong place matters more on a short list, and so does a slow solver.
    tolerated = float(np.clip(0.5 / max(rows, 1), 1e-6, 5e-5)) * size

    narrow = 300 + 60 * len(program.rows)
    if len(exact) > 3 * narrow:
        cut = np.partition(distances[exact], narrow)[narrow]
        search, kinds = _start(relaxed, program, choices, exact[distances[exact] <= cut])
        search.improve(SEARCH_GAP * size, SEARCH_EFFORT)
        if search.feasible and search.loss <= tolerated:
            return _finish(search, relaxed, choices, kinds, 0.0)

    search, kinds = _start(relaxed, program, choices, exact)
    outside = relaxed.least_margin_outside * 0.99
    proved = search.improve(SEARCH_GAP * size, SEARCH_EFFORT)
    unsettled = search.loss - proved > tolerated if search.feasible else proved < np.inf
    if unsettled and time.monotonic() < deadline:
        proved = max(proved, _call_solver(search, tolerated / 10, deadline))
    return _finish(search, relaxed, choices, kinds, min(proved, outside))


def _start(
    relaxed: Relaxed, program: Program, choices: np.ndarray, kinds: np.ndarray
) -> tuple[Search, np.ndarray]:
    """A search over these kinds and the split ones, from the relaxed plan rounded."""
    whole, found = relaxed.kinds.table, relaxed.found
    split, shares = found.splits.find(whole.tie)
    kinds = np.union1d(kinds, split[relaxed.kinds.exact[split]])
    kinds = kinds[np.argsort(whole.tie[kinds])]
    table = whole.take(kinds, whole.tie[kinds], whole.weight[kinds])
    columns = columns_of(table, program)
    best = (columns.offers == choices[kinds][columns.kinds]) * table.weight[columns.kinds]

    amounts = best.copy()
    split, shares = found.splits.find(table.tie)
    for kind, line in zip(split.tolist(), shares, strict=True):
        own = slice(columns.firsts[kind], columns.firsts[kind + 1])
        running = np.round(np.cumsum(line[columns.offers[own] + 1]) * table.weight[kind])
        amounts[own] = np.diff(running, prepend=0.0)

    scores = columns.gains - columns.charges(found.true_prices)
    tops = np.maximum.reduceat(scores, columns.firsts[:-1]) if len(scores) else scores
    # Rounded down to a grid, so that rounding errors do not decide the order of the moves.
    grid = program.nudged.typical * 2.0**-40
    regrets = np.floor((tops[columns.kinds] - scores) / grid / 16) * grid * 16
    spare = program.ceilings - program.usage(relaxed.best) + SLACK * program.extent(relaxed.totals)
    search = Search(columns, regrets, found.true_prices, best, spare, grid / 16)
    search.adopt(amounts)
    return search, kinds


def _call_solver(search: Search, enough: float, deadline: float) -> float:
    """Hand the columns of least regret to HiGHS. Returns the loss that this proves."""
    columns, regrets = search.columns, search.regrets
    used = search.amounts > 0
    others = np.flatnonzero(~used & (regrets <= (search.loss if search.feasible else np.inf)))
    others = others[np.argsort(regrets[others], kind="stable")]
    most = MOST_VARIABLES + 10 * len(search.spare)
    while True:
        free = used.copy()
        free[others[:most]] = True
        free &= np.bincount(columns.kinds, free)[columns.kinds] > 1
        least_left_out = float(regrets[others[most:]].min(initial=np.inf))
        proved = min(_reshuffle(search, free, enough, deadline), least_left_out)
        if search.feasible or most >= min(len(others), 20_000) or time.monotonic() > deadline:
            return proved
        most *= 4


def _reshuffle(search: Search, free: np.ndarray, enough: float, deadline: float) -> float:
    if not free.any():
        return search.loss if search.feasible else np.inf
    proved, caution = None, np.zeros(len(search.spare))
    for _ in range(3):
        seconds = None if deadline == np.inf else max(deadline - time.monotonic(), 1e-3)
        start, loss, was_feasible = search.amounts, search.loss, search.feasible
        answer = solve_core(search.columns, free, start, search.spare - caution, enough, seconds)
        if proved is None:
            # A solver that finds no plan where one is known has proved nothing.
            mistaken = was_feasible and answer.gain_bound < -enough
            proved = 0.0 if mistaken else loss - answer.gain_bound
        if answer.amounts is None:
            break
        spare = search.spare
        search.adopt(answer.amounts)
        if search.feasible and (search.loss < loss or not was_feasible):
            break
        broken = search.spare < 0
        caution[broken] = 10 * (caution[broken] - search.spare[broken]) + 1e-8
        search.amounts, search.spare = start, spare
        if not broken.any():
            break
    return proved or 0.0


def _finish(
    search: Search, relaxed: Relaxed, choices: np.ndarray, kinds: np.ndarray, proved: float
) -> Rounded:
    if search.feasible:
        proved = min(proved, search.loss)
        search.economize()
    table, columns = relaxed.kinds.table, search.columns
    counts = np.zeros((table.rows, table.amounts[0].shape[1] + 1), np.int64)
    counts[np.arange(table.rows), choices + 1] = table.weight
    counts[kinds[columns.kinds], columns.offers + 1] = search.amounts
    if relaxed.complete:  # its pass may have been at earlier prices
        kinds = np.argsort(table.tie)
    return Rounded(table.tie[kinds], counts[kinds], search.feasible, max(proved, 0.0))
