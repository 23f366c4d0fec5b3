"""The limits that a plan must meet."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class SegmentLimit:
    """Limits on the customers whose `column` is `value`, or on each value in turn."""

    column: str | None = None  # None: all customers together
    value: str | None = None
    offer: int | None = None  # an offer or NO_OFFER; None: all offers together
    budget: float | None = None
    min_count: float | None = None
    max_count: float | None = None
    min_share: float | None = None
    max_share: float | None = None


@dataclass(frozen=True)
class Limits:
    budget: float | None = None
    min_roi: float | None = None
    stock: Mapping[int, float] = field(default_factory=dict)
    max_contacts: float | None = None
    max_face_value: float | None = None
    max_cost_per_conversion: float | None = None
    segments: tuple[SegmentLimit, ...] = ()
    target: float | None = None  # if set, the least spend whose value reaches it
