"""How far the predictions and the history can be trusted, and what is taken on faith."""

from collections.abc import Iterator

import pandas as pd

from liftplan.report import charts
from liftplan.report.content import Block, Cell, Chart, Notes, Section, Table, View
from liftplan.report.voice import Voice, percent, range_of, range_text
from liftplan.wording.text import figure
from scenarios.campaign.spec import Offer
from scenarios.campaign.tables.spelling import counted
from scenarios.evaluation.ranking import Ranking
from scenarios.explain.checks import leading_ranking
from scenarios.explain.findings import Findings

_IMBALANCE = 0.1
_MOST_FEATURES = 8


def sections(findings: Findings, voice: Voice) -> Iterator[Section]:
    ranking = leading_ranking(voice.subject)
    deciles = ranking.deciles[ranking.deciles["measured"]]
    by_offer = dict(iter(deciles.groupby("offer", sort=False)))
    blocks: list[Block] = []
    if by_offer:
        blocks += [
            Chart(
                "deciles",
                "Effect by predicted tenth",
                [_deciles(t, o, voice) for o, t in by_offer.items()],
            ),
            Chart(
                "qini",
                "Gain from going down the ranking (Qini)",
                [_qini(ranking, o, voice) for o in by_offer],
            ),
            Chart(
                "calibration",
                "Predicted against measured effect",
                [_calibration(t, o, voice) for o, t in by_offer.items()],
            ),
        ]
    if len(findings.balance):
        blocks.append(_balance(findings.balance))
    blocks += _overlap(findings.overlap)
    lead = "Each past customer is judged by a model that never saw their outcome."
    yield Section("checks", "Can the model be trusted?", lead, blocks)
    yield Section("assumptions", "Assumptions", "", [Notes([*_assumptions(voice)]), _terms(voice)])


def _deciles(table: pd.DataFrame, offer: str, voice: Voice) -> View:
    ranges = [range_of(record, "uplift", voice.per) for record in table.to_dict("records")]
    trace = {
        "type": "bar",
        "x": list(table["decile"]),
        "y": [found[0] for found in ranges],
        "marker": {"color": charts.TEAL},
        "error_y": charts.whiskers(ranges),
        "hovertemplate": "%{y:,.3~r}<extra></extra>",
    }
    across = charts.axis("Tenth of customers, best predicted first", dtick=1, showgrid=False)
    sentence = (
        f"{offer} brought {range_text(ranges[0])} {voice.effect_unit} in the tenth predicted to "
        f"respond best, and {range_text(ranges[-1])} in the last."
    )
    if len(table) < 10:
        sentence = f"Only {len(table)} tenths had customers both with and without {offer}."
    return View(sentence, charts.plot([trace], across, charts.axis(voice.effect_title)), offer)


def _qini(ranking: Ranking, offer: str, voice: Voice) -> View:
    curve = ranking.curves[ranking.curves["offer"] == offer]
    shares, gain, lower, upper, random = (
        [0, *curve[name]] for name in ("share", "qini", "qini_lower", "qini_upper", "random_qini")
    )
    traces = [
        charts.band(shares, lower, upper),
        charts.guide(shares, random, "At random"),
        charts.line(shares, gain, charts.TEAL, "Best first", mode="lines"),
    ]
    across = charts.axis("Share of past customers", tickformat=".0%")
    plot = charts.plot(traces, across, charts.axis(voice.title(voice.subject.quantity)))
    area = ranking.areas.set_index(["offer", "measure"]).loc[(offer, "qini_coefficient")]
    verdict = "can't be told apart from"
    if area["lower"] > 0 or area["upper"] < 0:
        verdict = "beats" if area["lower"] > 0 else "does worse than"
    sentence = (
        f"Sending {offer} best first {verdict} sending it at random: the curve lies "
        f"{range_text(range_of(area.to_dict()))} above the line on average."
    )
    return View(sentence, plot, offer)


def _calibration(table: pd.DataFrame, offer: str, voice: Voice) -> View:
    ranges = [range_of(record, "uplift", voice.per) for record in table.to_dict("records")]
    predicted, whiskers = table["score"] * voice.per, charts.whiskers(ranges, charts.TEAL)
    ends = [min(predicted.min(), 0), max(predicted.max(), 0)]
    observed = table["uplift"] * voice.per
    traces = [
        charts.guide(ends, ends, "Perfect"),
        charts.line(predicted, observed, charts.TEAL, "A tenth", mode="markers", error_y=whiskers),
    ]
    plot = charts.plot(
        traces, charts.axis(f"Predicted {voice.effect_unit}"), charts.axis("Measured")
    )
    covered = table["score"].between(table["uplift_lower"], table["uplift_upper"]).sum()
    sentence = (
        f"In {covered} of {len(table)} tenths, the predicted effect of {offer} lies within the "
        "95% range of the measured one."
    )
    return View(sentence, plot, offer)


def _balance(table: pd.DataFrame) -> Chart:
    shown = table[:_MOST_FEATURES][::-1]
    rows, before, after = range(len(shown)), table["difference"], table["adjusted_difference"]
    series = [
        ("difference", charts.GREY, "As sent"),
        ("adjusted_difference", charts.TEAL, "Adjusted"),
    ]
    traces = [charts.guide([_IMBALANCE] * 2, [-0.5, len(shown) - 0.5], "Usual limit")]
    traces += [
        charts.line(shown[column], rows, colour, name, mode="markers")
        | {"marker": {"color": colour, "size": size}, "hovertemplate": "%{x:.2f}<extra></extra>"}
        for (column, colour, name), size in zip(series, (12, 7), strict=True)
    ]
    across = charts.axis("Largest gap, in standard deviations", rangemode="tozero")
    plot = charts.plot(traces, across, charts.named_axis("", shown["feature"]))
    sentence = (
        f"Those who got each offer were like those who got none: no gap is over {_IMBALANCE}."
    )
    if max(before.max(), after.max()) > _IMBALANCE:
        sentence = (
            f"The groups differed by up to {before.max():.2f}, most in {table['feature'][0]}, and "
            f"by up to {after.max():.2f} after adjusting"
            + (
                ", so the totals also rest on the outcome model."
                if after.max() > _IMBALANCE
                else "."
            )
        )
    return Chart("balance", "Balance of the past campaign", [View(sentence, plot)])


def _overlap(table: pd.DataFrame) -> list[Block]:
    lacking = table[table["rows_without_overlap"] > 0]
    sentence = "Overlap: every kind of past customer had a real chance of every offer, and of none."
    if len(lacking):
        worst = lacking.loc[lacking["rows_without_overlap"].idxmax()]
        sentence = (
            f"Overlap: {percent(worst['rows_without_overlap'] / table['rows'].sum())} of past "
            f"customers had next to no chance of {worst['arm']}. The plan sends nobody an offer "
            "that the history can't vouch for."
        )
    rows = [
        [
            Cell(arm["arm"]),
            Cell(f"{arm['rows']:,}"),
            Cell(f"{arm['effective_rows']:,.0f}"),
            Cell(
                percent(arm["median_chance"]),
                " to ".join(
                    dict.fromkeys(percent(arm[f"{end}_chance"]) for end in ("least", "greatest"))
                )
                * (arm["greatest_chance"] - arm["least_chance"] > 0.01),
            ),
            Cell(f"{arm['rows_without_overlap']:,}"),
        ]
        for arm in table.to_dict("records")
    ]
    header = [
        "What they got last time",
        "Customers",
        "As good as a random sample of",
        "Usual chance of getting it",
        "Past customers with no real chance",
    ]
    return [Notes([sentence]), Table(header, rows)]


def _assumptions(voice: Voice) -> Iterator[str]:
    summary, campaign = voice.summary, voice.subject.menu.campaign
    economics, planned = campaign.economics, summary["planned"]
    yield (
        f"Customers will respond as the {summary['history']['rows']:,} in the history did. A new "
        "season, price or message is outside every range on this page."
    )
    yield (
        "Past offers were given at random, or by the features in the spec alone. No check can "
        "detect a hidden reason, such as a salesperson's hunch."
    )
    yield "An offer moves only the customer who gets it, and does not just bring a sale forward."
    for term, words in (
        (economics.margin, "The share of revenue kept is"),
        (economics.order_value, "An order is worth"),
        (economics.conversion_value, "A conversion earns"),
    ):
        if term is not None:
            yield f"{words} {_term(term)}, before any discount."
    if campaign.plan.effect_scale != 1:
        yield f"Effects are taken to be {campaign.plan.effect_scale:.0%} of those in the history."
    if planned["face_value"]:
        yield (
            "A discount is paid to everyone who redeems it, also to those who would have bought "
            f"anyway. If every coupon were used, they would cost {figure(planned['face_value'])}."
        )
    if (low := figure(summary["bill"]["lower"])) != (high := figure(summary["bill"]["upper"])):
        yield f"Allowing also for who happens to buy, the bill should be {low} to {high}."
    if (share := summary["break_even_effect"]) is not None and 0 < share < 1:
        yield f"The plan still pays if effects are only {percent(share)} of those predicted."
    yield (
        "Limits hold on the planned figures, which add up predictions (learner: "
        f"{summary['learner']}, with {counted(len(campaign.data.features), 'feature')}). The "
        "headline figures check those on outcomes that they never saw, so they may miss a limit "
        "by chance."
    )


def _terms(voice: Voice) -> Table:
    rows = [
        [
            Cell(item.label),
            Cell(_discount(item.offer)),
            Cell(_term(item.offer.send_cost)),
            Cell("-" if item.offer.stock is None else f"{item.offer.stock:,}"),
            Cell(f"{voice.summary['offers'][item.label]:,}"),
        ]
        for item in voice.subject.menu.items
    ]
    return Table(["Offer", "Discount", "Cost to send", "Stock", "Customers"], rows)


def _discount(offer: Offer) -> str:
    terms = (
        (offer.amount_off, "{} off"),
        (offer.percent_off, "{}% off"),
        (offer.max_discount, "at most {}"),
        (offer.min_spend, "on orders from {}"),
        (offer.redemption, "share redeemed {}"),
    )
    return ", ".join(text.format(_term(term)) for term, text in terms if term is not None) or "none"


def _term(term: float | str) -> str:
    return f"each customer's {term}" if isinstance(term, str) else f"{term:,.12g}"
