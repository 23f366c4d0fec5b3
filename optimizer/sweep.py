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


def sweep(table: Table, pricing: Pricing, add_up: bool = True) -> Swept:
    choices, distances = np.empty(table.rows, np.int16), np.empty(table.rows, np.float32)
    totals = np.zeros(len(pricing.weights))
    _choose(table, pricing, choices, distances, choices if add_up else choices[:0], totals)
    return Swept(choices, distances, totals)


def best_choices(table: Table, pricing: Pricing) -> tuple[np.ndarray, np.ndarray]:
    """The choices and distances of a sweep, with nothing added up."""
    return sweep(table, pricing, add_up=False)[:2]


def recount(pricing: Pricing, table: Table, choices: np.ndarray) -> tuple[np.ndarray, float]:
    """The totals of these choices, and the sum of everyone's best score without jitter."""
    totals, counted = np.zeros(len(pricing.weights)), np.require(choices, requirements="W")
    unranked = np.empty(0, np.int16), np.empty(0, np.float32)
    return totals, _choose(table, pricing, *unranked, counted, totals)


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
    """Fill in a tile's choices and distances, with no branch for the processor to guess."""
    count, offers = leads.shape
    for at in range(count):
        best, second, largest, pick = nothing[at], -np.inf, 0.0, -1
        for offer in range(offers):
            score, size = scores[np.uint64(at * offers + offer)], abs(leads[at, offer])
            loser = best if best < score else score
            second = loser if loser > second else second
            pick += (offer - pick) * (score > best)
            best = score if score > best else best
            largest = size if size > largest else largest
        choices[at], work[0, at], work[1, at] = pick, best - second, largest
    for at in range(count):  # apart, so that it runs in vector instructions
        distances[at] = work[0, at] / (pricing.lead_weight * work[1, at] + pricing.typical)


@helper
def _add_best(nothing: np.ndarray, scores: np.ndarray, offers: int, sums: np.ndarray) -> None:
    """Add each customer's best score to `sums`. Overwrites `nothing`."""
    for offer in range(offers):
        for at in range(len(sums)):
            score, best = scores[np.uint64(at * offers + offer)], nothing[at]
            nothing[at] = score if score > best else best
    for at in range(len(sums)):
        sums[at] += nothing[at]


@compiled
def _choose(
    table: Table,
    pricing: Pricing,
    choices: np.ndarray,
    distances: np.ndarray,
    counted: np.ndarray,
    totals: np.ndarray,
) -> float:
    """With no room for `choices`, it ranks nothing and returns the sum of the best scores."""
    weights, eligible, pinned, slots = pricing.weights, table.eligible, table.pinned, table.slots
    rows, offers = table.amounts[0].shape
    options = offers + 1
    to_spend = (len(weights) - FIRST_COUNT) // 2
    costs, leads = table.amounts[COST], table.amounts[pricing.lead]
    scores, nothing = np.empty(TILE * offers), np.empty(TILE)
    per_count, per_cost = np.empty(TILE * offers), np.empty(TILE * offers)
    close, prints = np.empty(TILE, np.int64), np.empty(TILE, np.uint64)
    work, sums, jitters = np.empty((2, TILE + 8)), np.empty(TILE), np.empty(offers)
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
        if len(choices):
            _rank(nothing, scores, own_leads, pricing, own_choices, own_distances, work)
        else:
            _add_best(nothing, scores, offers, sums[:count])
        tied = 0
        for at in range(len(own_distances)):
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
    served = np.empty(TILE, np.uint64)
    for start in range(first, end, TILE):
        count, found = min(TILE, end - start), 0
        for at in range(count):
            served[np.uint64(found)] = start + at
            found += choices[np.uint64(start + at)] >= 0
        idle = 0.0 if len(weight) else float(count - found)
        for at in range(count if len(weight) else 0):
            idle += weight[np.uint64(start + at)] * (choices[np.uint64(start + at)] < 0)
        totals[FIRST_COUNT] += idle
        for at in range(found):
            row = served[at]
            share, offer = weight[row] if len(weight) else 1.0, np.uint32(choices[row])
            cell = FIRST_COUNT + 1 + offer
            totals[np.uint64(cell)] += share
            totals[np.uint64(cell + to_spend)] += share * costs[row, offer]
        for index in range(FIRST_COUNT):
            amount, total = table.amounts[index], 0.0
            for at in range(found if len(amount) else 0):
                row = served[at]
                share = weight[row] if len(weight) else 1.0
                total += share * amount[row, np.uint32(choices[row])]
            totals[index] += total
        for column in range(slots.shape[1]):
            for at in range(count):
                row = np.uint64(start + at)
                share, choice = weight[row] if len(weight) else 1.0, choices[row]
                cell = FIRST_COUNT + slots[row, column] * (offers + 1) + 1 + choice
                spent = (choice >= 0) * costs[row, np.uint32(max(choice, 0))]
                totals[np.uint64(cell)] += share
                totals[np.uint64(cell + to_spend)] += share * spent
