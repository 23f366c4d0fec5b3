"""From counts for each kind to an offer for each customer."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from optimizer.core import Rounded
from optimizer.hashing import lots
from optimizer.rule import locate
from optimizer.screening import Crowd, Screened
from optimizer.table import Table


@dataclass(frozen=True)
class Queues:
    """The kinds whose customers get different offers, by their lots.

    Lots are uniform, so it is known within a narrow window where one offer's turn ends. Only the
    lots in those windows leave the workers.
    """

    prints: np.ndarray
    edges: np.ndarray  # of the windows, sorted, as the kind's number plus the lot
    seed: int

    def members(self, table: Table, screened: Screened) -> tuple[np.ndarray, np.ndarray]:
        """The block's rows in these queues, and their places: the kind's number plus the lot."""
        prints = screened.summary[1].table.tie
        numbers = np.full(len(prints), -1)
        found, places = locate(self.prints, prints)
        numbers[found] = places
        numbers = numbers[screened.kind_of]
        rows = screened.rows[numbers >= 0]
        return rows, numbers[numbers >= 0] + lots(table, rows, self.seed)


def assign(crowd: Crowd, screened: list[Any], rounded: Rounded, seed: int) -> list[Any]:
    """Handles to each block's choices."""
    mixed = (rounded.counts > 0).sum(axis=1) > 1
    counts = rounded.counts[mixed]
    numbers, options = np.nonzero(counts)
    ends = np.cumsum(counts[numbers, options])  # with all the queues end to end
    heads = counts.sum(axis=1)[numbers]
    centres = numbers + np.cumsum(counts, axis=1)[numbers, options] / heads
    reach = 4 / np.sqrt(heads)  # eight standard deviations
    lows = np.maximum(centres - reach, numbers)
    highs = np.minimum(centres + reach, numbers + 1)
    queues = Queues(rounded.prints[mixed], _merged(lows, highs), seed)
    cuts = _cuts(crowd, screened, queues, ends) if len(ends) else np.empty(0, np.complex128)
    offers = rounded.counts.argmax(axis=1) - 1
    finish = partial(_finish, rounded.prints, offers, queues, cuts, options - 1)
    return crowd.workers.keep(finish, crowd.tables, screened)


def _merged(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """The edges of the sorted windows, overlaps joined."""
    apart = np.flatnonzero(lows[1:] > highs[:-1])
    return np.sort(np.concatenate([lows[:1], lows[apart + 1], highs[apart], highs[-1:]]))


def _cuts(crowd: Crowd, screened: list[Any], queues: Queues, ends: np.ndarray) -> np.ndarray:
    """The last customer of each turn, as place + row × i, which numpy orders by place, then row."""
    parts = crowd.workers.map(partial(_in_windows, queues), crowd.tables, screened)
    between = np.cumsum(np.sum([counts for counts, _ in parts], axis=0)[::2])
    inside = np.sort(np.concatenate([keys for _, keys in parts]))
    windows = np.searchsorted(queues.edges, inside.real, side="right") // 2
    ranks = between[windows] + np.arange(1, len(inside) + 1)
    return inside[np.searchsorted(ranks[:-1], ends)]


def _in_windows(queues: Queues, table: Table, screened: Screened) -> tuple[np.ndarray, np.ndarray]:
    rows, places = queues.members(table, screened)
    spans = np.searchsorted(queues.edges, places, side="right")
    inside = np.flatnonzero(spans & 1)
    keys = places[inside] + 1j * (rows[inside] + table.first_row)
    return np.bincount(spans, minlength=len(queues.edges) + 1), keys


def _finish(
    prints: np.ndarray,
    offers: np.ndarray,
    queues: Queues,
    cuts: np.ndarray,
    turns: np.ndarray,
    table: Table,
    screened: Screened,
) -> np.ndarray:
    choices = screened.choices.copy()
    own = screened.summary[1].table.tie
    by_kind = np.empty(len(own), np.int16)
    by_kind[screened.kind_of] = choices[screened.rows]
    found, places = locate(prints, own)
    by_kind[found] = offers[places]
    choices[screened.rows] = by_kind[screened.kind_of]
    if len(cuts):
        rows, places = queues.members(table, screened)
        choices[rows] = turns[np.searchsorted(cuts[:-1], places + 1j * (rows + table.first_row))]
    return choices
