"""The pass over customers: each picks an offer at given prices, and the picks are added up."""

from typing import NamedTuple

import numpy as np

from optimizer.compiling import compiled, helper
from optimizer.hashing import allows, fingerprint, uniform
from optimizer.ledger import COST, FIRST_COUNT
from optimizer.table import Table

TILE = 256  # customers scored at a time, so that their scores stay in the first-level cache


class Pricing(NamedTuple):
    """How a customer scores an option: `weights` times what it adds to the totals, less a jitter.

    The jitter is hashed from the customer's own numbers. It is far too small to matter to the
    total, and leaves only identical customers tied.
    """

    weights: np.ndarray
    lead: int  # the amount that shows how large a customer is
    lead_weight: float  # brings that amount to the objective's units
    typical: float  # the objective's usual size for one customer
    jitter: float  # relative to the customer's size
    seed: int


class Swept(NamedTuple):
    choices: np.ndarray  # each customer's best offer
    distances: np.ndarray  # its lead on the next best, for the customer's size
    totals: np.ndarray
    score: float  # the sum of the best scores, before any jitter


def sweep(table: Table, pricing: Pricing, counted: np.ndarray | None = None) -> Swept:
    """The totals are those of the best choices, or else of the `counted` ones."""
    choices, distances = np.empty(table.rows, np.int16), np.empty(table.rows, np.float32)
    totals = np.zeros(len(pricing.weights))
    counted = choices if counted is None else np.require(counted, requirements="W")
    score = _choose(table, pricing, choices, distances, counted, totals)
    return Swept(choices, distances, totals, score)


def best_choices(table: Table, pricing: Pricing) -> tuple[np.ndarray, np.ndarray]:
    """The choices and distances of a sweep, with nothing added up."""
    return sweep(table, pricing, np.empty(0, np.int16))[:2]


def totals_of(table: Table, choices: np.ndarray, size: int) -> np.ndarray:
    totals = np.zeros(size)
    _add_up(table, choices, 0, table.rows, totals)
    return totals


@helper
def jitter_of(pricing: Pricing, lead: float, print_: np.uint64, offer: int) -> float:
    """What an offer loses. Offers of equal size lose nearly the same, so the cheaper one wins."""
    by_size = pricing.lead_weight * abs(lead) * uniform(print_, pricing.seed)
    by_offer = pricing.typical * (1 + uniform(print_, pricing.seed + 1 + offer)) / 2
    return pricing.jitter * (by_size + by_offer)


@helper
def _rank(
    nothing: np.ndarray,
    scores: np.ndarray,
    leads: np.ndarray,
    pricing: Pricing,
    choices: np.ndarray,
    distances: np.ndarray,
    work: np.ndarray,
) -> None:
    """Fill in a tile's choices and distances, and leave its best scores in `work[0]`.

    Offer by offer, since a loop across customers runs in vector instructions.
    """
    count, offers = leads.shape
    best, second, largest, picks, score, size = work[0], work[1], work[2], work[3], work[4], work[5]
    for at in range(count):
        best[at], second[at], largest[at], picks[at] = nothing[at], -np.inf, 0.0, -1.0
    for offer in range(offers):
        for at in range(count):
            score[at], size[at] = scores[np.uint64(at * offers + offer)], leads[at, offer]
        for at in range(count):
            new, old, runner, pick = score[at], best[at], second[at], picks[at]
            loser = old if new > old else new
            second[at] = loser if loser > runner else runner
            picks[at] = offer if new > old else pick
            best[at] = new if new > old else old
        for at in range(count):
            new, old = abs(size[at]), largest[at]
            largest[at] = new if new > old else old
    for at in range(count):
        choices[at] = np.int32(picks[at])
    for at in range(count):
        margin = best[at] - second[at]
        distances[at] = margin / (pricing.lead_weight * largest[at] + pricing.typical)


@compiled
def _choose(
    table: Table,
    pricing: Pricing,
    choices: np.ndarray,
    distances: np.ndarray,
    counted: np.ndarray,
    totals: np.ndarray,
) -> float:
    weights, eligible, pinned, slots = pricing.weights, table.eligible, table.pinned, table.slots
    rows, offers = table.amounts[0].shape
    options = offers + 1
    to_spend = (len(weights) - FIRST_COUNT) // 2
    costs, leads = table.amounts[COST], table.amounts[pricing.lead]
    scores, nothing = np.empty(TILE * offers), np.empty(TILE)
    per_count, per_cost = np.empty(TILE * offers), np.empty(TILE * offers)
    close, prints = np.empty(TILE, np.int64), np.empty(TILE, np.uint64)
    work, sums, jitters = np.empty((6, TILE + 8)), np.empty(TILE), np.empty(offers)
    for at in range(TILE):
        sums[at] = 0.0
    for at in range(min(TILE, rows)):
        for offer in range(offers):
            per_count[at * offers + offer] = weights[FIRST_COUNT + 1 + offer]
            per_cost[at * offers + offer] = (
                weights[COST] + weights[FIRST_COUNT + 1 + offer + to_spend]
            )

    for start in range(0, rows, TILE):
        count = min(TILE, rows - start)
        flat = costs[start : start + count].reshape(count * offers)
        for cell in range(count * offers):
            scores[cell] = per_count[cell] + per_cost[cell] * flat[cell]
        for at in range(count):
            nothing[at] = weights[FIRST_COUNT]
        for index in range(FIRST_COUNT):
            weight = weights[index]
            if weight != 0 and index != COST:
                flat = table.amounts[index][start : start + count].reshape(count * offers)
                for cell in range(count * offers):
                    scores[cell] += weight * flat[cell]
        for column in range(slots.shape[1]):
            for at in range(count):
                row = np.uint64(start + at)
                first = FIRST_COUNT + slots[row, column] * options
                nothing[at] += weights[np.uint64(first)]
                for offer in range(offers):
                    scores[np.uint64(at * offers + offer)] += (
                        weights[np.uint64(first + 1 + offer)]
                        + weights[np.uint64(first + 1 + offer + to_spend)] * costs[row, offer]
                    )
        for at in range(count if len(eligible) or len(pinned) else 0):
            if not allows(eligible, pinned, start + at, -1):
                nothing[at] = -np.inf
            for offer in range(offers):
                place = np.uint64(at * offers + offer)
                allowed = allows(eligible, pinned, start + at, offer)
                scores[place] = scores[place] if allowed else -np.inf

        tile = slice(start, start + count)
        own_leads, own_choices, own_distances = leads[tile], choices[tile], distances[tile]
        _rank(nothing, scores, own_leads, pricing, own_choices, own_distances, work)
        tied = 0
        for at in range(count):
            sums[at] += work[0, at]
        for at in range(count):
            tied += own_distances[at] < 2 * pricing.jitter
        if tied:
            tied = 0
            for at in range(count):
                if own_distances[at] < 2 * pricing.jitter:
                    close[tied] = start + at
                    tied += 1
            fingerprint(table, close[:tied], prints)
            for at in range(tied):
                row, first = np.uint64(close[at]), (close[at] - start) * offers
                for offer in range(offers):
                    if at == 0 or prints[at] != prints[at - 1]:
                        jitters[offer] = jitter_of(pricing, leads[row, offer], prints[at], offer)
                    scores[np.uint64(first + offer)] -= jitters[offer]
            _rank(nothing, scores, own_leads, pricing, own_choices, own_distances, work)
        if len(counted):  # while the tile is still in the cache
            _add_up(table, counted, start, start + count, totals)
    total = 0.0
    for at in range(TILE):
        total += sums[at]
    return total


@compiled
def _add_up(table: Table, choices: np.ndarray, first: int, end: int, totals: np.ndarray) -> None:
    offers = table.amounts[0].shape[1]
    weight, slots, costs = table.weight, table.slots, table.amounts[COST]
    to_spend = (len(totals) - FIRST_COUNT) // 2
    taken, picked = np.empty(TILE), np.empty(TILE, np.uint32)
    for start in range(first, end, TILE):
        count = min(TILE, end - start)
        for at in range(count):
            row = np.uint64(start + at)
            share = weight[row] if len(weight) else 1.0
            taken[at] = share * (choices[row] >= 0)
            picked[at] = max(choices[row], 0)
            cell = FIRST_COUNT + 1 + choices[row]
            totals[np.uint64(cell)] += share
            totals[np.uint64(cell + to_spend)] += taken[at] * costs[row, picked[at]]
        for index in range(FIRST_COUNT):
            amount, total = table.amounts[index], 0.0
            for at in range(count if len(amount) else 0):
                total += taken[at] * amount[np.uint64(start + at), picked[at]]
            totals[index] += total
        for column in range(slots.shape[1]):
            for at in range(count):
                row = np.uint64(start + at)
                cell = FIRST_COUNT + slots[row, column] * (offers + 1) + 1 + choices[row]
                totals[np.uint64(cell)] += weight[row] if len(weight) else 1.0
                totals[np.uint64(cell + to_spend)] += taken[at] * costs[row, picked[at]]
