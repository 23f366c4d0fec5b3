"""What the offers do, and the four kinds of customer that they reach."""

from collections.abc import Iterator

import pandas as pd

from liftplan.report import charts
from liftplan.report.content import Block, Cell, Chart, Notes, Section, Table, View
from liftplan.report.voice import Voice, capitalized, percent, range_of, range_text, range_texts
from liftplan.wording.text import figure
from scenarios.explain.findings import Findings
from scenarios.explain.scales import SMALLEST_GROUP

_MEANINGS = (
    "Buy only with the offer",
    "Buy either way",
    "Do not buy either way",
    "Buy only if left alone",
)
_COLOURS = (charts.TEAL, charts.AMBER, charts.GREY, charts.RED)


def sections(findings: Findings, voice: Voice) -> Iterator[Section]:
    table = findings.responses
    ladders = [
        _ladder(steps, name, voice)
        for name, steps in table[table["ladder"] != ""].groupby("ladder")
        if steps["amount"].nunique() > 1
    ]
    blocks = [_averages(table, voice, wide=not ladders)]
    if ladders:
        blocks.append(Chart("amounts", "Response by amount", ladders))
    lead = "What each offer would do if it went to the whole list."
    yield Section("offers", "Offers", lead, blocks)
    if findings.kinds is not None and voice.summary["customers"] >= SMALLEST_GROUP:
        yield _kinds(findings.kinds, voice)


def _averages(table: pd.DataFrame, voice: Voice, wide: bool) -> Chart:
    records = table.to_dict("records")
    ranges = [range_of(record, "effect", voice.per) for record in records]
    labels = [r["offer"] + (" (untested)" if r["model_based"] else "") for r in records]
    best, sure = int(table["effect"].argmax()), int((table["effect_lower"] > 0).sum())
    which = {0: "no offer", len(table): "every offer"}.get(sure, f"{sure} of {len(table)} offers")
    sentence = (
        f"{labels[best]} does the most, at {range_text(ranges[best])}. Past outcomes show a sure "
        f"gain for {which}."
    )
    if len(table) == 1:
        sentence = f"{labels[0]} brings {range_text(ranges[0])} {voice.effect_unit}."
    view = View(sentence, charts.bars(labels, ranges, range_texts(ranges)))
    return Chart("responses", voice.effect_title, [view], wide)


def _ladder(steps: pd.DataFrame, name: str, voice: Voice) -> View:
    amounts, effects = steps["amount"], steps["effect"]
    ranges = [range_of(record, "effect", voice.per) for record in steps.to_dict("records")]
    whiskers = charts.whiskers(ranges, charts.INK)
    traces = [
        charts.line(
            amounts, effects * voice.per, charts.INK, "Everyone, measured", error_y=whiskers
        )
    ]
    for column, colour, label in (
        ("contacted", charts.TEAL, "Contacted, predicted"),
        ("left_alone", charts.GREY, "Left alone, predicted"),
    ):
        if steps[["contacted", "left_alone"]].notna().all(axis=None):
            traces.append(charts.line(amounts, steps[column] * voice.per, colour, label))
    across = charts.axis(capitalized(name), tickvals=list(amounts), showgrid=False)
    plot = charts.plot(traces, across, charts.axis(voice.effect_title, rangemode="tozero"))
    sentence = (
        f"Going from {amounts.iloc[0]:g} to {amounts.iloc[-1]:g} takes the average effect from "
        f"{voice.effect(effects.iloc[0])} to {voice.effect(effects.iloc[-1])} {voice.effect_unit}."
    )
    return View(sentence, plot, name)


def _kinds(kinds: pd.DataFrame, voice: Voice) -> Section:
    names, customers = [capitalized(kind) for kind in kinds["kind"]], voice.summary["customers"]
    usual = voice.subject.menu.labels[voice.subject.offer(None)]

    def shares(name: str, title: str, column: str, sentence: str) -> Chart:
        values = kinds[column]
        texts = [f"{figure(x, like=values.max())} · {percent(x / values.sum())}" for x in values]
        return Chart(
            name, title, [View(sentence, charts.bars(names, charts.exact(values), texts, _COLOURS))]
        )

    won, sure = kinds["customers"][:2]
    sentence = (
        f"Of {customers:,} customers, about {won:,.0f} would buy only with an offer, and "
        f"{sure:,.0f} would buy anyway."
    )
    blocks: list[Block] = [shares("kinds", "How many of each", "customers", sentence)]
    is_told = voice.contacts >= SMALLEST_GROUP
    if is_told and (spend := kinds["spend"].sum()) > 0:
        paid = [percent(share) for share in kinds["spend"] / spend]
        sentence = (
            f"Of the spend, {paid[0]} goes to persuadables, {paid[1]} to people who would buy "
            f"anyway and {paid[2]} to people who will not buy."
        )
        blocks.append(shares("kinds_spend", "Where the money goes", "spend", sentence))
    rows = [
        [
            Cell(name, meaning),
            Cell(f"{kind['customers']:,.0f}"),
            Cell(f"{kind['customers_lower']:,.0f} to {kind['customers_upper']:,.0f}"),
            Cell(f"{kind['contacted']:,.0f}" if is_told else "-"),
        ]
        for name, meaning, kind in zip(names, _MEANINGS, kinds.to_dict("records"), strict=True)
    ]
    assumption = (
        "The counts assume that, among customers who look alike, an offer does not both win some "
        "and put others off. The fewest and most possible drop that assumption. All take the "
        f"predictions as they are, under the offer that each customer gets, or under {usual} for "
        "those who get none."
    )
    blocks += [
        Table(["Kind", "Customers", "Fewest to most possible", "Get an offer"], rows),
        Notes([assumption], tone="key"),
    ]
    lead = "Nobody's kind can be seen, since nobody both gets an offer and goes without it."
    return Section("kinds", "The four kinds of customer", lead, blocks)
