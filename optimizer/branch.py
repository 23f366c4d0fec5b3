"""Branch and bound, for gaps that a large customer or equal costs cause.

Leaving a large customer out moves the prices for everyone else, which no search near the old
prices can follow. Here each branch is one more row, and gets its own prices.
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
LARGE = 3  # times the mean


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
        members = _to_make_whole(node.columns, vertex.amounts, vertex.true_prices)
        if members is None or _beaten(search, bound, enough):
            closed = max(closed, bound)
            continue
        amount = vertex.amounts[members].sum()
        for sign, ceiling in ((1.0, np.floor(amount)), (-1.0, -np.ceil(amount))):
            columns = node.columns.with_row(len(node.ceilings), members, sign)
            ceilings, prices = np.append(node.ceilings, ceiling), np.append(vertex.prices, 0.0)
            heapq.heappush(waiting, Node(-bound, columns, ceilings, prices))
    return max(closed, -waiting[0].priority) if waiting else closed


def _beaten(search: Search, bound: float, enough: float) -> bool:
    return bound == -np.inf or (search.feasible and bound <= search.value + enough)


def _to_make_whole(columns: Columns, amounts: np.ndarray, prices: np.ndarray) -> np.ndarray | None:
    """The columns to branch on: a large customer's, or else all those of one offer.

    Leaving out an ordinary customer only puts the next one in the same place, but the number who
    get an offer has no such stand-in.
    """
    fractions = np.abs(amounts - np.round(amounts))
    if fractions.max() <= 1e-9:
        return None
    sizes = np.abs(columns.gains) + np.abs(columns.charges(prices))
    column = np.argmax((fractions > 1e-9) * fractions * (sizes + 1e-300))
    counts = np.bincount(columns.offers + 1, amounts)
    fractions = np.abs(counts - np.round(counts))
    if fractions.max() > 1e-6 and sizes[column] <= LARGE * sizes[columns.offers >= 0].mean():
        return columns.offers == np.argmax(fractions) - 1
    return np.arange(len(amounts)) == column
