"""The running totals of a plan, as one flat vector. Every limit is linear in them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

AMOUNTS = ("value", "cost", "profit", "conversions", "face_value")
VALUE, COST, PROFIT, CONVERSIONS, FACE_VALUE = range(len(AMOUNTS))
FIRST_COUNT = len(AMOUNTS)
EVERYONE = 0


@dataclass(frozen=True)
class Ledger:
    """Positions in the vector: each amount, a count per slot and option, a spend per slot.

    An option is an offer plus one, so that 0 is no offer. Slot 0 is everyone. Then each segment
    column has a slot for labels that were never seen (code -1), followed by one per label.
    """

    offers: tuple[str, ...]
    amounts: tuple[str, ...]  # those of AMOUNTS that the blocks hold
    segment_labels: Mapping[str, tuple[str, ...]]

    @cached_property
    def options(self) -> int:
        return len(self.offers) + 1

    @cached_property
    def slots(self) -> int:
        return 1 + sum(len(labels) + 1 for labels in self.segment_labels.values())

    @cached_property
    def first_slots(self) -> dict[str, int]:
        """The slot of code 0 in each column."""
        first, slot = {}, EVERYONE + 2
        for column, labels in self.segment_labels.items():
            first[column] = slot
            slot += len(labels) + 1
        return first

    @cached_property
    def size(self) -> int:
        return FIRST_COUNT + 2 * self.slots * self.options

    def count_at(self, slot: int, option: int) -> int:
        return FIRST_COUNT + slot * self.options + option

    def spend_at(self, slot: int, option: int) -> int:
        return self.count_at(self.slots + slot, option)

    def offer_counts(self, totals: np.ndarray) -> np.ndarray:
        return counts_in(totals, self.options)[EVERYONE, 1:]


def counts_in(totals: np.ndarray, options: int) -> np.ndarray:
    """The counts among the totals, as slots × options."""
    return totals[FIRST_COUNT:].reshape(2, -1, options)[0]
