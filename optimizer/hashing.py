"""Hashes that stand in for chance, so that nothing depends on row order or on threads."""

import numpy as np

from optimizer.blocks import FREE
from optimizer.compiling import compiled, helper
from optimizer.table import Table

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@helper
def _mix(bits: np.uint64) -> np.uint64:
    """The SplitMix64 finalizer: one to one, and every bit depends on every other."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def uniform(bits: np.uint64, stream: int) -> float:
    """A number in [0, 1), independent from one stream to the next."""
    mixed = _mix(bits + _mix(np.uint64(stream) + GOLDEN))
    return np.int64(mixed >> np.uint64(11)) * 2.0**-53


@helper
def _absorb(state: np.uint64, bits: np.uint64) -> np.uint64:
    state = (state ^ bits ^ (bits >> np.uint64(32))) * GOLDEN
    return state ^ (state >> np.uint64(29))


@helper
def allows(eligible: np.ndarray, pinned: np.ndarray, row: int, offer: int) -> bool:
    if len(pinned) and pinned[row] != FREE:
        return pinned[row] == offer
    return offer < 0 or len(eligible) == 0 or eligible[row, offer]


@compiled
def fingerprint(table: Table, rows: np.ndarray, out: np.ndarray) -> None:
    """A hash of everything about each of the rows but its tie and weight."""
    eligible, pinned, slots = table.eligible, table.pinned, table.slots
    offers = table.amounts[0].shape[1]
    for at in range(len(rows)):
        out[at] = GOLDEN
    for amount in table.amounts:
        for at in range(len(rows) if len(amount) else 0):
            state, row = out[at], np.uint64(rows[at])
            for offer in range(offers):
                number = np.float64(amount[row, offer]) + 0.0  # turns -0.0 into 0.0
                state = _absorb(state, np.float64(number).view(np.uint64))
            out[at] = state
    for at in range(len(rows) if len(eligible) or len(pinned) else 0):
        for offer in range(-1, offers):
            if not allows(eligible, pinned, rows[at], offer):
                out[at] = _absorb(out[at], np.uint64(offer + 2))
    for column in range(slots.shape[1]):
        for at in range(len(rows)):
            out[at] = _absorb(out[at], np.uint64(slots[rows[at], column]) << np.uint64(20))


def fingerprints(table: Table, rows: np.ndarray) -> np.ndarray:
    prints = np.empty(len(rows), np.uint64)
    fingerprint(table, rows, prints)
    return prints


def group(prints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct prints as they first appear: each one's number, and where each starts."""
    numbers, firsts = np.empty(len(prints), np.int64), np.empty(len(prints), np.int64)
    buckets = np.zeros(2 << len(prints).bit_length(), np.int32)
    return numbers, firsts[: _group(prints, buckets, numbers, firsts)]


@compiled
def _group(prints: np.ndarray, buckets: np.ndarray, numbers: np.ndarray, firsts: np.ndarray) -> int:
    mask, found = np.uint64(len(buckets) - 1), 0
    for at in range(len(prints)):
        bucket = prints[at] & mask
        while buckets[bucket] and prints[firsts[buckets[bucket] - 1]] != prints[at]:
            bucket = (bucket + np.uint64(1)) & mask
        if not buckets[bucket]:
            firsts[found] = at
            found += 1
            buckets[bucket] = found
        numbers[at] = buckets[bucket] - 1
    return found


def lots(table: Table, rows: np.ndarray, seed: int) -> np.ndarray:
    """Each row's place in [0, 1) in the queue of the customers identical to it."""
    places = np.empty(len(rows))
    _lots(table.ties_of(rows), ~seed, places)
    return places


@compiled
def _lots(ties: np.ndarray, stream: int, places: np.ndarray) -> None:
    for at in range(len(places)):
        places[at] = uniform(ties[at], stream)
