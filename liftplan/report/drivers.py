"""The features that move the effect."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from liftplan.report import charts
from liftplan.report.content import Chart, Section, View
from liftplan.report.voice import Voice, percent
from liftplan.wording.text import figure
from scenarios.explain.findings import Findings
from scenarios.explain.scales import SMALLEST_GROUP

_MOST_FEATURES, _MAPPED_FEATURES, _MOST_OFFERS = 8, 4, 6
_TRIFLE = 0.02  # of the strongest driver
_COLOURS = [[0, charts.RED], [0.5, "#f3f4f2"], [1, charts.TEAL]]


def sections(findings: Findings, voice: Voice) -> Iterator[Section]:
    subject, table = voice.subject, findings.drivers
    table = table[table["importance"] > 1e-3 * np.abs(subject.effects).mean()]
    offers = [subject.menu.labels[offer] for offer in subject.offers_by_use[:_MOST_OFFERS]]
    by_offer = {o: own for o in offers if len(own := table[table["offer"] == o])}
    if not by_offer:
        lead = "The model finds no feature that changes what an offer does."
        yield Section("drivers", "What drives the effect", lead, [])
        return
    views = [_drivers(own, offer, voice) for offer, own in by_offer.items()]
    blocks = [Chart("drivers", "Features that move the effect", views)]
    offer, names = next(iter(by_offer)), [scale.name for scale in subject.scales]
    ranked = findings.drivers["feature"][findings.drivers["offer"] == offer]
    mapped = [name for name in ranked if name in names][:_MAPPED_FEATURES]
    grids = (findings.effect_map(*pair, offer) for pair in combinations(mapped, 2))
    if maps := [map_view(grid, voice) for grid in grids if grid.notna().any(axis=None)]:
        blocks.append(Chart("effect_map", f"Where {offer} works", maps))
    lead = (
        "These describe the model's predictions. They show who responds, and not that changing a "
        "feature would change the response."
    )
    if len(findings.rules.groups) == 1:
        lead += " Past outcomes do not confirm these differences, so they may be noise."
    if subject.study.model is None:
        lead += " This run's learner was not stored, so a tree of its predictions stands in for it."
    yield Section("drivers", "What drives the effect", lead, blocks)


def _drivers(table: pd.DataFrame, offer: str, voice: Voice) -> View:
    top, total = table.iloc[0], table["importance"].sum()
    shown = table[table["importance"] >= _TRIFLE * top["importance"]][:_MOST_FEATURES]
    sizes = charts.exact(shown["importance"] * voice.per)
    title = "Usual change in the effect (mean SHAP size)"
    plot = charts.bars(list(shown["feature"]), sizes, list(shown["direction"]), title=title)
    sentence = (
        f"{top['feature']} matters most: it usually moves the effect of {offer} by "
        f"{voice.effect(top['importance'])} {voice.effect_unit}, or "
        f"{percent(top['importance'] / total)} of what all features do."
    )
    return View(sentence, plot, offer)


def map_view(grid: pd.DataFrame, voice: Voice) -> View:
    values = grid.to_numpy() * voice.per
    across, down = str(grid.columns.name), str(grid.index.name)
    size = float(np.abs(np.nan_to_num(values)).max())
    trace = {
        "type": "heatmap",
        "z": values,
        "zmid": 0,
        "colorscale": _COLOURS,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "hoverongaps": False,
        "text": [[figure(x, like=size) if np.isfinite(x) else "" for x in row] for row in values],
        "texttemplate": "%{text}",
        "textfont": {"size": 11},
        "hovertemplate": "%{text}<extra></extra>",
    }
    # Labels that slant to the right would lose the last one over the edge.
    slanted = charts.named_axis(across, grid.columns, tickangle=-35)
    axes = slanted, charts.named_axis(down, grid.index)
    sentence = f"Blank cells have under {SMALLEST_GROUP} customers to go by."
    if np.isfinite(values).any():
        row, column = np.unravel_index(np.nanargmax(values), values.shape)
        sentence = (
            f"The effect is largest, at {voice.effect(grid.iat[row, column])} {voice.effect_unit}, "
            f"where {across} is {grid.columns[column]} and {down} is {grid.index[row]}"
            + ("; blank cells have too little data." if np.isnan(values).any() else ".")
        )
    height = max(90 + 30 * len(grid), 220)
    return View(sentence, charts.plot([trace], *axes, height), f"{across} and {down}")
