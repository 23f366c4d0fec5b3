"""Kinds of customer written out as the columns of a linear program, one per allowed option."""

from typing import NamedTuple

import numpy as np

from optimizer.compiling import compiled
from optimizer.hashing import allows
from optimizer.ledger import COST, FIRST_COUNT
from optimizer.program import Matrix, Program
from optimizer.sweep import Pricing, jitter_of
from optimizer.table import Table, frozen


class Columns(NamedTuple):
    firsts: np.ndarray  # kind i has the columns from firsts[i] up to firsts[i + 1]
    supply: np.ndarray  # customers of each kind
    kinds: np.ndarray  # for each column, as are the next four
    offers: np.ndarray
    gains: np.ndarray
    nudged: np.ndarray  # the gains with their tie-breaks
    starts: np.ndarray  # column j has the entries from starts[j] up to starts[j + 1]
    rows: np.ndarray
    entries: np.ndarray

    def usage(self, amounts: np.ndarray, rows: int) -> np.ndarray:
        used = self.entries * np.repeat(amounts, np.diff(self.starts))
        return np.bincount(self.rows, used, rows).astype(np.float64)

    def charges(self, prices: np.ndarray) -> np.ndarray:
        owners = np.repeat(np.arange(len(self.gains)), np.diff(self.starts))
        return np.bincount(owners, self.entries * prices[self.rows], len(self.gains))

    def only(self, places: np.ndarray) -> Columns:
        """The columns at these sorted places, and the kinds that have any of them."""
        kinds, widths = np.unique(self.kinds[places], return_counts=True)
        starts = self.starts[places].astype(np.int64)
        lengths = self.starts[places + 1] - starts
        entries = runs(starts, lengths)
        return Columns(
            np.concatenate([[0], np.cumsum(widths)]),
            frozen(self.supply[kinds]),
            np.repeat(np.arange(len(widths)), widths),
            self.offers[places],
            self.gains[places],
            self.nudged[places],
            np.concatenate([[0], np.cumsum(lengths)]).astype(np.uint32),
            self.rows[entries],
            self.entries[entries],
        )

    def under(self, rows: np.ndarray, prices: np.ndarray) -> Columns:
        """With only these sorted rows left. The others become charges at their prices."""
        others = prices.copy()
        others[rows] = 0
        charges, kept = self.charges(others), np.isin(self.rows, rows)
        return self._replace(
            gains=self.gains - charges,
            nudged=self.nudged - charges,
            starts=np.concatenate([[0], np.cumsum(kept)])[self.starts].astype(np.uint32),
            rows=np.searchsorted(rows, self.rows[kept]).astype(np.uint32),
            entries=self.entries[kept],
        )

    def with_row(self, row: int, members: np.ndarray, entry: float) -> Columns:
        """One more row, with the same entry in each column where `members` is true."""
        ends, starts = self.starts[1:][members].astype(np.int64), self.starts.copy()
        starts[1:] += np.cumsum(members, dtype=np.uint32)
        rows, entries = np.insert(self.rows, ends, row), np.insert(self.entries, ends, entry)
        return self._replace(starts=starts, rows=rows, entries=entries)


def runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges of these lengths from these starts, end to end."""
    offsets = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return offsets + np.arange(len(offsets))


def columns_of(table: Table, program: Program) -> Columns:
    """`table` must have ties and weights, as one from `Table.take` does."""
    most = table.rows * (table.amounts[COST].shape[1] + 1)
    per_total = np.diff(program.matrix.starts)
    per_slot = 2 * int(per_total[FIRST_COUNT:].max())
    widest = int(per_total[:FIRST_COUNT].sum()) + per_slot * (1 + table.slots.shape[1])
    room = most * min(widest, len(program.rows))
    firsts, starts = np.zeros(table.rows + 1, np.int64), np.zeros(most + 1, np.uint32)
    kinds, offers = np.empty(most, np.int64), np.empty(most, np.int16)
    rows, entries = np.empty(room, np.uint32), np.empty(room)
    full = Columns(
        firsts, table.weight, kinds, offers, np.empty(most), np.empty(most), starts, rows, entries
    )
    _fill(table, program.matrix, program.objective, program.nudged, full)
    count = firsts[-1]
    return Columns(
        firsts,
        table.weight,
        kinds[:count],
        offers[:count],
        full.gains[:count],
        full.nudged[:count],
        starts[: count + 1],
        rows[: starts[count]],
        entries[: starts[count]],
    )


@compiled
def _fill(
    table: Table, matrix: Matrix, objective: np.ndarray, pricing: Pricing, out: Columns
) -> None:
    eligible, pinned, slots, tie = table.eligible, table.pinned, table.slots, table.tie
    kinds, offers = table.amounts[COST].shape
    leads = table.amounts[pricing.lead]
    to_spend = (len(objective) - FIRST_COUNT) // 2
    amounts = np.empty((offers + 1, FIRST_COUNT))
    for option in range(offers + 1):
        for index in range(FIRST_COUNT):
            amounts[option, index] = 0.0
    column, end = 0, 0
    for kind in range(kinds):
        for index in range(FIRST_COUNT):
            source = table.amounts[index]
            for offer in range(offers if len(source) else 0):
                amounts[offer + 1, index] = source[kind, offer]
        for option in range(offers + 1):
            if not allows(eligible, pinned, kind, option - 1):
                continue
            gain, nudged, start = 0.0, 0.0, end
            # Each amount, then a count and a spend for everyone and for each segment column.
            for part in range(FIRST_COUNT + 2 * (1 + slots.shape[1])):
                if part < FIRST_COUNT:
                    total, added = part, amounts[option, part]
                else:
                    position, is_spend = (part - FIRST_COUNT) >> 1, (part - FIRST_COUNT) & 1
                    slot = slots[kind, position - 1] if position else 0
                    total = FIRST_COUNT + slot * (offers + 1) + option + is_spend * to_spend
                    added = amounts[option, COST] if is_spend else 1.0
                if added == 0:
                    continue
                gain += objective[total] * added
                nudged += pricing.weights[total] * added
                for term in range(matrix.starts[total], matrix.starts[total + 1]):
                    at = start
                    while at < end and out.rows[at] != matrix.rows[term]:
                        at += 1
                    if at == end:
                        out.rows[at], out.entries[at] = matrix.rows[term], 0.0
                        end += 1
                    term_value = matrix.coefficients[term] * added
                    entry = out.entries[at] + term_value
                    # A customer exactly on an ROI floor must not be off it by a rounding error.
                    out.entries[at] = entry if abs(entry) > 1e-14 * abs(term_value) else 0.0
            if option:
                nudged -= jitter_of(pricing, leads[kind, option - 1], tie[kind], option - 1)
            out.kinds[column], out.offers[column] = kind, option - 1
            out.gains[column], out.nudged[column] = gain, nudged
            column += 1
            out.starts[column] = end
        out.firsts[kind + 1] = column
