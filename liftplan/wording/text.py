"""Figures, ranges and tables as text."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from math import floor, isfinite, log10
from typing import Any

from rich.cells import cell_len

WIDTH = 100

Summary = Mapping[str, Any]

TITLES = {
    "conversions": "Extra conversions",
    "revenue": "Extra revenue",
    "spend": "Spend",
    "profit": "Profit",
    "roi": "ROI (0 breaks even)",
}
RIVALS = {
    "random": "The same offers at random",
    "best_single_offer": "The best single offer",
    "likeliest_buyers": "The likeliest buyers",
}


def figure(value: float | None, quantity: str = "", like: float | None = None) -> str:
    """Rounded to what a reader can use, judged by the size of `like` or else of the value."""
    if value is None or not isfinite(value):
        return "-"
    size = abs(like or value)
    decimals = 2 if quantity == "roi" else min(max(1 - floor(log10(size)), 0), 6) if size else 0
    return f"{value:z,.{decimals}f}"


def ranged(total: Mapping[str, Any], quantity: str = "") -> str:
    """As "120 (80 to 160)"."""
    estimate, lower, upper = (total[key] for key in ("estimate", "lower", "upper"))
    if lower is None or not isfinite(lower):
        return figure(estimate, quantity)
    size = max(abs(lower), abs(upper))
    estimate, lower, upper = (figure(x, quantity, size) for x in (estimate, lower, upper))
    return estimate if lower == upper else f"{estimate} ({lower} to {upper})"


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first column flush left and the rest flush right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:], strict=True)]
        lines.append(("  " + "   ".join(cells)).rstrip())
    return "\n".join(lines)


def paragraphs(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))


def prose(text: str) -> str:
    return textwrap.fill(text, WIDTH)
