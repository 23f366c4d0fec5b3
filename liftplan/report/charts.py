"""Charts as plotly's plain descriptions, which cost no import to make."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np

from liftplan.report.content import Figure
from liftplan.report.voice import Range
from scenarios.planning.summary import json_values

INK, MUTED, GRID, GREY = "#17222e", "#5b6876", "#e6eaee", "#aab4bf"
TEAL, AMBER, BLUE, RED = "#0f766e", "#d9922e", "#3b6fb6", "#b8433a"
SERIES = (TEAL, AMBER, BLUE, "#8a5fb0", "#5aa9a1", RED, "#7d8f3c", "#c46a9a")
_FONT = '-apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif'
_LONGEST_LABEL = 40
_ROW_HEIGHT = 44

Trace = dict[str, Any]


def literal(text: str, longest: int | None = _LONGEST_LABEL) -> str:
    """Plotly reads tags and entities in any text. This keeps a label as it was written."""
    if longest and len(text) > longest:
        text = text[: longest - 1] + "…"
    return escape(text, quote=False)


def plot(
    traces: Sequence[Trace], x: dict[str, Any], y: dict[str, Any], height: int = 300, **layout: Any
) -> Figure:
    whole = {
        "height": height,
        "font": {"family": _FONT, "size": 12, "color": MUTED},
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "xaxis": x,
        "yaxis": y,
        "showlegend": sum("name" in trace for trace in traces) > 1,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hovermode": "closest",
    }
    traces = [{"showlegend": "name" in trace} | trace for trace in traces]
    return json_values({"data": traces, "layout": whole | layout})


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    return {
        "title": {"text": literal(title, 48), "standoff": 8, "font": {"size": 12}},
        "automargin": True,
        "fixedrange": True,
        "gridcolor": GRID,
        "zerolinecolor": GREY,
        "ticklabelstandoff": 4,
        "exponentformat": "none",
        "separatethousands": True,
    } | settings


def named_axis(title: str, labels: Iterable[str], **settings: Any) -> dict[str, Any]:
    """Positions 0, 1, 2 shown as labels, so that none is taken for a number or a date."""
    texts = [literal(label, 18) for label in labels]
    ticks = {"tickvals": list(range(len(texts))), "ticktext": texts}
    return axis(title, showgrid=False, zeroline=False, **ticks, **settings)


def line(x: Iterable[Any], y: Iterable[Any], colour: str, name: str = "", **more: Any) -> Trace:
    trace = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": list(x),
        "y": list(y),
        "line": {"color": colour, "width": 2},
        "marker": {"color": colour, "size": 6},
        "hovertemplate": "%{x:,.4~r}: %{y:,.3~r}<extra></extra>",
    }
    return trace | ({"name": literal(name)} if name else {}) | more


def guide(x: Iterable[Any], y: Iterable[Any], name: str = "") -> Trace:
    """A dashed line to compare with."""
    dashes = {"color": GREY, "width": 1.5, "dash": "dash"}
    return line(x, y, GREY, name, mode="lines", line=dashes, hoverinfo="skip", hovertemplate=None)


def band(x: Iterable[float], lower: Iterable[float], upper: Iterable[float]) -> Trace:
    points = np.array([list(x), list(lower), list(upper)], float)
    at, low, high = points[:, np.isfinite(points).all(axis=0)]
    return {
        "type": "scatter",
        "mode": "none",
        "x": [*at, *at[::-1]],
        "y": [*high, *low[::-1]],
        "fill": "toself",
        "fillcolor": "rgba(15, 118, 110, 0.13)",
        "hoverinfo": "skip",
    }


def whiskers(ranges: Sequence[Range], colour: str = INK) -> dict[str, Any]:
    estimate, lower, upper = np.array(ranges, float).reshape(-1, 3).T
    reach = {"array": upper - estimate, "arrayminus": estimate - lower}
    return {"type": "data", "symmetric": False, "color": colour, "thickness": 1, "width": 3} | reach


def bars(
    labels: Sequence[str],
    ranges: Sequence[Range],
    texts: Sequence[str],
    colours: Sequence[str] | str = TEAL,
    title: str = "",
) -> Figure:
    """Horizontal bars. Each has its label and figure above it, so long ones fit on a phone."""
    rows = list(range(len(labels)))
    trace: Trace = {
        "type": "bar",
        "orientation": "h",
        "x": [found[0] for found in ranges],
        "y": rows,
        "width": 0.32,
        "marker": {"color": colours},
        "hoverinfo": "skip",
    }
    if any(lower is not None for _, lower, _ in ranges):
        trace["error_x"] = whiskers(ranges)
    captions = [
        {"text": text, "x": side, "xanchor": anchor, "y": row - 0.44, "font": {"color": colour}}
        | {"xref": "paper", "showarrow": False, "bgcolor": "white", "borderpad": 0}
        for row, label, figure in zip(rows, labels, texts, strict=True)
        for text, side, anchor, colour in (
            (literal(label, 28), 0, "left", INK),
            (literal(figure), 1, "right", MUTED),
        )
    ]
    across = axis(title, rangemode="tozero", visible=bool(title), showgrid=False)
    down = axis(visible=False, range=[len(rows) - 0.65, -0.7])
    height = _ROW_HEIGHT * len(rows) + (60 if title else 16)
    margin = {"l": 0, "r": 0, "t": 4, "b": 4}
    # Where some bar or range is negative, the rest no longer start at the edge.
    is_signed = any(end is not None and end < 0 for found in ranges for end in found)
    zeros = [
        guide([0, 0], [row - 0.24, row + 0.24]) | {"line": {"color": INK, "width": 1}}
        for row in rows
    ]
    traces = [trace, *(zeros if is_signed else [])]
    return plot(traces, across, down, height, annotations=captions, margin=margin)


def exact(values: Iterable[float]) -> list[Range]:
    return [(value, None, None) for value in values]
