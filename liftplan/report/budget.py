"""Other budgets, and the spec's named scenarios."""

from collections.abc import Iterator, Mapping
from typing import Any

from liftplan.report import charts
from liftplan.report.content import Block, Cell, Chart, Section, Slider, Table, Tile, View
from liftplan.report.voice import Voice, is_known, range_cell, range_of
from liftplan.wording.text import figure
from scenarios.campaign.errors import InputError
from scenarios.explain.findings import Findings

_MOST_OFFERS = 5


def sections(findings: Findings, voice: Voice) -> Iterator[Section]:
    if len(findings.frontier) > 1:
        yield _frontier(findings, voice)
    try:
        scenarios = findings.scenarios
    except InputError as error:
        # A scenario that can't be tried must not cost the finished plan its report.
        yield Section("scenarios", "Scenarios", f"They could not be tried. {error}", [])
        return
    if scenarios is not None:
        lead = "Each scenario in the spec is planned afresh and checked on the same past outcomes."
        yield Section(
            "scenarios", "Scenarios", lead, [_scenarios(scenarios.to_dict("records"), voice)]
        )


def _frontier(findings: Findings, voice: Voice) -> Section:
    curve, objective = findings.frontier, voice.objective
    points, own = curve.to_dict("records"), int(curve["chosen"].argmax())
    budgets = curve["budget"]

    def marker(colour: str, name: str, **style: Any) -> charts.Trace:
        at = [budgets[own]], [curve[objective][own]]
        return charts.line(*at, colour, name, mode="markers", marker={"color": colour} | style)

    traces = [
        charts.band(budgets, curve[f"{objective}_lower"], curve[f"{objective}_upper"]),
        charts.line(budgets, curve[objective], charts.TEAL, "Best plan, with its 95% range"),
        marker(charts.INK, "This plan", size=10, symbol="diamond"),
        marker(charts.AMBER, "", size=19, symbol="circle-open", line={"width": 3}),
    ]
    plot = charts.plot(traces, charts.axis("Budget"), charts.axis(voice.title(objective)), 320)
    view = View(_frontier_sentence(points, own, voice), plot)
    blocks: list[Block] = [
        Chart("frontier", "What each budget would bring", [view], wide=True),
        Slider("frontier", [_stop(point, voice) for point in points], own),
    ]
    lead = "Each point is a plan solved for that budget, under the same other limits."
    return Section("budget", "Budget", lead, blocks)


def _frontier_sentence(points: list[dict[str, Any]], own: int, voice: Voice) -> str:
    objective, plan = voice.objective, points[own]
    others = points[own + 1 :] or points[:own]
    wanted = plan["budget"] * (2 if own + 1 < len(points) else 0.5)
    other = min(others, key=lambda point: abs(point["budget"] - wanted))
    start = "A" if own + 1 < len(points) else "More money would not help; a"
    return (
        f"{start} budget of {figure(other['budget'])} would bring about "
        f"{voice.amount(other[objective])}, against {figure(plan[objective])} for this plan's "
        f"{figure(plan['budget'])}."
    )


def _stop(point: Mapping[str, Any], voice: Voice) -> dict[str, Any]:
    shown = ["spend", voice.objective, *(["profit", "roi"] if voice.knows_profit else [])]
    cells = {name: range_cell(range_of(point, name), name) for name in shown}
    sent = [(round(point[f"sent_{label}"]), label) for label in voice.subject.menu.labels]
    sent = sorted((entry for entry in sent if entry[0]), reverse=True)
    mix = ", ".join(f"{label} to {count:,}" for count, label in sent[:_MOST_OFFERS])
    more = ", and others" if len(sent) > _MOST_OFFERS else ""
    return {
        "x": point["budget"],
        "y": point[voice.objective],
        "label": figure(point["budget"]) + (" (this plan)" if point["chosen"] else ""),
        "tiles": [vars(Tile(voice.title(name), c.text, c.detail)) for name, c in cells.items()],
        "sentence": f"Sends {mix or 'nothing'}{more}.",
    }


def _scenarios(records: list[dict[str, Any]], voice: Voice) -> Table:
    objective, named = voice.objective, voice.subject.menu.campaign.scenarios
    shown = dict.fromkeys(["spend", objective, *(["profit", "roi"] if voice.knows_profit else [])])
    header = ["Scenario", *map(voice.title, shown), f"Change in {objective}"]
    rows = []
    for place, record in enumerate(records):
        name = record["scenario"]
        title = Cell(name, _changes(named[name])) if place else Cell("This plan")
        if not is_known(record["spend"]):
            rows.append([title, Cell("No plan meets its limits"), *[Cell("")] * len(shown)])
            continue
        if record["model_based"]:
            title = Cell(title.text, f"{title.detail} (model-based: never tested on these terms)")
        change = range_cell(range_of(record, f"{objective}_change")) if place else Cell("")
        rows.append([title, *(range_cell(range_of(record, q), q) for q in shown), change])
    return Table(header, rows)


def _changes(changes: Mapping[str, Any], prefix: str = "") -> str:
    """Only numbers are spelled out: a list in a condition could be one of ids."""
    return ", ".join(
        _changes(value, f"{prefix}{key}.")
        if isinstance(value, Mapping)
        else prefix + key + (f" = {value}" if isinstance(value, int | float) else " changed")
        for key, value in changes.items()
    )
