"""A plan made of a few rules alone, for teams that can't upload a list.

A tree is grown on each offer's worth at the full plan's prices. Each leaf may then send one offer
to all of its customers, or to those on one side of one more cut, which is how a budget gets filled.
Those choices are made on totals over the whole list, so the limits hold exactly.
"""

from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from optimizer.blocks import FREE, NO_OFFER
from optimizer.ledger import AMOUNTS, COST, EVERYONE, VALUE
from optimizer.rows import rows_of
from scenarios.campaign.columns import with_columns
from scenarios.campaign.limits import access
from scenarios.campaign.offers import Menu
from scenarios.campaign.priced import Priced
from scenarios.campaign.rows import Rows
from scenarios.explain.groups import Group, membership
from scenarios.explain.packing import pack
from scenarios.explain.scales import SMALLEST_GROUP, Scale, encode
from scenarios.explain.sql import can_express
from scenarios.explain.subject import Subject
from scenarios.explain.tree import Grower, Leaf
from scenarios.explain.usage import Meter, net_scores
from scenarios.planning.scored import Part

_LEAVES, _DEPTH = 8, 4
_SOFTNESS = 0.5  # of a usual score: leaves near the margin are worth splitting too
_UNSUPPORTED_SHARE = 0.01  # of a rule's customers, at most
_OFFERS_TO_CUT = 2
_COST_OF_A_RULE, _COST_OF_A_CUT = 0.004, 0.001  # as shares of the full plan's worth
_CUSTOMERS, _WORTH, _SPEND, _PROFIT, _SCORE = range(5)  # the measures that precede the limits


@dataclass(frozen=True)
class RulePlan:
    """Customers who meet no rule get nothing, and nobody meets two."""

    table: pd.DataFrame  # a row per rule
    planned: dict[str, float]  # with the pinned customers; NaN is unknown
    given_up: float  # against the full plan: of the objective or, under a target, extra spend
    rules: tuple[tuple[Group, int], ...]
    menu: Menu

    def choose(self, rows: Rows) -> np.ndarray:
        """Each customer's offer, or -1."""
        allowed, pinned = _access(self.menu, rows)
        choice = np.full(len(pinned), NO_OFFER)
        for group, offer in self.rules:
            choice[group.holds(rows.features) & allowed[:, offer]] = offer
        return np.where(pinned == FREE, choice, pinned)


@dataclass(frozen=True)
class _Branch:
    """A leaf, and the bins of one more feature in the order in which it may be cut."""

    group: Group
    scale: Scale | None
    order: np.ndarray

    def part(self, places: slice) -> Group:
        if self.scale is None:
            return self.group
        bins = np.zeros(self.scale.size, bool)
        bins[self.order[places]] = True
        return self.group.narrowed(self.scale, bins)


@dataclass(frozen=True)
class _Option:
    branch: int
    places: slice
    offer: int
    measures: np.ndarray

    @property
    def is_cut(self) -> bool:
        return self.places != slice(None)


def plan_by_rules(subject: Subject) -> RulePlan | None:
    """None where no such plan was found that meets the limits."""
    plan, menu = subject.plan, subject.menu
    rule, ledger = plan.solution.rule, plan.solution.rule.ledger
    counts = (ledger.count_at(EVERYONE, option) for option in range(1, ledger.options))
    amounts = (VALUE, COST, AMOUNTS.index("profit") if "profit" in ledger.amounts else COST)
    leading = [
        dict.fromkeys(counts, 1.0),
        *({amount: 1.0} for amount in amounts),
        dict(enumerate(rule.pricing.weights)),
    ]
    limits = rows_of(plan.limits, ledger, np.ones(ledger.slots))
    meter = Meter.of(ledger, [*leading, *(row.terms for row in limits)])

    branches = _branches(subject)
    survey = partial(_survey, menu, meter, branches)
    surveys = plan.setting.workers.map(survey, subject.study.parts, plan.setting.priced)
    cells, unsupported, pins, heads = (np.sum(parts, 0) for parts in zip(*surveys, strict=True))
    ceilings = [row.ceiling(whole=True) for row in rows_of(plan.limits, ledger, heads)]

    options = _options(branches, cells, unsupported)
    measures = np.array([option.measures for option in options]).reshape(-1, len(pins))
    goal, sign = (_WORTH, 1) if plan.limits.target is None else (_SPEND, -1)
    full = plan.solution.value if goal == _WORTH else plan.solution.spend
    clutter = np.array([_COST_OF_A_RULE + _COST_OF_A_CUT * option.is_cut for option in options])
    taken = pack(
        sign * measures[:, goal] - clutter * abs(full),
        np.array([option.branch for option in options]),
        measures[:, len(leading) :],
        np.array(ceilings) - pins[len(leading) :],
    )
    if taken is None:
        return None
    totals = pins + measures[taken].sum(axis=0)
    rules, table = _joined(subject, branches, [options[place] for place in taken])
    planned = _record(subject, totals)
    return RulePlan(table, planned, float(sign * (full - totals[goal])), rules, menu)


def _access(menu: Menu, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The spec's own pins, without the lottery's: a rule draws no lots."""
    return access(menu.campaign, menu.labels, with_columns(rows, menu.campaign))


def _branches(subject: Subject) -> list[_Branch]:
    plan, sample = subject.plan, subject.study.sample
    scales = tuple(scale for scale in subject.scales if can_express(scale, subject.menu))
    priced = subject.priced
    scores = net_scores(plan.solution.rule, priced.block(subject.menu.objective))
    usual = float(np.abs(scores.max(axis=1)).mean()) or 1.0
    allowed, pinned = _access(subject.menu, sample.rows)
    scores = np.where(priced.eligible, scores / usual, -10) * (allowed & (pinned == FREE)[:, None])

    smallest = max(len(scores) // 200, min(SMALLEST_GROUP, len(scores) // 3), 1)
    grower = Grower(scales, encode(scales, sample.rows.features), scores, smallest)

    def branch(leaf: Leaf) -> _Branch:
        best = int(np.argmax(leaf.mean))
        split = grower.best_split(leaf, lambda means: np.square(means[..., best]))
        if split is None:
            return _Branch(leaf.group, None, np.zeros(1, int))
        return _Branch(leaf.group, scales[split.place], split.order)

    return [branch(leaf) for leaf in grower.grow(_soft_best, _LEAVES, _DEPTH)]


def _soft_best(means: np.ndarray) -> np.ndarray:
    """The worth of a group's best choice, no offer included, with its corners rounded."""
    top = means.max(axis=-1, initial=0)
    others = np.exp((means - top[..., None]) / _SOFTNESS).sum(axis=-1) + np.exp(-top / _SOFTNESS)
    return top + _SOFTNESS * np.log(others)


def _survey(
    menu: Menu, meter: Meter, branches: list[_Branch], part: Part, priced: Priced
) -> tuple[np.ndarray, ...]:
    """One part's measures by cell, which is a branch and a place in its order, and offer."""
    rows = part.load().rows
    place = membership([branch.group for branch in branches], rows.features)
    cell, cells = np.zeros(len(place), np.intp), 0
    for number, branch in enumerate(branches):
        inside = np.flatnonzero(place == number)
        cell[inside] = cells
        if branch.scale:
            codes = branch.scale.codes(rows.features[branch.scale.name].take(inside))
            cell[inside] += np.argsort(branch.order)[codes]
        cells += len(branch.order)
    allowed, pinned = _access(menu, rows)
    takes, block = allowed & (pinned == FREE)[:, None], priced.block(menu.objective)
    unsupported = np.zeros((cells, len(menu.items)))
    if priced.unsupported.any():
        customer, offer = np.nonzero(takes & ~priced.eligible)
        np.add.at(unsupported, (cell[customer], offer), 1)
    return meter.added(block, takes, cell, cells), unsupported, *meter.of_pins(block, pinned)


def _options(branches: list[_Branch], cells: np.ndarray, unsupported: np.ndarray) -> list[_Option]:
    """Each offer to a whole branch, and its best offers to the better side of each cut."""
    options = []
    starts = np.cumsum([len(branch.order) for branch in branches])[:-1]
    both = np.split(np.dstack([cells, unsupported]), starts)
    for number, own in enumerate(both):
        running, whole = own.cumsum(axis=0), own.sum(axis=0)
        per_head = whole[:, _SCORE] / np.maximum(whole[:, _CUSTOMERS], 1)
        ranked = [k for k in np.argsort(-per_head, kind="stable") if whole[k, _CUSTOMERS]]
        sides = [(slice(None), offer, whole[offer]) for offer in ranked]
        for offer in ranked[:_OFFERS_TO_CUT]:
            for cut in np.flatnonzero(own[:, offer, _CUSTOMERS])[:-1] + 1:
                first = running[cut - 1, offer]
                if first[_SCORE] >= per_head[offer] * first[_CUSTOMERS]:
                    sides.append((slice(cut), offer, first))
                else:
                    sides.append((slice(cut, None), offer, own[cut:, offer].sum(axis=0)))
        options += [
            _Option(number, places, int(offer), sums[:-1])
            for places, offer, sums in sides
            if sums[-1] <= _UNSUPPORTED_SHARE * sums[_CUSTOMERS]
        ]
    return options


def _joined(
    subject: Subject, branches: list[_Branch], taken: list[_Option]
) -> tuple[tuple[tuple[Group, int], ...], pd.DataFrame]:
    """The rules, largest first, with neighbours that send the same offer as one."""
    rules = [(branches[o.branch].part(o.places), o.offer, o.measures) for o in taken]
    while pair := next(
        (
            (first, second, both)
            for first, second in combinations(range(len(rules)), 2)
            if rules[first][1] == rules[second][1]
            if (both := rules[first][0].joined(rules[second][0]))
        ),
        None,
    ):
        first, second, both = pair
        rules[first] = both, rules[first][1], rules[first][2] + rules.pop(second)[2]
    rules.sort(key=lambda rule: -rule[2][_WORTH])
    records = [
        {"rule": number, "conditions": str(group), "offer": subject.menu.labels[offer]}
        | _record(subject, measures)
        for number, (group, offer, measures) in enumerate(rules, 1)
    ]
    columns = ["rule", "conditions", "offer", *_record(subject, np.zeros(_SCORE))]
    return tuple(rule[:2] for rule in rules), pd.DataFrame(records, columns=columns)


def _record(subject: Subject, measures: np.ndarray) -> dict[str, float]:
    spend = float(measures[_SPEND])
    profit = float(measures[_PROFIT]) if np.isfinite(subject.plan.planned["profit"]) else np.nan
    return {
        "customers": round(measures[_CUSTOMERS]),
        subject.menu.objective: float(measures[_WORTH]),
        "spend": spend,
        "profit": profit,
        "roi": profit / spend if spend else np.nan,
    }
