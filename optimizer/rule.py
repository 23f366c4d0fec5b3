"""A plan as a rule for any customer: prices, plus the shares in which ties split."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from optimizer.blocks import Block
from optimizer.hashing import fingerprints, lots
from optimizer.ledger import Ledger
from optimizer.problem import largest_amounts
from optimizer.sweep import Pricing, best_choices, totals_of
from optimizer.table import Table, as_table


@dataclass(frozen=True)
class Splits:
    """The kinds of customer that the prices leave tied."""

    prints: np.ndarray  # sorted
    shares: np.ndarray  # for each of them, of no offer and then of each offer

    def find(self, prints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of the prints are split, and in what shares."""
        found, places = locate(self.prints, prints)
        return found, self.shares[places]


def locate(known: np.ndarray, prints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the prints are among the sorted `known` ones, and where."""
    if not len(known):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    # Prints are hashes, so their low bits rule most of them out faster than a search does.
    mask = np.uint64((16 << len(known).bit_length()) - 1)
    marked = np.zeros(mask + np.uint64(1), np.bool_)
    marked[known & mask] = True
    likely = np.flatnonzero(marked.take((prints & mask).view(np.int64)))
    places = np.searchsorted(known[:-1], prints[likely])
    found = known[places] == prints[likely]
    return likely[found], places[found]


def spread_totals(table: Table, rows: np.ndarray, amounts: np.ndarray, size: int) -> np.ndarray:
    """The totals when `amounts` (rows × options) customers like each row get each option."""
    places, options = np.nonzero(amounts)
    spread = table.take(rows[places], table.tie[:0], amounts[places, options])
    return totals_of(spread, (options - 1).astype(np.int16), size)


@dataclass(frozen=True)
class Rule:
    """Gives each customer an offer without looking at the others, so it meets limits on average."""

    ledger: Ledger
    pricing: Pricing
    splits: Splits
    prices: dict[str, float]  # by limit: the objective's gain per unit of room in its row

    @property
    def offers(self) -> tuple[str, ...]:
        return self.ledger.offers

    @property
    def segment_labels(self) -> dict[str, tuple[str, ...]]:
        """The labels that a block's codes must refer to. -1 is a label not among them."""
        return dict(self.ledger.segment_labels)

    def shares(self, block: Block) -> np.ndarray:
        """m × K: the chance that each customer gets each offer."""
        _, choices, rows, shares = self._apply(block, 0)
        chances = np.eye(self.ledger.options)[:, 1:].take(choices + 1, axis=0)
        chances[rows] = shares[:, 1:]
        return chances

    def choose(self, block: Block, first_row: int = 0) -> np.ndarray:
        """An offer for each customer, or -1. Ties split by `block.tie`, or else by row number."""
        table, choices, rows, shares = self._apply(block, first_row)
        places = lots(table, rows, self.pricing.seed)
        choices[rows] = (np.cumsum(shares[:, :-1], axis=1) <= places[:, None]).sum(axis=1) - 1
        return choices

    def _apply(
        self, block: Block, first_row: int
    ) -> tuple[Table, np.ndarray, np.ndarray, np.ndarray]:
        table = as_table(block, first_row, self.ledger)
        largest_amounts(self.ledger, table)
        choices, distances = best_choices(table, self.pricing)
        close = np.flatnonzero(distances < 1e-4)
        found, shares = self.splits.find(fingerprints(table, close))
        return table, choices, close[found], shares

    def state(self) -> dict[str, Any]:
        return {
            "offers": list(self.ledger.offers),
            "amounts": list(self.ledger.amounts),
            # A list, since the columns' order matters and a JSON object need not keep it.
            "segment_labels": [
                [name, list(labels)] for name, labels in self.segment_labels.items()
            ],
            "pricing": self.pricing._asdict() | {"weights": self.pricing.weights.tolist()},
            "prices": self.prices,
            "tied": [f"{print_:016x}" for print_ in self.splits.prints.tolist()],
            "shares": self.splits.shares.tolist(),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        labels = {column: tuple(labels) for column, labels in state["segment_labels"]}
        ledger = Ledger(tuple(state["offers"]), tuple(state["amounts"]), labels)
        # The compiled loops do not check bounds, so a damaged state must fail here.
        weights = np.array(state["pricing"]["weights"], np.float64).reshape(ledger.size)
        prints = np.array([int(print_, 16) for print_ in state["tied"]], np.uint64)
        shares = np.array(state["shares"], np.float64).reshape(len(prints), ledger.options)
        pricing = Pricing(**state["pricing"] | {"weights": weights})
        return cls(ledger, pricing, Splits(prints, shares), dict(state["prices"]))
