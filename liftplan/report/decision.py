"""The first screen: enough to sign the campaign or to stop it."""

import re

from liftplan.report import charts
from liftplan.report.content import Block, Chart, Notes, Section, Tile, Tiles, View
from liftplan.report.voice import Voice, percent, range_cell, range_of, range_text
from liftplan.wording.text import RIVALS, figure
from scenarios.campaign.tables.spelling import counted

_MOST_OFFERS = 6
_MOST_WARNINGS = 40
# A warning may end by quoting cells of the customer list, which the page must not hold.
_QUOTED_CELLS = re.compile(r' \(".*\)(?=\.$)')


def section(voice: Voice) -> Section:
    blocks: list[Block] = [status(voice)]
    if voice.contacts:
        blocks += [tiles(voice), _mix(voice), _targeting(voice)]
    if warnings := cautions(voice):
        blocks.insert(2, Notes(warnings, "Worth knowing", "caution"))
    lead = (
        "What it brings over sending nothing, checked on past outcomes, with 95% ranges. "
        "“Planned” is the model's own prediction."
    )
    return Section("decision", headline(voice), lead if voice.contacts else "", blocks)


def cautions(voice: Voice) -> list[str]:
    summary = voice.summary
    found = [_QUOTED_CELLS.sub("", w) for w in summary["warnings"] if w not in summary["alerts"]]
    more = ["summary.json has the rest of the warnings."] if found[_MOST_WARNINGS:] else []
    return found[:_MOST_WARNINGS] + more


def headline(voice: Voice) -> str:
    customers = counted(voice.summary["customers"], "customer")
    if not voice.contacts:
        return f"Send nothing to these {customers}"
    return f"Send an offer to {voice.contacts:,} of {customers}"


def status(voice: Voice) -> Notes:
    summary = voice.summary
    if summary["alerts"]:
        return Notes(summary["alerts"], "Stop and check", "stop")
    found = f"Even the low end of its range brings {voice.noun(voice.objective)}"
    estimate, lower, _ = range_of(summary["expected"]["profit"])
    if estimate is None:
        unknown = "Whether that pays is unknown, because the spec does not say what a sale earns."
        return Notes([f"{found}. {unknown}"], "The plan works", "go")
    if lower is not None and lower > 0:
        also = "" if voice.objective == "profit" else " and a profit"
        return Notes([f"{found}{also}."], "The evidence supports this plan", "go")
    doubt = (
        "is expected to pay for itself but may not" if estimate > 0 else "is expected to lose money"
    )
    return Notes([f"{found}. It {doubt}."], "The plan works, but may not pay", "caution")


def tiles(voice: Voice) -> Tiles:
    summary, asked = voice.summary, voice.subject.menu.campaign.plan
    notes = {
        "spend": ["" if asked.budget is None else f"Budget {figure(asked.budget)}"],
        "roi": ["" if asked.min_roi is None else f"Floor {asked.min_roi:g}"],
    }
    shown = ["spend", voice.subject.quantity, voice.objective, "profit", "roi"]
    made = []
    for name in dict.fromkeys(shown):
        if (found := range_of(summary["expected"][name]))[0] is not None:
            cell = range_cell(found, name)
            own = [f"Planned {figure(summary['planned'][name], name)}", *notes.get(name, [])]
            own = [note.replace(" ", "\xa0") for note in own if note]
            made.append(Tile(voice.title(name), cell.text, cell.detail, " · ".join(own)))
    return Tiles(made)


def _mix(voice: Voice) -> Chart:
    summary = voice.summary
    counts, customers = summary["offers"], summary["customers"]
    sent = [(label, counts[label]) for label in voice.subject.menu.labels if counts[label]]
    sent.sort(key=lambda entry: -entry[1])
    if len(sent) == 1:
        sentence = f"Everyone who is contacted gets {sent[0][0]}."
    else:
        sentence = (
            f"{sent[0][0]} goes to {percent(sent[0][1] / voice.contacts)} of those contacted."
        )
    if len(rest := sent[_MOST_OFFERS - 1 :]) > 1:
        sent[_MOST_OFFERS - 1 :] = [(f"{len(rest)} other offers", sum(count for _, count in rest))]
    labels, sizes = zip(*sent, ("No offer", customers - voice.contacts), strict=True)
    texts = [f"{size:,} · {percent(size / customers)}" for size in sizes]
    colours = [*charts.SERIES[: len(sent)], charts.GREY]
    view = View(sentence, charts.bars(labels, charts.exact(sizes), texts, colours))
    return Chart("offers", "Who gets what", [view])


def _targeting(voice: Voice) -> Chart:
    summary, objective = voice.summary, voice.objective
    totals = [summary["expected"], *(summary["baselines"][name] for name in RIVALS)]
    ranges = [range_of(total[objective]) for total in totals]
    labels = ["This plan", *RIVALS.values()]
    if not voice.subject.menu.tested.has_conversion:
        labels[-1] = "Best without an offer"
    lead = range_text(range_of(summary["targeting"]["over"]["random"]))
    sentence = (
        f"{summary['targeting']['verdict']} At exactly the same spend, the lead over random is "
        f"{lead}."
    )
    colours = [charts.TEAL, *[charts.GREY] * len(RIVALS)]
    view = View(sentence, charts.bars(labels, ranges, [*map(range_text, ranges)], colours))
    return Chart("targeting", f"{voice.title(objective)} for the same money", [view])
