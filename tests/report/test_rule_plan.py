"""The rule-only plan and its SQL."""

import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from scenarios.campaign.priced import chosen
from scenarios.explain.groups import Group
from scenarios.explain.packing import pack
from scenarios.explain.sql import as_sql


def listed(result):
    (part,) = result.explanation.subject.study.parts
    return part.load().rows


def by_sql(query, customers):
    with closing(sqlite3.connect(":memory:")) as database:
        customers.to_sql("customers", database, index=False)
        return pd.read_sql(query, database)


def by_rules(plan, rows):
    return np.array([plan.menu.control, *plan.menu.labels])[plan.choose(rows) + 1].tolist()


def as_exported(customers):
    """Every cell as text, with the spellings of a careless export."""
    text = customers.astype(object).map(str, na_action="ignore")
    text = text.assign(select=text["select"].str.upper(), pin=" " + text["pin"])
    return text.assign(age=text["age"].fillna("NULL")).fillna("")


@pytest.mark.parametrize("stored", [lambda typed: typed, as_exported], ids=["typed", "text"])
def test_the_sql_assigns_everyone_as_the_plan_does(awkward_run, awkward_customers, labels, stored):
    explanation = awkward_run.explanation
    found = by_sql(explanation.sql(), stored(awkward_customers))
    assert found['the "id"'].tolist() == awkward_customers['the "id"'].tolist()
    assert found["offer_to_send"].tolist() == by_rules(explanation.rule_plan, listed(awkward_run))

    sent, cells = found["offer_to_send"], awkward_customers
    assert set(sent) == {labels.control, *labels.offers}
    assert set(sent[cells["opted out"] == "yes"]) == {labels.control}
    assert labels.offers[1] not in set(sent[~(cells["age"] >= 18)])
    pinned = cells["pin"].notna() & (cells["opted out"] != "yes") & (cells["age"] >= 18)
    assert sent[pinned].tolist() == cells["pin"][pinned].tolist()


def test_the_sql_is_right_for_any_clause_with_or_without_nulls(awkward_run, awkward_customers):
    subject, rows = awkward_run.explanation.subject, listed(awkward_run)
    assert {scale.kind for scale in subject.scales} == {"number", "category", "yes_no", "date"}
    random, customers = np.random.default_rng(0), awkward_customers[:400]
    for scale, takes_missing, _ in product(subject.scales, (False, True), range(5)):
        bins = random.random(scale.size) < 0.5
        if scale.kind != "category":
            low, high = np.sort(random.integers(1, scale.size + 1, 2))
            bins = (np.arange(scale.size) >= low) & (np.arange(scale.size) < high)
        bins[0] = takes_missing or not bins[1:].any()
        rules = ((Group().narrowed(scale, bins), 0),)
        plan = replace(awkward_run.explanation.rule_plan, rules=rules)
        found = by_sql(as_sql(rules, subject.menu), customers)["offer_to_send"]
        assert found.tolist() == by_rules(plan, rows)[:400], str(rules[0][0])


def test_a_count_above_one_is_not_taken_for_missing(awkward_run, awkward_customers, labels):
    subject = awkward_run.explanation.subject
    scale = next(scale for scale in subject.scales if scale.kind == "yes_no")
    rules = [(Group().narrowed(scale, np.array([False, False, True])), 0)]
    customers = awkward_customers[:3].assign(select=[0, 2, None], pin=None, **{"opted out": "no"})
    found = by_sql(as_sql(rules, subject.menu), customers)["offer_to_send"]
    assert found.tolist() == [labels.control, labels.offers[0], labels.control]


def test_text_stays_text_also_where_a_backslash_escapes_a_quote(awkward_run):
    query = awkward_run.explanation.sql('a"; DROP TABLE t; --')
    standard, escaping = (
        re.sub(rf"'(?:''|{inside})*'|\"(?:\"\"|[^\"])*\"|^--.*", "?", query, flags=re.M)
        for inside in (r"[^']", r"\\.|[^'\\]")
    )
    assert "DROP" in query and "DROP" not in standard and standard.count(";") == 1
    assert escaping == standard


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"budget": None, "min_roi": 2.5},
        {"max_contacts": 500, "offers.three_off.stock": 300},
        {"budget": None, "target": 60},
        {"segments": [{"column": "channel", "budget": 200}]},
    ],
    ids=str,
)
def test_rules_keep_the_limits_and_add_up(coupon_run, coupons, changes):
    result = coupon_run.plan(changes)
    plan, asked = result.explanation.rule_plan, result.campaign.plan
    choice = plan.choose(listed(result))
    worth = result.explanation.subject.plan.setting.priced[0].worth.known()
    each = {name: chosen(values, choice).astype(float) for name, values in worth.items()}
    total = {name: values.sum() for name, values in each.items()}
    assert plan.table["customers"].sum() == (choice >= 0).sum() > 0
    for name in ("conversions", "spend", "profit"):
        assert plan.planned[name] == pytest.approx(total[name], rel=1e-5)

    slack = 1 + 1e-6
    assert total["spend"] <= (asked.budget or np.inf) * slack
    assert total["profit"] * slack >= (asked.min_roi or -np.inf) * total["spend"]
    assert total["conversions"] * slack >= (asked.target or 0)
    assert (choice >= 0).sum() <= (asked.max_contacts or np.inf)
    assert (choice == 0).sum() <= changes.get("offers.three_off.stock", np.inf)
    if asked.segments:
        assert pd.Series(each["spend"]).groupby(coupons.customers["channel"]).sum().max() <= 200

    name = "spend" if asked.target else "conversions"
    full = result.summary["planned"][name]
    assert plan.given_up == pytest.approx(abs(full - total[name]), rel=1e-3)
    assert 0 < plan.given_up < 0.3 * full


@pytest.mark.parametrize("seed", range(5))
def test_packing_is_as_good_as_trying_every_choice(seed):
    random = np.random.default_rng(seed)
    gains, usage, room = random.normal(1, 1, 12), random.random((12, 2)), np.array([1.2, 0.9])
    choices = product(*([None, *range(first, first + 3)] for first in range(0, 12, 3)))
    picks = ([option for option in choice if option is not None] for choice in choices)
    best = max(gains[pick].sum() for pick in picks if (usage[pick].sum(axis=0) <= room).all())
    taken = pack(gains, np.arange(12) // 3, usage, room)
    assert (usage[taken].sum(axis=0) <= room).all() and len(set(taken // 3)) == len(taken)
    assert gains[taken].sum() == pytest.approx(best, rel=0.003)
