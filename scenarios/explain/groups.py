"""Groups of customers defined by their features, and their names in words."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scenarios.explain.scales import Scale, plain


@dataclass(frozen=True, eq=False)
class Clause:
    """Some bins of one feature. Those of a number, bin 0 aside, lie side by side."""

    scale: Scale
    bins: np.ndarray  # a flag for each

    @property
    def takes_missing(self) -> bool:
        return bool(self.bins[0])

    @property
    def bounds(self) -> tuple[float, float]:
        """A number passes if it is over the first and at most the second."""
        inside = np.flatnonzero(self.bins[1:])
        if not len(inside):
            return np.inf, np.inf
        edges = [-np.inf, *self.scale.cuts.tolist(), np.inf]
        return edges[inside[0]], edges[inside[-1] + 1]

    def labels(self, passing: bool) -> list[str]:
        flags = zip(self.scale.labels, self.bins[1:], strict=True)
        return [label for label, flag in flags if flag == passing]

    def holds(self, column: pd.Series) -> np.ndarray:
        if self.scale.kind == "category":
            return self.bins.take(self.scale.codes(column))
        numbers, (low, high) = column.to_numpy(), self.bounds
        if self.takes_missing:
            return ~((numbers <= low) | (numbers > high))
        return (numbers > low) & (numbers <= high)

    def __str__(self) -> str:
        return f"{self.scale.title} is {self._values()}"

    def _values(self) -> str:
        scale = self.scale
        if scale.kind == "category":
            if self.takes_missing and (scale.has_gaps or not self.labels(True)):
                return "not " + _either(self.labels(False))
            return _either(self.labels(True))
        low, high = self.bounds
        if low == np.inf:
            return "missing"
        if (low, high) == (-np.inf, np.inf):
            return "known"
        if scale.kind == "yes_no":
            words = "no" if high == 0 else "yes"
        else:
            ends = (f"over {plain(low)}", low), (f"at most {plain(high)}", high)
            words = " but ".join(text for text, end in ends if np.isfinite(end))
        return words + (" (or missing)" if self.takes_missing and scale.has_gaps else "")


@dataclass(frozen=True, eq=False)
class Group:
    """The customers who meet every clause. No two clauses share a feature."""

    clauses: tuple[Clause, ...] = ()

    def bins(self, scale: Scale) -> np.ndarray:
        own = (clause.bins for clause in self.clauses if clause.scale.name == scale.name)
        return next(own, np.ones(scale.size, bool))

    def narrowed(self, scale: Scale, bins: np.ndarray) -> Group:
        return self._with(scale, self.bins(scale) & bins)

    def holds(self, features: pd.DataFrame) -> np.ndarray:
        inside = np.ones(len(features), bool)
        for clause in self.clauses:
            inside &= clause.holds(features[clause.scale.name])
        return inside

    def joined(self, other: Group) -> Group | None:
        """Both groups as one, if one set of clauses can say that."""
        scales = {
            clause.scale.name: clause.scale for clause in (*self.clauses, *other.clauses)
        }.values()
        differing = [scale for scale in scales if (self.bins(scale) != other.bins(scale)).any()]
        if len(differing) != 1:
            return None
        scale = differing[0]
        bins = self.bins(scale) | other.bins(scale)
        has_hole = (np.diff(np.flatnonzero(bins[1:])) > 1).any()
        return None if has_hole and scale.kind != "category" else self._with(scale, bins)

    def __str__(self) -> str:
        return " and ".join(map(str, self.clauses)) or "everyone"

    def _with(self, scale: Scale, bins: np.ndarray) -> Group:
        clauses = {clause.scale.name: clause for clause in self.clauses} | {
            scale.name: Clause(scale, bins)
        }
        return Group(tuple(clause for clause in clauses.values() if not clause.bins.all()))


def membership(groups: list[Group], features: pd.DataFrame) -> np.ndarray:
    """Each row's place among groups that share no customer and leave none out."""
    place = np.zeros(len(features), np.int16)
    for number, group in enumerate(groups[1:], 1):
        place += group.holds(features) * np.int16(number)
    return place


def _either(labels: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(labels[:-1]), *labels[-1:]]))
