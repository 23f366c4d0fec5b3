"""A report's sections, and one customer's reasons, for the terminal."""

import textwrap
from collections.abc import Iterator

from liftplan.report.content import Notes, Section, Table
from liftplan.report.voice import Voice, is_known, range_of, range_text
from liftplan.wording.text import WIDTH, figure, paragraphs, prose, table
from scenarios.explain.customer import Why
from scenarios.explain.scales import plain

_MOST_FEATURES = 8
_AMOUNTS = ("spend", "profit", "score")


def describe_section(section: Section) -> str:
    parts = [f"{section.title}\n{prose(section.lead)}"]
    for block in section.blocks:
        if isinstance(block, Table) and not block.folded:
            parts.append("\n".join(_entries(block)))
        elif isinstance(block, Notes):
            parts += map(prose, block.items)
    return paragraphs(parts)


def describe_customer(why: Why, voice: Voice) -> str:
    given = "no offer" if why.offer == voice.summary["control"] else why.offer
    sizes = why.offers[list(_AMOUNTS)].abs().max().fillna(0)
    offers = [
        [
            offer["offer"] + ("" if offer["eligible"] else " (not open)"),
            range_text(range_of(offer, "effect", voice.per)),
            *(figure(offer[name], like=sizes[name]) for name in _AMOUNTS),
        ]
        for offer in why.offers.to_dict("records")
    ]
    parts = [
        prose(f"Customer {why.customer} gets {given}. {why.reason}"),
        table([["Offer", voice.effect_title, "Spend", "Profit", "Score"], *offers])
        + "\n  A score is the gain less the price of the limits used. Sending nothing is 0.",
    ]
    drivers = why.drivers[:_MOST_FEATURES]
    if size := drivers["shap"].abs().max() * voice.per if len(drivers) else 0:
        rows = [
            [name, _value(value), figure(shap * voice.per, like=size)]
            for name, value, shap in drivers.itertuples(index=False)
        ]
        parts.append(
            f"What sets their effect from {why.explained} apart from the average customer's\n"
            + table([["Feature", "Value", "SHAP value"], *rows])
        )
    return paragraphs(parts)


def _entries(block: Table) -> Iterator[str]:
    """Rules are too long for columns, so each row is a heading with its figures below."""
    for first, *rest in block.rows:
        yield textwrap.fill(" ".join(first.text.split()), WIDTH, subsequent_indent="   ")
        facts = (f"{title}: {c}" for title, c in zip(block.header[1:], rest, strict=True))
        unbroken = "; ".join(fact.replace(" ", "\xa0") for fact in facts)
        indent = " " * 5
        wrapped = textwrap.fill(unbroken, WIDTH, initial_indent=indent, subsequent_indent=indent)
        yield wrapped.replace("\xa0", " ")


def _value(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return plain(value) if is_known(value) else "missing"
