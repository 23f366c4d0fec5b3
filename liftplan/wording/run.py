"""A run's summary as text."""

from math import floor, log10

from liftplan.wording.text import RIVALS, TITLES, Summary, figure, paragraphs, prose, ranged, table


def describe_run(summary: Summary) -> str:
    customers, offers = summary["customers"], summary["offers"]
    contacts = customers - offers[summary["control"]]
    mix = [
        [
            "no offer" if label == summary["control"] else label,
            f"{count:,}",
            f"{count / customers:.1%}",
        ]
        for label, count in sorted(offers.items(), key=lambda item: item[0] == summary["control"])
    ]
    parts = [f"Send an offer to {contacts:,} of {customers:,} customers.\n" + table(mix)]
    if contacts:
        parts += [_forecast(summary), _money_notes(summary)]
    parts += [_alternatives(summary), prose(summary["targeting"]["verdict"]) if contacts else ""]
    return paragraphs([*parts, _limits(summary), *(prose(f"STOP: {a}") for a in summary["alerts"])])


def _forecast(summary: Summary) -> str:
    rows = [["", "Planned", "Expected (95% range)"]]
    rows += [
        [title, figure(summary["planned"][name], name), ranged(summary["expected"][name], name)]
        for name, title in TITLES.items()
        if summary["planned"][name] is not None
    ]
    return (
        f"What it brings over sending nothing\n{table(rows)}\n"
        "  Planned adds up the predictions. Expected checks them on outcomes that they never saw."
    )


def _money_notes(summary: Summary) -> str:
    planned, bill = summary["planned"], summary["bill"]
    notes, outcomes = [], summary["outcomes"]
    if outcomes["lower_is_better"]:
        notes.append(f"Extra revenue here means a fall in {outcomes['revenue']}.")
    if outcomes["converted_when"] is not None:
        notes.append(
            f"A conversion means {outcomes['conversion']} is {outcomes['converted_when']}."
        )
    if (lower := figure(bill["lower"])) != (upper := figure(bill["upper"])):
        notes.append(f"The real bill should fall between {lower} and {upper}.")
    if planned["face_value"]:
        notes.append(f"If every coupon were used, they would cost {figure(planned['face_value'])}.")
    if (share := summary["break_even_effect"]) is not None and share < 1:
        notes.append(f"The plan still pays if effects are only {share:.0%} of those predicted.")
    return prose(" ".join(notes))


def _alternatives(summary: Summary) -> str:
    objective, baselines = summary["objective"], summary["baselines"]
    shown = [
        name
        for name in dict.fromkeys([objective, "spend", "profit"])
        if summary["planned"][name] is not None
    ]

    def row(title: str, totals: Summary, lead: str = "") -> list[str]:
        rest = [figure(totals[name]["estimate"]) for name in shown[1:]]
        return [title, ranged(totals[objective]), *rest, lead]

    rows = [["", *(TITLES[name] for name in shown), "The plan's lead"]]
    rows.append(row("Nothing", baselines["nothing"]))
    note = ""
    if summary["offers"][summary["control"]] < summary["customers"]:
        note = "\n  The lead is adjusted to equal spend, so it is not the plain difference."
        over = summary["targeting"]["over"]
        rows += [row(title, baselines[name], ranged(over[name])) for name, title in RIVALS.items()]
    rows += [row(f"{label} to everyone", totals) for label, totals in baselines["everyone"].items()]
    return f"Other ways to go, checked the same way\n{table(rows)}{note}"


def _limits(summary: Summary) -> str:
    binding = [limit["name"] for limit in summary["limits"] if limit["binding"]]
    notes = []
    if binding:
        more = f" and {len(binding) - 4} more" if len(binding) > 4 else ""
        notes.append(f"Limits that bind: {', '.join(binding[:4])}{more}.")
    if "budget" in binding and (gain := summary["next_unit_return"])["estimate"] is not None:
        step = 10 ** floor(log10(summary["planned"]["spend"] / 3))
        scaled = {key: value and value * step for key, value in gain.items()}
        notes.append(
            f"Another {figure(step)} of budget would bring about {ranged(scaled)} in "
            f"{TITLES[summary['objective']].lower()}."
        )
    gap = summary["solver"]["gap"]
    proved = "the best possible" if gap == 0 else f"within {max(gap, 1e-4):.2%} of the best"
    return prose(" ".join([*notes, f"On its predictions, the plan is proved {proved}."]))
