"""What a report is made of. All text here is plain: the template escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Figure = dict[str, Any]  # plotly's own description: data and layout


@dataclass(frozen=True)
class View:
    sentence: str  # what the chart shows for this campaign
    figure: Figure
    label: str = ""


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    views: Sequence[View]  # the reader picks one, if there are several
    wide: bool = False


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # in smaller type, below
    tone: str = ""  # a CSS class

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    folded: str = ""  # if set, the table is hidden behind these words


@dataclass(frozen=True)
class Tile:
    title: str
    value: str
    range: str = ""
    note: str = ""


@dataclass(frozen=True)
class Tiles:
    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Slider:
    """Moves the last trace of a chart along some solved points."""

    chart: str
    stops: Sequence[dict[str, Any]]  # each with x, y, a label, its tiles and a sentence
    start: int


@dataclass(frozen=True)
class Notes:
    items: Sequence[str]
    title: str = ""
    tone: str = ""  # a CSS class


Block = Chart | Table | Tiles | Slider | Notes


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    lead: str
    blocks: Sequence[Block]
