"""A small tree over binned features, for several values at once, grown best split first.

Unlike scikit-learn's, it splits on sets of labels and on round numbers, and its criterion can be
any function of a group's means.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from scenarios.explain.groups import Group
from scenarios.explain.scales import Scale

Merit = Callable[[np.ndarray], np.ndarray]  # per customer, from means along the last axis


@dataclass(frozen=True, eq=False)
class Split:
    gain: float
    place: int  # of the feature, among the scales
    order: np.ndarray  # of its bins
    count: int  # of those that go to the first side


@dataclass(frozen=True, eq=False)
class Leaf:
    group: Group
    rows: np.ndarray
    depth: int
    sums: np.ndarray  # features × bins × (the number of rows, then each value)

    @property
    def mean(self) -> np.ndarray:
        return self.sums[0, :, 1:].sum(axis=0) / len(self.rows)


def squared(means: np.ndarray) -> np.ndarray:
    """The merit of a regression tree."""
    return np.square(means).sum(axis=-1)


class Grower:
    def __init__(
        self, scales: tuple[Scale, ...], codes: np.ndarray, values: np.ndarray, smallest: int
    ) -> None:
        self.scales, self._smallest = scales, smallest
        # With no feature, everyone shares the one bin of a stand-in.
        self._codes = codes if scales else np.zeros((len(values), 1), np.uint8)
        self._values = np.column_stack([np.ones(len(values)), values])
        self._width = max((scale.size for scale in scales), default=2)
        self._labelled = [place for place, scale in enumerate(scales) if scale.kind == "category"]

    def root(self) -> Leaf:
        rows = np.arange(len(self._values))
        return Leaf(Group(), rows, 0, self._sums(rows))

    def grow(self, merit: Merit, leaves: int, depth: int) -> list[Leaf]:
        splits = {(root := self.root()): self.best_split(root, merit)}
        while len(splits) < leaves:
            open_ = [(leaf, split) for leaf, split in splits.items() if split and split.gain > 0]
            if not open_:
                break
            leaf, split = max(open_, key=lambda pair: pair[1].gain)
            del splits[leaf]
            for child in self.divide(leaf, split):
                splits[child] = self.best_split(child, merit) if child.depth < depth else None
        return list(splits)

    def best_split(self, leaf: Leaf, merit: Merit) -> Split | None:
        """None where no split leaves enough rows on both sides. Its gain may be 0."""
        places, orders = self._orders(leaf)
        first = leaf.sums[places[:, None], orders].cumsum(axis=1)
        second = first[:, -1:] - first
        allowed = np.minimum(first[..., 0], second[..., 0]) >= self._smallest
        if not allowed.any():
            return None
        sides = first[allowed], second[allowed]
        worth = sum(side[:, 0] * merit(side[:, 1:] / side[:, :1]) for side in sides)
        whole = len(leaf.rows) * float(merit(leaf.mean))
        gains = np.where(worth - whole > 1e-9 * abs(whole), worth - whole, 0)
        which, last = np.argwhere(allowed)[np.argmax(gains)]
        place, order = int(places[which]), orders[which]
        order, count = order[order < self.scales[place].size], int(last) + 1
        if not leaf.sums[place, 0, 0] and self.scales[place].kind != "category":
            # Nobody here lacks the value. Anyone who does later goes with the larger side.
            count -= order[0] == 0
            leads = bool(2 * first[which, last, 0] >= len(leaf.rows))
            order, count = np.roll(np.sort(order), 0 if leads else -1), count + leads
        return Split(float(gains.max()), place, order, int(count))

    def divide(self, leaf: Leaf, split: Split) -> tuple[Leaf, Leaf]:
        scale = self.scales[split.place]
        bins = np.zeros(scale.size, bool)
        bins[split.order[: split.count]] = True
        goes_first = bins[self._codes[leaf.rows, split.place]]
        if 2 * goes_first.sum() > len(goes_first):
            bins, goes_first = ~bins, ~goes_first
        rows = leaf.rows[goes_first]
        sums = self._sums(rows)
        group, depth = leaf.group, leaf.depth + 1
        return (
            Leaf(group.narrowed(scale, bins), rows, depth, sums),
            Leaf(group.narrowed(scale, ~bins), leaf.rows[~goes_first], depth, leaf.sums - sums),
        )

    def _sums(self, rows: np.ndarray) -> np.ndarray:
        features = self._codes.shape[1]
        cells = (self._codes[rows] + self._width * np.arange(features, dtype=np.int32)).ravel()
        starts = np.arange(0, len(cells) + 1, features, dtype=np.int32)
        shape = features * self._width, len(rows)
        indicators = sparse.csc_array((np.ones(len(cells)), cells, starts), shape)
        return (indicators @ self._values[rows]).reshape(features, self._width, -1)

    def _orders(self, leaf: Leaf) -> tuple[np.ndarray, np.ndarray]:
        """Numbers in order, with the missing ones first and last; labels by their means."""
        rising = np.arange(self._width)
        orders = [
            (place, order)
            for place, scale in enumerate(self.scales)
            if scale.kind != "category"
            for order in (rising, np.roll(rising, -1))
        ]
        for place in self._labelled:
            size = self.scales[place].size
            counts, sums = leaf.sums[place, :size, :1], leaf.sums[place, :size, 1:]
            departures = (sums - counts * leaf.mean) / np.maximum(counts, 1)
            axis = np.linalg.eigh(departures.T @ (counts * departures))[1][:, -1]
            order = np.argsort(departures @ axis * np.sign(axis.sum() or 1), kind="stable")
            orders.append((place, np.concatenate([order, rising[size:]])))
        places = np.array([place for place, _ in orders], int)
        return places, np.array([order for _, order in orders], int).reshape(-1, self._width)
