"""What sending an offer to a group of customers adds to each of a plan's limits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from optimizer.blocks import FREE, Block
from optimizer.ledger import AMOUNTS, EVERYONE, FIRST_COUNT, Ledger
from optimizer.rows import Terms
from optimizer.rule import Rule


@dataclass(frozen=True)
class Meter:
    """Some linear measures of a plan's totals."""

    ledger: Ledger
    weights: sparse.csr_array  # totals × measures

    @classmethod
    def of(cls, ledger: Ledger, measures: Sequence[Terms]) -> Meter:
        entries = [(*term, at) for at, terms in enumerate(measures) for term in terms.items()]
        totals, weights, places = zip(*entries, strict=True)
        shape = ledger.size, len(measures)
        return cls(ledger, sparse.csr_array((weights, (totals, places)), shape))

    def added(self, block: Block, takes: np.ndarray, cell: np.ndarray, cells: int) -> np.ndarray:
        """Cells × offers × measures, if those in a cell who can take an offer (m × K) get it."""
        ledger, everyone = self.ledger, takes.all()

        def sums(values: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
            rows = np.arange(len(places) + 1)
            members = sparse.csc_array((np.ones(len(places)), places, rows), (count, len(places)))
            return members @ (values if everyone else values * takes)

        added = np.zeros((cells, takes.shape[1], self.weights.shape[1]))
        for name, weights in zip(AMOUNTS, self.weights[:FIRST_COUNT].toarray(), strict=True):
            if weights.any():
                added += sums(getattr(block, name), cell, cells)[..., None] * weights
        # For each slot in turn, where its count and spend of no offer lie.
        counts_at, spends_at = (
            at(0, 0) + ledger.options * np.arange(ledger.slots)
            for at in (ledger.count_at, ledger.spend_at)
        )
        for slot in slots_of(ledger, block):
            counts, spends = (
                sums(values, cell * ledger.slots + slot, cells * ledger.slots).reshape(
                    cells, ledger.slots, -1
                )
                for values in (takes, block.cost)
            )
            for offer in range(takes.shape[1]):
                moved = self.weights[counts_at + offer + 1] - self.weights[counts_at]
                added[:, offer] += counts[..., offer] @ moved
                added[:, offer] += spends[..., offer] @ self.weights[spends_at + offer + 1]
        return added

    def of_pins(self, block: Block, pinned: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The measures when only pinned customers get an offer, and the heads in each slot."""
        ledger = self.ledger
        heads = sum(
            np.bincount(np.broadcast_to(slot, len(pinned)), minlength=ledger.slots)
            for slot in slots_of(ledger, block)
        )
        measures = heads @ self.weights[[ledger.count_at(slot, 0) for slot in range(ledger.slots)]]
        if pinned.max(initial=FREE) >= 0:
            takes = pinned[:, None] == np.arange(len(ledger.offers))
            measures = measures + self.added(block, takes, np.zeros(len(pinned), int), 1)[0].sum(0)
        return measures, np.asarray(heads)


def slots_of(ledger: Ledger, block: Block) -> list[np.ndarray | int]:
    """Each customer's slot among everyone, and in each segment column."""
    own = (first + block.segments[column] for column, first in ledger.first_slots.items())
    return [EVERYONE, *own]


def net_scores(rule: Rule, block: Block) -> np.ndarray:
    """m × K: each offer's worth, less the price of the room that it takes under every limit."""
    ledger, weights = rule.ledger, rule.pricing.weights
    scores = np.zeros(block.cost.shape)
    for name in ledger.amounts:
        scores += weights[AMOUNTS.index(name)] * getattr(block, name)
    per_head, per_spend = weights[FIRST_COUNT:].reshape(2, ledger.slots, ledger.options)
    for slot in slots_of(ledger, block):
        scores += per_head[slot, 1:] - per_head[slot, :1] + block.cost * per_spend[slot, 1:]
    return scores
