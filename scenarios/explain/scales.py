"""Features cut into a few bins with round edges, so that what is said of them reads well."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from scenarios.campaign.rows import Schema

# Nothing is named or described that fewer people share, so that no person can be picked out.
SMALLEST_GROUP = 20
_MOST_LABELS = 30
_TAILS = np.array([0.004, 0.008, 0.015])
_SHARES = np.sort(np.concatenate([_TAILS, np.arange(1, 40) / 40, 1 - _TAILS]))

Kind = Literal["number", "date", "yes_no", "category"]


@dataclass(frozen=True, eq=False)
class Scale:
    """Bin 0 holds missing values and rare labels. Bin j of a number ends at `cuts[j - 1]`."""

    name: str
    kind: Kind
    cuts: np.ndarray
    labels: tuple[str, ...]
    has_gaps: bool  # bin 0 is not empty

    @property
    def size(self) -> int:
        return 1 + (len(self.labels) if self.kind == "category" else len(self.cuts) + 1)

    @property
    def title(self) -> str:
        return f"days since {self.name}" if self.kind == "date" else self.name

    def codes(self, column: pd.Series) -> np.ndarray:
        if self.kind == "category":
            known = pd.Index(self.labels, dtype=str).get_indexer(column.cat.categories)
            return np.append(known + 1, 0).astype(np.uint8).take(column.cat.codes.to_numpy())
        numbers = column.to_numpy()
        codes = np.ones(len(numbers), np.uint8)
        for cut in self.cuts:  # quicker than a binary search, for so few cuts
            codes += numbers > cut
        return codes * ~np.isnan(numbers)


def learn_scales(features: pd.DataFrame, schema: Schema) -> tuple[Scale, ...]:
    """One for each feature that tells customers apart."""
    scales = (
        _label_scale(name, column)
        if isinstance(column.dtype, pd.CategoricalDtype)
        else _number_scale(name, column.to_numpy(), schema["features"][name]["kind"] == "date")
        for name, column in features.items()
    )
    return tuple(scale for scale in scales if scale.size - 1 + scale.has_gaps > 1)


def encode(scales: tuple[Scale, ...], features: pd.DataFrame) -> np.ndarray:
    """Rows × scales."""
    codes = np.empty((len(features), len(scales)), np.uint8)
    for place, scale in enumerate(scales):
        codes[:, place] = scale.codes(features[scale.name])
    return codes


def plain(number: float) -> str:
    return f"{number:z,.12g}"


def _label_scale(name: str, column: pd.Series) -> Scale:
    counts = column.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    common = counts[counts >= SMALLEST_GROUP][:_MOST_LABELS]
    labels = tuple(sorted(common.index))
    return Scale(name, "category", np.empty(0), labels, bool(common.sum() < len(column)))


def _number_scale(name: str, numbers: np.ndarray, is_date: bool) -> Scale:
    known = np.sort(numbers[~np.isnan(numbers)])
    has_gaps = len(known) < len(numbers)
    if len(known) < SMALLEST_GROUP:
        return Scale(name, "number", np.empty(0), (), False)
    if not is_date and ((known == 0) | (known == 1)).all():
        return Scale(name, "yes_no", np.zeros(1), (), has_gaps)
    marks = np.unique(known[(_SHARES * len(known)).astype(int)])
    # A run of ties, such as the zeros of a rare amount, may hide the next value from every mark.
    following = known[np.searchsorted(known, marks, "right").clip(max=len(known) - 1)]
    above = np.maximum(np.append(marks[1:], marks[-1]), following)
    cuts = np.array([_roundest(*ends) for ends in zip(marks, above, strict=True)])
    below = np.searchsorted(known, cuts, "right")
    cuts = cuts[np.minimum(below, len(known) - below) >= SMALLEST_GROUP]
    return Scale(name, "date" if is_date else "number", cuts, (), has_gaps)


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but short of, `high`."""
    if high <= low or low <= 0 < high:
        return low if high <= low else 0.0
    first = int(np.floor(np.log10(max(abs(low), abs(high)))))
    for power in range(first, first - 15, -1):
        for step in (10.0**power, 10.0**power / 2):
            candidate = round(float(np.ceil(low / step - 1e-9)) * step, 1 - power)
            if low <= candidate < high:
                return candidate
    return low
