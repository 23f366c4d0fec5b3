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


def best_choices(table: Table, pricing: Pricing) -> tuple[np.ndarray, np.ndarray]:
    """Each customer's best offer, and its lead on the next best, for the customer's size."""
    choices, distances = np.empty(table.rows, np.int16), np.empty(table.rows, np.float32)
    _choose(table, pricing, choices, distances)
    return choices, distances


def totals_of(table: Table, choices: np.ndarray, size: int) -> np.ndarray:
    totals = np.zeros(size)
    _add_up(table, choices, totals)
    return totals


@helper
def jitter_of(pricing: Pricing, lead: float, print_: np.uint64, offer: int) -> float:
    """What an offer loses. Offers of equal size lose nearly the same, so the cheaper one wins."""
    by_size = pricing.lead_weight * abs(lead) * uniform(print_, pricing.seed)
    by_offer = pricing.typical * (1 + uniform(print_, pricing.seed + 1 + offer)) / 2
    return pricing.jitter * (by_size + by_offer)


@helper
def _rank(
    nothing: float, scores: np.ndarray, first: int, leads: np.ndarray, row: np.uint64
) -> tuple[int, float, float]:
    best, second, choice, largest = nothing, -np.inf, -1, 0.0
    for offer in range(leads.shape[1]):
        score = scores[np.uint64(first + offer)]
        loser = best if score > best else score
        second = loser if loser > second else second
        choice = offer if score > best else choice
        best = score if score > best else best
        size = np.float64(abs(leads[row, offer]))
        largest = size if size > largest else largest
    return choice, best - second, largest


@compiled
def _choose(table: Table, pricing: Pricing, choices: np.ndarray, distances: np.ndarray) -> None:
    weights, eligible, pinned, slots = pricing.weights, table.eligible, table.pinned, table.slots
    rows, offers = table.amounts[0].shape
    options = offers + 1
    to_spend = (len(weights) - FIRST_COUNT) // 2
    costs, leads = table.amounts[COST], table.amounts[pricing.lead]
    scores, nothing = np.empty(TILE * offers), np.empty(TILE)
    per_count, per_cost = np.empty(TILE * offers), np.empty(TILE * offers)
    close, prints = np.empty(TILE, np.int64), np.empty(TILE, np.uint64)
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

        tied = 0
        for at in range(count):
            row = np.uint64(start + at)
            choices[row], margin, largest = _rank(nothing[at], scores, at * offers, leads, row)
            distance = margin / (pricing.lead_weight * largest + pricing.typical)
            distances[row] = distance
            if distance < 2 * pricing.jitter:
                close[tied] = start + at
                tied += 1

        if tied:
            fingerprint(table, close[:tied], prints)
        for at in range(tied):
            row, first = np.uint64(close[at]), (close[at] - start) * offers
            if at and prints[at] == prints[at - 1]:
                choices[row], distances[row] = choices[close[at - 1]], distances[close[at - 1]]
                continue
            for offer in range(offers):
                scores[first + offer] -= jitter_of(pricing, leads[row, offer], prints[at], offer)
            choices[row], margin, largest = _rank(
                nothing[close[at] - start], scores, first, leads, row
            )
            distances[row] = margin / (pricing.lead_weight * largest + pricing.typical)


@compiled
def _add_up(table: Table, choices: np.ndarray, totals: np.ndarray) -> None:
    rows, offers = table.amounts[0].shape
    weight, slots, costs = table.weight, table.slots, table.amounts[COST]
    to_spend = (len(totals) - FIRST_COUNT) // 2
    taken, picked = np.empty(TILE), np.empty(TILE, np.uint32)
    for start in range(0, rows, TILE):
        count = min(TILE, rows - start)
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
