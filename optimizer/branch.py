"""Branch and bound, for gaps that a few large customers cause.

Leaving such a customer out moves the prices for everyone else, which no search near the old prices
can follow. Here each branch is one more row, and gets its own prices.
"""

import heapq
import time
from dataclasses import dataclass, field

import numpy as np

from optimizer.columns import Columns
from optimizer.search import Search
from optimizer.simplex import optimize

MOST_NODES = 100
MOST_WORK = 20_000_000  # nodes × columns × rows, roughly
NODE_EFFORT = 30_000


@dataclass(order=True)
class Node:
    priority: float  # the parent's bound, negated for the heap
    columns: Columns = field(compare=False)
    ceilings: np.ndarray = field(compare=False)
    prices: np.ndarray = field(compare=False)


def branch(search: Search, enough: float, deadline: float) -> float:
    """Improve the plan. Returns a bound on its value, -inf if there is no plan."""
    waiting = [Node(-search.bound, search.columns, search.ceilings, search.prices)]
    work = len(search.amounts) * (2 + len(search.ceilings))
    closed = -np.inf  # the highest bound among the branches that were not followed further
    for _ in range(min(MOST_NODES, 3 + MOST_WORK // work)):
        if not waiting or _beaten(search, -waiting[0].priority, enough):
            break
        if time.monotonic() > deadline and search.feasible:
            break
        node = heapq.heappop(waiting)
        vertex = optimize(node.columns, node.ceilings, node.prices)
        if vertex.ray is not None:
            continue
        local = Search.near(
            node.columns, node.ceilings, vertex.true_prices, vertex.amounts, search.negligible
        )
        bound = min(local.bound, -node.priority)
        if not _beaten(search, bound, enough):
            proved = local.improve(enough, NODE_EFFORT, deepest=2)
            bound = min(bound, local.bound - proved)
            search.adopt(local.amounts)
        column = _most_fractional(node.columns, vertex.amounts, vertex.true_prices)
        if column is None or _beaten(search, bound, enough):
            closed = max(closed, bound)
            continue
        amount = vertex.amounts[column]
        for sign, ceiling in ((1.0, np.floor(amount)), (-1.0, -np.ceil(amount))):
            columns = node.columns.with_entry(column, len(node.ceilings), sign)
            ceilings, prices = np.append(node.ceilings, ceiling), np.append(vertex.prices, 0.0)
            heapq.heappush(waiting, Node(-bound, columns, ceilings, prices))
    return max(closed, -waiting[0].priority) if waiting else closed


def _beaten(search: Search, bound: float, enough: float) -> bool:
    return bound == -np.inf or (search.feasible and bound <= search.value + enough)


def _most_fractional(columns: Columns, amounts: np.ndarray, prices: np.ndarray) -> int | None:
    """The column whose rounding moves the most, at the prices."""
    fractions = np.abs(amounts - np.round(amounts))
    split = np.flatnonzero(fractions > 1e-9).tolist()

    def moved(column: int) -> float:
        own = slice(columns.starts[column], columns.starts[column + 1])
        charged = np.abs(columns.entries[own]) @ prices[columns.rows[own]]
        return float(fractions[column] * (abs(columns.gains[column]) + charged))

    return max(split, key=moved, default=None)
