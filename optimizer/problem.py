"""The customers to plan for, checked once and ready for any limits."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

import numpy as np

from optimizer.blocks import Block, Threads, Workers
from optimizer.compiling import compiled
from optimizer.errors import ProblemError
from optimizer.ledger import AMOUNTS, EVERYONE, Ledger
from optimizer.screening import EVERYTHING, Crowd, Kinds, Net
from optimizer.table import Table, as_table, frozen

MOST_OFFERS = 10_000
LARGEST_AMOUNT = 1e100  # products of amounts and prices must stay finite
WHOLE_UP_TO = 2_000  # rows: below this, sampling costs more than it saves


class Problem:
    """Handles to blocks of customers, with the names of the offers and of the segments."""

    def __init__(
        self,
        blocks: Sequence[Any],
        offers: Sequence[str],
        segment_labels: Mapping[str, Sequence[str]] | None = None,
        workers: Workers | None = None,
        seed: int = 0,
    ) -> None:
        if not 1 <= len(offers) <= MOST_OFFERS:
            raise ProblemError(f"there must be 1 to {MOST_OFFERS:,} offers, not {len(offers):,}")
        if not blocks:
            raise ProblemError("there are no blocks of customers")
        self.workers = workers = workers or Threads()
        self.seed = int(seed) % 2**62
        sizes, amounts, weighted = zip(*workers.map(_outline, blocks), strict=True)
        self.weighted = any(weighted)
        labels = {column: tuple(labels) for column, labels in (segment_labels or {}).items()}
        self.ledger = Ledger(tuple(offers), amounts[0], labels)
        *first_rows, self.rows = accumulate(sizes, initial=0)
        tables = workers.keep(partial(as_table, ledger=self.ledger), blocks, first_rows)
        heads, largest = zip(*workers.map(partial(_survey, self.ledger), tables), strict=True)
        self.heads: np.ndarray = np.sum(heads, axis=0)  # customers in each slot
        self.largest: np.ndarray = np.max(largest, axis=0)  # of each amount, without its sign
        self.crowd = Crowd(tables, workers, self.rows, float(self.heads[EVERYONE]))
        self._steps: dict[int, float] = {}

    @property
    def sampled(self) -> bool:
        return self.rows > WHOLE_UP_TO

    @cached_property
    def sample(self) -> Kinds:
        if not self.sampled or not self.crowd.weight:
            return self.crowd.draw(EVERYTHING)
        size = min(max(self.rows ** (2 / 3), 600), 100_000)
        return self.crowd.draw(Net(size / self.crowd.weight, 0.0, self.seed))

    def usual(self, amount: int, quantile: float = 0.5) -> float:
        """A power of two near that quantile of an amount's sizes, zeros aside."""
        sizes = self._sizes[amount]
        size = sizes[int(quantile * len(sizes))] if len(sizes) else self.largest[amount]
        return 2.0 ** round(np.log2(size or 1.0))

    def step(self, amount: int) -> float:
        """A sizeable number that divides every such amount, as 5 does 10 and 25. Or 0."""
        if amount not in self._steps:
            step, sizes = 0.0, self._sizes[amount]
            if len(sizes) and np.count_nonzero(np.diff(sizes)) < 100:
                for parts in range(1, 1 + int(100 * sizes[0] / sizes[len(sizes) // 2])):
                    if _are_multiples(sizes, sizes[0] / parts):
                        step = float(sizes[0] / parts)
                        break
            check = partial(_has_step, amount, step)
            self._steps[amount] = step and step * all(self.workers.map(check, self.crowd.tables))
        return self._steps[amount]

    @cached_property
    def _sizes(self) -> list[np.ndarray]:
        table = self.sample.table
        rows = np.flatnonzero(table.tie <= (2**64 - 1) // max(table.rows // 100, 1))
        amounts = [amount[rows].ravel() if len(amount) else amount for amount in table.amounts]
        # Gains and costs set the scale. Losses may be stand-ins for "never", such as -1e9.
        signed = [amount[amount > 0] if (amount > 0).any() else -amount for amount in amounts]
        return [frozen(np.sort(amount[amount > 0])) for amount in signed]


def _has_step(amount: int, step: float, table: Table) -> bool:
    return _are_multiples(table.amounts[amount].ravel(), step)


@compiled
def _are_multiples(numbers: np.ndarray, step: float) -> bool:
    strays, per_step = 0, 1 / step
    for at in range(len(numbers)):
        steps = numbers[at] * per_step
        strays += abs(steps - np.rint(steps)) > 1e-14 * abs(steps)
    return strays == 0


def _outline(block: Block) -> tuple[int, tuple[str, ...], bool]:
    amounts = tuple(name for name in AMOUNTS if getattr(block, name) is not None)
    return len(block.value), amounts, block.weight is not None


def _survey(ledger: Ledger, table: Table) -> tuple[np.ndarray, np.ndarray]:
    weight = table.weight if len(table.weight) else None
    if weight is not None and not 0 <= weight.min() <= weight.max() < np.inf:
        raise ProblemError("weights must be finite and not negative")
    heads = np.zeros(ledger.slots)
    heads[EVERYONE] = table.rows if weight is None else weight.sum()
    for slots in table.slots.T:
        heads += np.bincount(slots, weight, ledger.slots)
    return heads, largest_amounts(ledger, table)


def _largest_size(amount: np.ndarray) -> float:
    """In one pass: without their signs, floats are ordered as their bits are, with NaN on top."""
    bits = amount.ravel().view(f"i{amount.itemsize}")
    top = _largest_masked(bits, bits.dtype.type(np.iinfo(bits.dtype).max))
    return float(np.array(top, bits.dtype).view(amount.dtype))


@compiled
def _largest_masked(bits: np.ndarray, mask: int) -> int:
    top = bits[0] & mask
    for at in range(len(bits)):
        top = max(top, bits[at] & mask)
    return top


def largest_amounts(ledger: Ledger, table: Table) -> np.ndarray:
    """The largest size of each amount. Refuses numbers that cannot be added up."""
    largest = np.zeros(len(AMOUNTS))
    for index, amount in enumerate(table.amounts):
        if len(amount):
            largest[index] = _largest_size(amount)
        if not largest[index] <= LARGEST_AMOUNT:
            row, offer = np.argwhere(~(np.abs(amount, dtype=float) <= LARGEST_AMOUNT))[0]
            raise ProblemError(
                f"{AMOUNTS[index]} is {amount[row, offer]} in row {table.first_row + row:,} "
                f"(counting from 0) for offer {ledger.offers[offer]}. Every amount must be a "
                f"finite number below {LARGEST_AMOUNT:g}. To rule an offer out, mark it ineligible"
            )
    return largest
