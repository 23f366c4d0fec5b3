"""A dual simplex for programs with few rows, in which each kind of customer picks one option.

Every kind has a key column, its best at the current prices, so the basis needs only one place per
row. A step moves the prices along one edge and lets any number of kinds change their key on the
way, which is why a single row takes a single step.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from optimizer.columns import Columns
from optimizer.compiling import compiled, helper

# A place in the basis holds a column or a row's slack, written ~row. A slack whose row still has
# its starting price is held: it must leave, whatever its level.
OPTIMAL, UNBOUNDED, UNFINISHED = range(3)
ROUNDING = 1e-14
# Ceilings are raised by this much, so that a limit met exactly gets the price of one more unit.
HEADROOM = 1e-12
RESTARTS = 12


class State(NamedTuple):
    prices: np.ndarray
    spare: np.ndarray  # ceilings less what the keys use
    noise: np.ndarray  # how far rounding may have moved `spare`
    basis: np.ndarray
    inverse: np.ndarray
    levels: np.ndarray  # of what is in the basis
    direction: np.ndarray
    work: np.ndarray
    keys: np.ndarray  # for each kind, as are the next four
    sharing: np.ndarray  # how many of its other columns are in the basis
    rivals: np.ndarray  # the column that would overtake its key first
    heap: np.ndarray
    times: np.ndarray
    scores: np.ndarray  # for each column, as are the next two
    rates: np.ndarray
    basic: np.ndarray


@dataclass(frozen=True)
class Vertex:
    """The optimum or, with a `ray` of prices that proves it, the news that there is none."""

    prices: np.ndarray
    true_prices: np.ndarray  # without the tie-breaks
    amounts: np.ndarray  # customers in each column
    split: np.ndarray  # the kinds with more than one column in the basis
    ray: np.ndarray | None = None


def optimize(columns: Columns, ceilings: np.ndarray, prices: np.ndarray) -> Vertex:
    rows, kinds, count = len(ceilings), len(columns.supply), len(columns.gains)
    raised = ceilings + HEADROOM * (np.abs(ceilings) + 1e-3) * np.linspace(1, 2, rows)
    for _ in range(RESTARTS):  # each starts from a fresh basis, which sheds rounding errors
        state = State(
            prices=prices.copy(),
            spare=raised.copy(),
            noise=ROUNDING * np.abs(raised),
            basis=~np.arange(rows),
            inverse=np.eye(rows),
            levels=np.zeros(rows),
            direction=np.zeros(rows),
            work=np.zeros(rows),
            keys=np.zeros(kinds, np.int64),
            sharing=np.zeros(kinds, np.int64),
            rivals=np.zeros(kinds, np.int64),
            heap=np.zeros(kinds, np.int64),
            times=np.empty(kinds),
            scores=np.empty(count),
            rates=np.empty(count),
            basic=np.zeros(count, np.bool_),
        )
        outcome = _iterate(columns, state, 200 + 40 * rows)
        drifted = _refine(columns, state, columns.nudged, state.prices) > 1e-14
        prices = np.maximum(state.prices, 0)
        if outcome == UNBOUNDED or (outcome == OPTIMAL and not drifted):
            break
    true_prices = prices.copy()
    _refine(columns, state, columns.gains, true_prices)

    placed = state.basis >= 0
    basics = state.basis[placed]
    split = columns.kinds[basics]
    levels = (state.inverse @ (state.spare + (ceilings - raised)))[placed]
    levels[levels < 1e-11] = 0
    amounts = np.zeros(count)
    amounts[state.keys] = columns.supply
    amounts[basics] = levels
    np.subtract.at(amounts, state.keys[split], levels)
    ray = np.maximum(state.direction, 0) if outcome == UNBOUNDED else None
    return Vertex(prices, np.maximum(true_prices, 0), np.maximum(amounts, 0), split, ray)


@helper
def _dot(columns: Columns, column: int, vector: np.ndarray) -> float:
    total = 0.0
    for at in range(columns.starts[column], columns.starts[column + 1]):
        total += columns.entries[np.uint64(at)] * vector[columns.rows[np.uint64(at)]]
    return total


@helper
def _add(columns: Columns, column: int, factor: float, vector: np.ndarray) -> None:
    for at in range(columns.starts[column], columns.starts[column + 1]):
        vector[columns.rows[at]] += factor * columns.entries[at]


@compiled
def _refine(columns: Columns, state: State, gains: np.ndarray, prices: np.ndarray) -> float:
    """Move the prices to where the basic columns tie exactly. Returns the worst relative miss."""
    worst = 0.0
    for place in range(len(prices)):
        column, state.work[place] = state.basis[place], 0.0
        if column >= 0:
            key = state.keys[columns.kinds[column]]
            charge, key_charge = _dot(columns, column, prices), _dot(columns, key, prices)
            state.work[place] = (gains[column] - gains[key]) - (charge - key_charge)
            size = abs(gains[column]) + abs(gains[key]) + abs(charge) + abs(key_charge)
            worst = max(worst, abs(state.work[place]) / (size + 1e-300))
    for place in range(len(prices)):
        for row in range(len(prices)):
            prices[row] += state.work[place] * state.inverse[place, row]
    for column in state.basis:
        if column < 0 and state.prices[~column] == 0:
            prices[~column] = 0.0
    return worst


@helper
def _rekey(columns: Columns, state: State, kind: int, column: int) -> None:
    _add(columns, state.keys[kind], columns.supply[kind], state.spare)
    _add(columns, column, -columns.supply[kind], state.spare)
    state.keys[kind] = column


@helper
def _next_rival(columns: Columns, state: State, kind: int) -> float:
    """When, along the direction, another column overtakes the kind's key."""
    key, soonest = np.uint64(state.keys[kind]), np.inf
    score, rate = state.scores[key], state.rates[key]
    for signed in range(columns.firsts[kind], columns.firsts[kind + 1]):
        column = np.uint64(signed)
        gaining = state.rates[column] - rate
        time = max(score - state.scores[column], 0.0) / gaining
        real = gaining > 1e-11 * abs(rate) + 1e-13 and not state.basic[column]
        if real and time < soonest:
            soonest, state.rivals[kind] = time, signed
    return soonest


@helper
def _sink(heap: np.ndarray, times: np.ndarray, size: int, at: int) -> None:
    kind, time = heap[at], times[at]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and times[child + 1] < times[child]
        if times[child] >= time:
            break
        heap[at], times[at] = heap[child], times[child]
        at = child
    heap[at], times[at] = kind, time


@compiled
def _iterate(columns: Columns, state: State, steps: int) -> int:
    prices, spare, basis, inverse = state.prices, state.spare, state.basis, state.inverse
    levels, direction, work, keys = state.levels, state.direction, state.work, state.keys
    heap, times, scores, rates = state.heap, state.times, state.scores, state.rates
    rows, kinds = len(prices), len(keys)

    for kind in range(kinds):
        key = columns.firsts[kind]
        for column in range(key, columns.firsts[kind + 1]):
            scores[column] = columns.nudged[column] - _dot(columns, column, prices)
            key = column if scores[column] > scores[key] else key
        keys[kind] = key
        for at in range(columns.starts[key], columns.starts[key + 1]):
            spare[columns.rows[at]] -= columns.supply[kind] * columns.entries[at]
            state.noise[columns.rows[at]] += (
                ROUNDING * columns.supply[kind] * abs(columns.entries[at])
            )

    for _ in range(steps):
        # The place that is furthest out of bounds leaves, by the steepest edge.
        leaving, steepest, allowance = -1, -1.0, 0.0
        for place in range(rows):
            level, noise, norm = 0.0, 0.0, 0.0
            for row in range(rows):
                level += inverse[place, row] * spare[row]
                noise += abs(inverse[place, row]) * state.noise[row]
                norm += inverse[place, row] ** 2
            levels[place] = level
            held = basis[place] < 0 and prices[~basis[place]] > 0
            if (held or level < -noise) and level**2 / norm > steepest:
                leaving, steepest, allowance = place, level**2 / norm, noise

        # A key that is overdrawn trades places with its kind's largest basic column.
        traded = False
        for place in range(rows):
            if basis[place] < 0 or traded:
                continue
            kind, shared, largest = columns.kinds[basis[place]], levels[place], True
            for other in range(rows if state.sharing[kind] > 1 else 0):
                if other != place and basis[other] >= 0 and columns.kinds[basis[other]] == kind:
                    shared += levels[other]
                    largest = largest and levels[other] <= levels[place]
            if largest and shared > columns.supply[kind]:
                for other in range(rows):
                    if other != place and basis[other] >= 0 and columns.kinds[basis[other]] == kind:
                        for row in range(rows):
                            inverse[place, row] += inverse[other, row]
                for row in range(rows):
                    inverse[place, row] = -inverse[place, row]
                column, basis[place] = basis[place], keys[kind]
                state.basic[column], state.basic[keys[kind]] = False, True
                _rekey(columns, state, kind, column)
                traded = True
        if traded:
            continue
        if leaving < 0:
            return OPTIMAL

        largest_entry = 0.0
        for row in range(rows):
            largest_entry = max(largest_entry, abs(inverse[leaving, row]))
        factor = (1.0 if levels[leaving] < -allowance else -1.0) / largest_entry
        for row in range(rows):
            entry = factor * inverse[leaving, row]
            direction[row] = entry if abs(entry) > 1e-13 else 0.0
        shortfall = (abs(levels[leaving]) - allowance) / largest_entry
        if basis[leaving] >= 0:
            state.sharing[columns.kinds[basis[leaving]]] -= 1

        # The step ends where a price reaches zero, a split kind changes, or the shortfall is met.
        step, entering = np.inf, 0
        for row in range(rows):
            if direction[row] < 0 and max(prices[row], 0.0) / -direction[row] < step:
                step, entering = max(prices[row], 0.0) / -direction[row], ~row
        for column in range(len(rates)):
            rates[column] = -_dot(columns, column, direction)
        size = 0
        for kind in range(kinds):
            time = _next_rival(columns, state, kind)
            if time < step and state.sharing[kind]:
                step, entering = time, state.rivals[kind]
            elif time < step:
                heap[size], times[size] = kind, time
                size += 1
        for at in range(size // 2 - 1, -1, -1):
            _sink(heap, times, size, at)
        reached = 0.0
        while size and times[0] < step:
            kind, reached = heap[0], times[0]
            rival = state.rivals[kind]
            shortfall -= columns.supply[kind] * (rates[rival] - rates[keys[kind]])
            if shortfall <= 0:
                step, entering = reached, rival
                break
            _rekey(columns, state, kind, rival)
            times[0] = max(_next_rival(columns, state, kind), reached)
            _sink(heap, times, size, 0)
        unbounded = step == np.inf
        step = reached if unbounded else step
        for row in range(rows):
            prices[row] += step * direction[row]
        if unbounded:
            return UNBOUNDED
        for column in range(len(rates)):
            scores[column] += step * rates[column]

        for place in range(rows):
            if entering < 0:
                work[place] = inverse[place, ~entering]
            else:
                key = keys[columns.kinds[entering]]
                line = inverse[place]
                work[place] = _dot(columns, entering, line) - _dot(columns, key, line)
        for row in range(rows):
            inverse[leaving, row] /= work[leaving]
        for place in range(rows):
            if place != leaving and work[place] != 0:
                for row in range(rows):
                    inverse[place, row] -= work[place] * inverse[leaving, row]
        if basis[leaving] >= 0:
            state.basic[basis[leaving]] = False
        basis[leaving] = entering
        if entering < 0:
            prices[~entering] = 0.0
        else:
            state.basic[entering] = True
            state.sharing[columns.kinds[entering]] += 1
    return UNFINISHED
