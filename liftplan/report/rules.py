"""Who responds, in rules, and the plan that uses rules alone."""

from collections.abc import Iterator, Mapping
from typing import Any

from liftplan.report import charts
from liftplan.report.content import Block, Cell, Chart, Notes, Section, Table, View
from liftplan.report.voice import (
    Voice,
    head_count,
    is_few,
    is_known,
    percent,
    range_cell,
    range_of,
    range_texts,
    typical,
)
from liftplan.wording.text import figure
from scenarios.campaign.priced import lottery_of
from scenarios.campaign.tables.spelling import counted
from scenarios.explain.findings import NO_RULE_PLAN, Findings
from scenarios.explain.groups import Group
from scenarios.explain.rule_plan import RulePlan
from scenarios.explain.rules import Rules

_NOTABLE_SHARE = 0.05

Record = Mapping[str, Any]


def sections(findings: Findings, voice: Voice) -> Iterator[Section]:
    yield rules_section(findings.rules, voice)
    if voice.contacts:
        yield rule_plan_section(findings.rule_plan, voice)


def rules_section(rules: Rules, voice: Voice) -> Section:
    records, leading = rules.table.to_dict("records"), _leading(rules, voice)
    lead = (
        f"Every customer falls under one of these {len(leading)} rules. Each row shows the offer "
        "that the plan sends most there, and what it does on average for everyone under the rule. "
        "The plan itself chooses customer by customer, so it may pick a few even under Skip."
    )
    if len(leading) == 1:
        lead = (
            "Past outcomes do not show that any group of customers responds differently from the "
            "rest, so there is one rule for everyone. Each row is one offer."
        )
        leading = records
    blocks: list[Block] = [_table(rules, leading, voice), Notes([_verdicts(voice)], tone="key")]
    if len(records) > len(leading):
        blocks.append(_table(rules, records, voice, "Every offer under every rule"))
    if len(rules.groups) > 1:
        blocks += [_effects(leading, voice), _fidelity(rules)]
    return Section("rules", "Who responds", lead, blocks)


def rule_plan_section(plan: RulePlan | None, voice: Voice) -> Section:
    name, title = "rule-plan", "If you can't upload a list"
    if plan is None:
        return Section(name, title, NO_RULE_PLAN, [])
    if not plan.rules:
        lead = "No rule on these features gains enough within the limits. This plan needs the list."
        return Section(name, title, lead, [])
    shown = dict.fromkeys([voice.objective, "spend", *(["profit"] if voice.knows_profit else [])])
    rows = [
        [
            Cell(f"{record['rule']}. {_lines(group)}", tone="wording"),
            Cell(record["offer"]),
            Cell(head_count(record["customers"])),
            *(Cell("-" if is_few(record["customers"]) else figure(record[q])) for q in shown),
        ]
        for record, (group, _) in zip(plan.table.to_dict("records"), plan.rules, strict=True)
    ]
    table = Table(["Send when", "Offer", "Customers", *map(voice.title, shown)], rows)
    notes = [
        "Everyone else gets nothing. These figures add up predictions, so compare them with the "
        "“planned” ones, not with the checked ones.",
        "rules.sql holds the rules as a query, with any pins, eligibility and do-not-contact.",
    ]
    if lottery_of(voice.subject.menu.campaign).is_held:
        notes.append("Rules draw no holdout or exploration group, unlike the list.")
    if not voice.summary["targeting"]["gain_shown"]:
        notes.append("The history shows no gain from targeting, so a random list may do as well.")
    return Section(
        name, title, _given_up(plan, voice), [table, Notes([" ".join(notes)], tone="key")]
    )


def _given_up(plan: RulePlan, voice: Voice) -> str:
    objective, full = voice.objective, voice.summary["planned"]
    start = (
        f"With {counted(len(plan.rules), 'rule')} alone, and within every limit, a spend of "
        f"{figure(plan.planned['spend'])} is predicted to bring "
        f"{voice.amount(plan.planned[objective])}."
    )
    if plan.given_up <= 1e-9 * abs(full[objective]):
        return f"{start} That gives up nothing against the full list."
    if voice.subject.plan.limits.target is not None:
        return f"{start} That costs {figure(plan.given_up)} more than the full list."
    share = f" ({percent(plan.given_up / full[objective])})" if full[objective] > 0 else ""
    return (
        f"{start} That gives up {figure(plan.given_up)}{share} against the "
        f"{figure(full[objective])} predicted for the full list."
    )


def _leading(rules: Rules, voice: Voice) -> list[Record]:
    """Each rule's row for one offer, chosen without a look at how it did."""
    usual = voice.subject.menu.labels[voice.subject.offer(None)]
    leading = []
    for _, offers in rules.table.groupby("rule"):
        records = offers.to_dict("records")
        most = max(records, key=lambda record: record["share_now"])
        is_sent = most["share_now"] >= _NOTABLE_SHARE and not is_few(most["customers"])
        leading.append(most if is_sent else next(r for r in records if r["offer"] == usual))
    return leading


def _lines(group: Group) -> str:
    return "\nand ".join(map(str, group.clauses)) or "Everyone"


def _table(rules: Rules, records: list[Record], voice: Voice, folded: str = "") -> Table:
    scales = {"effect": voice.per, "profit": 1} if voice.knows_profit else {"effect": voice.per}
    like = {name: typical(range_of(r, name, per) for r in records) for name, per in scales.items()}

    def row(record: Record) -> list[Cell]:
        customers, group = record["customers"], rules.groups[record["rule"] - 1]
        return [
            Cell(f"{record['rule']}. {_lines(group)}", tone="wording"),
            Cell(head_count(customers)),
            Cell(record["offer"]),
            *(range_cell(range_of(record, q, per), like=like[q]) for q, per in scales.items()),
            Cell(percent(record["share_before"])),
            Cell("-") if is_few(customers) else _sent_now(record),
            Cell(record["verdict"], tone=f"verdict {record['verdict']}"),
        ]

    profit = ["Profit per customer"] if voice.knows_profit else []
    header = ["Rule", "Customers", "Offer", voice.effect_title, *profit]
    header += ["Got it last time", "Get it now", "Verdict"]
    return Table(header, [*map(row, records)], folded)


def _sent_now(record: Record) -> Cell:
    own, any_offer = percent(record["share_now"]), percent(record["share_contacted"])
    return Cell(own, "" if own == any_offer else f"any offer: {any_offer}", "unbroken")


def _verdicts(voice: Voice) -> str:
    if voice.knows_profit:
        return (
            "Send: the whole 95% range pays for the offer. Test: only the estimate does, or there "
            "is too little to tell. Skip: the estimate does not."
        )
    return (
        "What a sale earns is unknown, so verdicts ignore cost. Send: the whole 95% range shows a "
        "gain. Test: only the estimate does, or there is too little to tell. Skip: it does not."
    )


def _effects(records: list[Record], voice: Voice) -> Chart:
    ranges = [range_of(record, "effect", voice.per) for record in records]
    tones = {"send": charts.TEAL, "test": charts.AMBER, "skip": charts.GREY}
    plot = charts.bars(
        [f"Rule {record['rule']} · {record['offer']}" for record in records],
        ranges,
        range_texts(ranges),
        [tones[record["verdict"]] for record in records],
    )
    sentence = "No rule has enough history to be measured."
    if known := sorted((r["effect"], r["rule"]) for r in records if is_known(r["effect"])):
        sentence = (
            f"Past outcomes show the largest effect under rule {known[-1][1]} and the smallest "
            f"under rule {known[0][1]}; thin lines are 95% ranges."
        )
    return Chart("rules", voice.effect_title, [View(sentence, plot)])


def _fidelity(rules: Rules) -> Chart:
    table = rules.fidelity
    chosen, confirmed = table[table["chosen"]], table[table["confirmed"]]
    ring = {"color": charts.AMBER, "size": 17, "symbol": "circle-open", "line": {"width": 3}}
    traces = [
        charts.line(part["rules"], part["fidelity"], colour, name)
        for part, colour, name in (
            (table[len(confirmed) - 1 :], charts.GREY, "Not borne out"),
            (confirmed, charts.TEAL, "Borne out by past outcomes"),
        )
        if len(part) > 1
    ]
    traces.append(charts.line(chosen["rules"], chosen["fidelity"], charts.AMBER, marker=ring))
    down = charts.axis("Differences explained", tickformat=".0%", range=[-0.05, 1.05])
    plot = charts.plot(traces, charts.axis("Number of rules", dtick=1, showgrid=False), down)
    sentence = (
        f"These {len(rules.groups)} rules explain {percent(chosen['fidelity'].item())} of how "
        "predicted effects differ between customers"
    )
    if len(table) > len(rules.groups):
        sentence += f", and {len(table)} would explain {percent(table['fidelity'].iloc[-1])}"
    return Chart("fidelity", "How much the rules capture", [View(sentence + ".", plot)])
