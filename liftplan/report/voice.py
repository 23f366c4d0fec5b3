"""How one campaign's figures are put into words."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

from liftplan.report.content import Cell
from liftplan.wording.text import TITLES, figure
from scenarios.explain.scales import SMALLEST_GROUP
from scenarios.explain.subject import Subject
from scenarios.planning.summary import Summary

Range = tuple[float | None, float | None, float | None]  # the estimate, then its two ends


@dataclass(frozen=True)
class Voice:
    subject: Subject
    summary: Summary

    @property
    def objective(self) -> str:
        return self.summary["objective"]

    @property
    def contacts(self) -> int:
        return self.summary["customers"] - self.summary["offers"][self.summary["control"]]

    @property
    def knows_profit(self) -> bool:
        return self.summary["planned"]["profit"] is not None

    @property
    def per(self) -> int:
        """Effects on conversions are told per 100 customers, and those on amounts per customer."""
        return 100 if self.subject.outcome == "conversion" else 1

    @property
    def effect_unit(self) -> str:
        per = "100 customers" if self.per == 100 else "customer"
        return f"{self.noun(self.subject.quantity)} per {per}"

    @property
    def effect_title(self) -> str:
        return capitalized(self.effect_unit)

    def title(self, quantity: str) -> str:
        data = self.subject.menu.campaign.data
        if quantity == "revenue" and data.lower_is_better:
            return f"Reduction in {data.revenue}"
        return TITLES[quantity]

    def noun(self, quantity: str) -> str:
        title = self.title(quantity)
        return title[0].lower() + title[1:]

    def amount(self, value: float) -> str:
        """Of the objective, as in "1,200 extra conversions" or "300 in profit"."""
        link = "" if self.objective == "conversions" else "in "
        return f"{figure(value)} {link}{self.noun(self.objective)}"

    def effect(self, value: float) -> str:
        return figure(value * self.per)


def capitalized(text: str) -> str:
    return text[0].upper() + text[1:]


def is_known(value: float | None) -> bool:
    return value is not None and isfinite(value)


def range_of(record: Mapping[str, Any], name: str | None = None, scale: float = 1) -> Range:
    """From a summary's estimate or, given a name, from a table's row."""
    keys = (name, f"{name}_lower", f"{name}_upper") if name else ("estimate", "lower", "upper")
    estimate, lower, upper = (
        record[key] * scale if is_known(record.get(key)) else None for key in keys
    )
    return estimate, lower, upper


def typical(ranges: Iterable[Range]) -> float | None:
    """A size by which to round a whole column alike."""
    sizes = sorted(max(abs(x or 0) for x in found) for found in ranges if any(found))
    return sizes[len(sizes) // 4] if sizes else None


def range_cell(found: Range, quantity: str = "", like: float | None = None) -> Cell:
    """The estimate, and below it the range."""
    estimate, lower, upper = found
    if lower is None or upper is None:
        return Cell(figure(estimate, quantity), "" if estimate is None else "no range")
    text, low, high = (figure(x, quantity, like or max(abs(lower), abs(upper))) for x in found)
    return Cell(text, "" if low == high else f"{low} to {high}")


def range_text(found: Range, like: float | None = None) -> str:
    return str(range_cell(found, like=like))


def range_texts(ranges: Sequence[Range]) -> list[str]:
    like = typical(ranges)
    return [range_text(found, like) for found in ranges]


def percent(share: float) -> str:
    if not isfinite(share):
        return "-"
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "under 1%" if share < 0.5 else "over 99%"
    return f"{share:z.0%}"


def is_few(customers: float) -> bool:
    """Figures about so few could be traced to a person."""
    return 0 < customers < SMALLEST_GROUP


def head_count(customers: float) -> str:
    return f"under {SMALLEST_GROUP}" if is_few(customers) else f"{customers:,.0f}"
