"""Designs, read-outs and the demo's truth as text."""

from liftplan.wording.text import RIVALS, TITLES, Summary, figure, paragraphs, prose, ranged, table


def describe_design(summary: Summary) -> str:
    mix = [[label, f"{count:,}"] for label, count in summary["offers"].items()]
    rows = [["Offer", "If this share buys anyway", "Smallest lift, in points"]]
    rows += [
        [row["offer"], f"{row['baseline_rate']:.1%}", figure(row["effect"] and 100 * row["effect"])]
        for row in summary["detectable"]
    ]
    parts = [
        f"Assign {summary['customers']:,} customers at random, for a spend of about "
        f"{figure(summary['spend'])}.\n{table(mix)}",
        f"What this test detects, {summary['power']:.0%} of the time\n{table(rows)}",
    ]
    if needed := summary["needed"]:
        parts.append(
            prose(
                f"To detect a lift of {100 * needed['effect']:g} points takes "
                f"{needed['per_arm']:,} in each arm and in the control, and a budget of about "
                f"{figure(needed['spend'])}."
            )
        )
    return paragraphs(parts)


def describe_readout(found: Summary) -> str:
    rows = [["", "Forecast (95% range)", "Measured (95% range)"]]
    rows += [
        [title, ranged(found["forecast"][name], name), ranged(found["actual"][name], name)]
        for name, title in TITLES.items()
        if found["forecast"][name]["estimate"] is not None
    ]
    heading = f"What the campaign brought, from the results of {found['customers']:,} customers"
    return paragraphs([f"{heading}\n{table(rows)}", prose(found["verdict"])])


def describe_truth(summary: Summary, truth: Summary) -> str:
    rows = [["", "Forecast (95% range)", "True"]]
    rows += [
        [title, ranged(summary["expected"][name], name), figure(truth["plan"].get(name), name)]
        for name, title in TITLES.items()
    ]
    rivals = [
        [title, figure(truth[name]["conversions"])]
        for name, title in {"plan": "This plan", **RIVALS}.items()
        if name in truth
    ]
    return paragraphs(
        [
            f"Because the data is simulated, the true result is known\n{table(rows)}",
            f"True extra conversions at the same spend\n{table(rivals)}",
        ]
    )
