"""A small stand-in for all the customers: the undecided ones, and a weighted sample of the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from optimizer.blocks import Workers
from optimizer.compiling import compiled
from optimizer.hashing import fingerprints, group, uniform
from optimizer.ledger import EVERYONE, counts_in
from optimizer.sweep import Pricing, sweep, totals_of
from optimizer.table import Table, frozen, stack


class Net(NamedTuple):
    """A row is drawn with chance weight × (floor + rarity + reach ÷ distance²), up to 1."""

    floor: float
    reach: float
    stream: int
    rarities: np.ndarray = np.zeros((0, 0))  # slots × options: by the choice that a row makes

    def least_margin(self, pricing: Pricing) -> float:
        """How far ahead, at least, is the best choice of a customer not drawn for certain."""
        return np.inf if self.floor == np.inf else float(np.sqrt(self.reach) * pricing.typical)


EVERYTHING = Net(np.inf, 0.0, 0)


@dataclass(frozen=True)
class Kinds:
    """Drawn customers, identical ones merged. A kind's tie is its fingerprint."""

    table: Table  # its weights are how many customers each kind stands for
    drawn: np.ndarray  # the weight of the rows that were really drawn
    seen: np.ndarray  # how many rows those were

    @property
    def exact(self) -> np.ndarray:
        """Whether every customer of the kind was drawn."""
        return self.table.weight == self.drawn

    def only(self, kinds: np.ndarray) -> Kinds:
        table = self.table.take(kinds, self.table.tie[kinds], self.table.weight[kinds])
        return Kinds(table, self.drawn[kinds], self.seen[kinds])


@dataclass(frozen=True)
class Screened:
    """One block after a pass. Only `summary` leaves the worker."""

    choices: np.ndarray
    distances: np.ndarray  # in the last full pass
    rows: np.ndarray  # those drawn
    kind_of: np.ndarray  # for each of them
    summary: tuple[np.ndarray, Kinds]


class Pass(NamedTuple):
    best: np.ndarray  # the totals of everyone's best choice
    kinds: Kinds  # those drawn
    screened: list[Any]  # handles to each block's `Screened`


@dataclass(frozen=True)
class Crowd:
    """Tables, wherever they are kept."""

    tables: Sequence[Any]
    workers: Workers
    rows: int
    weight: float

    def draw(self, net: Net) -> Kinds:
        return pool(self.workers.map(partial(_draw_kinds, net), self.tables))

    def screen(self, pricing: Pricing, net: Net) -> Pass:
        return self._gather(self.workers.keep(partial(_screen, pricing, net), self.tables))

    def rescreen(self, pricing: Pricing, net: Net, earlier: Pass, cut: float) -> Pass:
        """A pass over those whose distance was within `cut`. The others keep their choice."""
        again = partial(_rescreen, pricing, net, cut)
        return self._gather(self.workers.keep(again, self.tables, earlier.screened))

    def _gather(self, screened: list[Any]) -> Pass:
        totals, kinds = zip(*self.workers.map(attrgetter("summary"), screened), strict=True)
        return Pass(np.sum(totals, axis=0), pool(kinds), screened)

    def best_totals(self, pricing: Pricing) -> np.ndarray:
        return np.sum(self.workers.map(partial(best_totals, pricing), self.tables), axis=0)


def best_totals(pricing: Pricing, table: Table) -> np.ndarray:
    return sweep(table, pricing).totals


def cast_net(
    guide: Kinds, pricing: Pricing, size: int, stream: int, earlier: np.ndarray | None
) -> Net:
    """A net that should draw about `size` kinds from the crowd that `guide` was drawn from.

    `earlier` are the crowd's totals in the pass before, if there was one.
    """
    weight = guide.table.weight
    # A kind seen once stands for others like it. One seen again stands for its own copies.
    kinds = np.where(guide.seen == 1, weight / guide.drawn, 1.0)
    if kinds.sum() <= size:
        return EVERYTHING
    _, distances, totals = sweep(guide.table, pricing)
    needed = np.clip(distances.astype(np.float64) ** 2 * guide.seen / guide.drawn, 1e-40, 1e40)
    order = np.argsort(needed)
    needed, kinds = needed[order], kinds[order]
    beyond = np.cumsum((kinds / needed)[::-1])[::-1]
    expected = np.cumsum(kinds) - kinds + needed * beyond  # if each of `needed` were the reach
    at = np.searchsorted(expected[:-1], 0.9 * size)
    reach = (0.9 * size - kinds[:at].sum()) / beyond[at]
    floor = 0.05 * size / weight.sum()
    # Those who make a rare choice are all drawn, however clear it is: a small stock hangs on them.
    options = guide.table.amounts[0].shape[1] + 1
    counts = counts_in(totals, options)
    missed = 1 / floor if earlier is None else np.minimum(1 / floor, counts_in(earlier, options))
    rarities = 0.1 * size / counts.size / (counts + missed + 1)
    # Rounding blurs a tie by about 1e-16, and a tied kind must be drawn whole.
    return Net(floor, float(np.clip(reach, 1e-30, 1e30)), stream, rarities)


def _draw_kinds(net: Net, table: Table) -> Kinds:
    return _catch(table, np.empty(0, np.int16), np.empty(0, np.float32), net)[2]


def _screen(pricing: Pricing, net: Net, table: Table) -> Screened:
    choices, distances, totals = sweep(table, pricing)
    rows, kind_of, kinds = _catch(table, choices, distances, net)
    return Screened(choices, distances, rows, kind_of, (totals, kinds))


def _rescreen(pricing: Pricing, net: Net, cut: float, table: Table, earlier: Screened) -> Screened:
    rows = np.flatnonzero(earlier.distances <= cut)
    part = table.take(rows, table.ties_of(rows), table.weight)
    screened, choices = _screen(pricing, net, part), earlier.choices.copy()
    totals, kinds = screened.summary
    totals += earlier.summary[0] - totals_of(part, choices[rows], len(totals))
    choices[rows] = screened.choices
    return replace(
        earlier,
        choices=choices,
        rows=rows[screened.rows],
        kind_of=screened.kind_of,
        summary=(totals, kinds),
    )


def _catch(
    table: Table, choices: np.ndarray, distances: np.ndarray, net: Net
) -> tuple[np.ndarray, np.ndarray, Kinds]:
    rows, weights = np.empty(table.rows, np.int64), np.empty(table.rows)
    count = _draw(
        table.tie,
        table.first_row,
        table.weight,
        table.slots,
        choices,
        distances,
        net,
        rows,
        weights,
    )
    rows = rows[:count].copy()
    return rows, *kinds_at(table, rows, weights[:count])


def kinds_at(table: Table, rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, Kinds]:
    """Each row's kind, and the kinds. A row stands for as many customers as its weight."""
    prints = fingerprints(table, rows)
    kind_of, firsts = group(prints)
    seen = np.bincount(kind_of).astype(np.float64)
    drawn = np.bincount(kind_of, table.weight[rows]) if len(table.weight) else seen
    merged = table.take(rows[firsts], prints[firsts], np.bincount(kind_of, weights))
    return kind_of, Kinds(merged, drawn, seen)


def pool(parts: Sequence[Kinds]) -> Kinds:
    if len(parts) == 1:
        return parts[0]
    table = stack([part.table for part in parts])
    drawn = np.concatenate([part.drawn for part in parts])
    seen = np.concatenate([part.seen for part in parts])
    kind_of, firsts = group(table.tie.copy())
    if len(firsts) == table.rows:
        return Kinds(table, drawn, seen)
    weight = frozen(np.bincount(kind_of, table.weight))
    merged = table.take(firsts, table.tie[firsts], weight)
    return Kinds(merged, np.bincount(kind_of, drawn), np.bincount(kind_of, seen))


@compiled
def _draw(
    tie: np.ndarray,
    first_row: int,
    weight: np.ndarray,
    slots: np.ndarray,
    choices: np.ndarray,
    distances: np.ndarray,
    net: Net,
    rows: np.ndarray,
    weights: np.ndarray,
) -> int:
    count = 0
    for row in range(len(rows)):
        rate = net.floor
        if len(net.rarities):
            rate += net.rarities[EVERYONE, choices[row] + 1]
            for column in range(slots.shape[1]):
                rate += net.rarities[slots[row, column], choices[row] + 1]
            rate += net.reach / (np.float64(distances[row]) ** 2 + 1e-100)
        own = weight[row] if len(weight) else 1.0
        if uniform(tie[row] if len(tie) else np.uint64(first_row + row), net.stream) < own * rate:
            rows[count] = row
            weights[count] = max(own, 1 / rate)
            count += 1
    return count
