"""Each limit as one linear row over the totals."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from optimizer.blocks import NO_OFFER
from optimizer.errors import ProblemError
from optimizer.ledger import AMOUNTS, CONVERSIONS, COST, EVERYONE, FACE_VALUE, PROFIT, VALUE, Ledger
from optimizer.limits import Limits, SegmentLimit

AT_MOST, AT_LEAST = 1, -1
MOST_ROWS = 2_000

Terms = Mapping[int, float]


@dataclass(frozen=True)
class Row:
    """The sum of some totals is at most, or at least, `limit` times what it is stated per."""

    name: str
    limit: float
    sense: int
    totals: tuple[int, ...]
    amount: int | None = None  # what the totals are made of; None for counts
    per_total: int | None = None  # for a ratio, the total below the line
    per_heads: float = 1.0  # for a share, the size of the segment
    slot: int = EVERYONE  # the segment whose customers it counts
    key: str = field(default="", compare=False)  # the spec's word for it

    @property
    def terms(self) -> Terms:
        """The left side of the row, written as "at most"."""
        terms = dict.fromkeys(self.totals, float(self.sense))
        if self.per_total is not None:
            terms[self.per_total] = -self.sense * self.limit
        return terms

    def ceiling(self, whole: bool) -> float:
        """The right side. Whole customers can only reach whole counts."""
        if self.per_total is not None:
            return 0.0
        ceiling = self.sense * self.limit * self.per_heads
        if whole and self.amount is None:
            return math.floor(ceiling + 1e-13 * abs(ceiling))  # 10% of 30 is 3, not 3 and a bit
        return ceiling

    def per(self, totals: np.ndarray) -> float:
        return self.per_heads if self.per_total is None else float(totals[self.per_total])

    def used(self, totals: np.ndarray) -> float | None:
        """Where a plan stands, in the units of `limit`."""
        per = self.per(totals)
        return float(sum(totals[total] for total in self.totals)) / per if per else None


def rows_of(limits: Limits, ledger: Ledger, heads: np.ndarray) -> list[Row]:
    rows = []
    for row in (*_overall(limits, ledger), *_by_segment(limits, ledger, heads)):
        if row.limit == row.sense * math.inf and row.key != "target":
            continue
        if not math.isfinite(row.limit):
            raise ProblemError(f"{row.name} must be a number, not {row.limit}")
        if row.amount is None and row.limit < 0:
            raise ProblemError(f"{row.name} cannot be negative, and is {row.limit:g}")
        if row.key.endswith("share") and row.limit > 1:
            raise ProblemError(f"{row.name} is a share between 0 and 1, not {row.limit:g}")
        if row.amount is not None and AMOUNTS[row.amount] not in ledger.amounts:
            raise ProblemError(f"{row.name} needs each offer's {AMOUNTS[row.amount]} as well")
        rows.append(row)
    if len(rows) > MOST_ROWS:
        raise ProblemError(
            f"the limits make {len(rows):,} rows, one per limit and segment, and at most "
            f"{MOST_ROWS:,} can be solved. Use a segment column with fewer values"
        )
    return rows


def _number(name: str, limit: float) -> float:
    try:
        return float(limit)
    except TypeError, ValueError:
        raise ProblemError(f"{name} must be a number, not {limit!r}") from None


def _overall(limits: Limits, ledger: Ledger) -> Iterator[Row]:
    conversions = CONVERSIONS if "conversions" in ledger.amounts else VALUE
    for key, sense, amount, per_total in (
        ("budget", AT_MOST, COST, None),
        ("min_roi", AT_LEAST, PROFIT, COST),
        ("max_face_value", AT_MOST, FACE_VALUE, None),
        ("max_cost_per_conversion", AT_MOST, COST, conversions),
        ("target", AT_LEAST, VALUE, None),
    ):
        if (limit := getattr(limits, key)) is not None:
            yield Row(key, _number(key, limit), sense, (amount,), amount, per_total, key=key)
    if limits.max_contacts is not None:
        counts = tuple(ledger.count_at(EVERYONE, option) for option in range(1, ledger.options))
        most = _number("max_contacts", limits.max_contacts)
        yield Row("max_contacts", most, AT_MOST, counts, key="max_contacts")
    for offer, stock in limits.stock.items():
        if not 0 <= offer < len(ledger.offers):
            raise ProblemError(f"stock is given for offer {offer}, which does not exist")
        count = ledger.count_at(EVERYONE, offer + 1)
        name = f"stock of {ledger.offers[offer]}"
        yield Row(name, _number(name, stock), AT_MOST, (count,), key="stock")


def _by_segment(limits: Limits, ledger: Ledger, heads: np.ndarray) -> Iterator[Row]:
    for segment in limits.segments:
        options, of_offer = _options(segment, ledger)
        for slot, where in _slots(segment, ledger):
            counts = tuple(ledger.count_at(slot, option) for option in options)
            for key in ("min_count", "max_count", "min_share", "max_share"):
                if (limit := getattr(segment, key)) is not None:
                    sense = AT_LEAST if key.startswith("min") else AT_MOST
                    per = float(heads[slot]) if key.endswith("share") else 1.0
                    name = key + of_offer + where
                    limit = _number(name, limit)
                    yield Row(name, limit, sense, counts, per_heads=per, slot=slot, key=key)
            if segment.budget is not None:
                spends = tuple(ledger.spend_at(slot, option) for option in options)
                name = "budget" + of_offer + where
                limit = _number(name, segment.budget)
                yield Row(name, limit, AT_MOST, spends, COST, slot=slot, key="budget")


def _options(segment: SegmentLimit, ledger: Ledger) -> tuple[range, str]:
    if segment.offer is None:
        return range(1, ledger.options), ""
    if not NO_OFFER <= segment.offer < len(ledger.offers):
        raise ProblemError(f"a segment limit names offer {segment.offer}, which does not exist")
    name = "no offer" if segment.offer == NO_OFFER else ledger.offers[segment.offer]
    return range(segment.offer + 1, segment.offer + 2), f" of {name}"


def _slots(segment: SegmentLimit, ledger: Ledger) -> list[tuple[int, str]]:
    if segment.column is None:
        if segment.value is not None:
            raise ProblemError(f"the segment limit on the value {segment.value!r} needs a column")
        return [(EVERYONE, " among all customers")]
    labels = ledger.segment_labels.get(segment.column)
    if labels is None:
        raise ProblemError(f"a limit names the segment column {segment.column!r}, which is missing")
    if segment.value is not None and segment.value not in labels:
        raise ProblemError(
            f"no customer has {segment.column} = {segment.value!r}. "
            f"Values found: {', '.join(labels[:20])}{', ...' if len(labels) > 20 else ''}"
        )
    return [
        (slot, f" where {segment.column} is {label}")
        for slot, label in enumerate(labels, ledger.first_slots[segment.column])
        if segment.value in (None, label)
    ]
