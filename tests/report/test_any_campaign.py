"""A report comes from every run, so it has to hold up on every kind of campaign."""

import json
import re
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest

import liftplan
from liftplan.explanation import Explanation
from scenarios.planning.plan import make_plan
from scenarios.planning.setting import Setting
from scenarios.simulate.campaigns import spec_of
from scenarios.simulate.draw import simulate


def page_of(explanation, folder):
    """The page without plotly's script."""
    explanation.write(folder)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert len(page.encode()) <= 6_000_000
    return page[: page.index("<script>")]


def words_of(page):
    markup, data = page.split('<script type="application/json" id="data">')
    charts = json.loads(data.removesuffix("</script>").rsplit("</script>", 1)[0])["charts"]
    sentences = [view["sentence"] for views in charts.values() for view in views]
    text = re.sub(r"<style>.*</style>|<[^>]*>", " ", markup, flags=re.DOTALL)
    return " ".join([*unescape(text).split(), *sentences])


def read(result, folder):
    words = words_of(page_of(result.explanation, folder))
    assert not re.search(r"\b(nan|inf|None|null)\b", words)
    return words


def small(kind, customers=1500, **plan):
    return spec_of(simulate(kind, rows=2500, customers=customers, seed=1), **plan)


@pytest.mark.parametrize(
    "changes",
    [
        {"budget": None},
        {"maximize": "profit"},
        {"maximize": "revenue", "min_roi": 0.1},
        {"budget": None, "target": 40},
        {"holdout": 0.1, "explore": 0.05},
        {"budget": 2},
        {"offers.eight.amount_off": 8},
    ],
    ids=str,
)
def test_the_headline_is_the_summary_s(coupon_run, changes, tmp_path):
    result = coupon_run.plan(changes)
    words, summary = read(result, tmp_path), result.summary
    assert f"Send an offer to {4000 - summary['offers']['none']:,} of 4,000 customers" in words
    assert ("Stop and check" in words) == bool(summary["alerts"])
    assert all(warning in words for warning in summary["warnings"])


@pytest.mark.parametrize("changes", [{"budget": 0}, {"min_roi": 500}], ids=str)
def test_an_empty_plan_says_so_and_claims_nothing(coupon_run, changes, tmp_path):
    words = read(coupon_run.plan(changes), tmp_path)
    assert "Send nothing" in words and "Stop and check" in words
    assert "supports this plan" not in words and "Where the money goes" not in words


def test_with_no_margin_there_is_no_word_of_profit(coupon_run, tmp_path):
    result = coupon_run.plan({"economics.margin": None})
    words = read(result, tmp_path)
    assert "Profit" not in words and "ROI" not in words and "verdicts ignore cost" in words
    assert result.explanation.rules.table["profit"].isna().all()


def test_with_no_features_there_is_one_rule(tmp_path):
    spec = small("coupons", budget=400)
    spec["data"]["features"] = []
    result = liftplan.run(spec)
    assert "one rule for everyone" in read(result, tmp_path)
    assert result.explanation.drivers.empty
    assert result.explanation.customer("C00000001").drivers.empty


def test_an_amount_where_lower_is_better_is_called_a_reduction(tmp_path):
    spec = small("continuous", budget=300)
    spec["data"]["history"] = spec["data"]["history"].eval("order_total = 500 - order_total")
    spec["data"]["lower_is_better"] = True
    result = liftplan.run(spec)
    words = read(result, tmp_path)
    assert "Reduction in order_total" in words and "Extra revenue" not in words
    assert result.explanation.kinds is None and "Persuadables" not in words


def test_clusters_and_one_offer(tmp_path):
    result = liftplan.run(small("households", budget=500))
    assert "Everyone who is contacted gets" in read(result, tmp_path)


def test_twenty_five_offers(tmp_path):
    spec = small("coupons", budget=400)
    history = spec["data"]["history"]
    labels = [f"offer {number}" for number in range(25)]
    drawn = np.random.default_rng(0).choice(labels, len(history))
    spec["data"]["history"] = history.assign(offer=np.where(history.offer == "none", "none", drawn))
    spec["data"] |= {"features": spec["data"]["features"][:4], "revenue": None}
    spec["offers"] = {label: {"send_cost": 0.3} for label in labels}
    words = read(liftplan.run(spec), tmp_path)
    assert all(label in words for label in labels)


def test_a_list_of_three_shows_no_group_of_them(tmp_path):
    result = liftplan.run(small("coupons", customers=3))
    words = read(result, tmp_path)
    assert "3 customers" in words and "Persuadables" not in words
    assert result.explanation.rules.table.groupby("rule")["customers"].first().sum() == 3


def test_a_run_whose_learner_was_not_stored_names_the_same_top_driver(coupon_run, tmp_path):
    study = replace(coupon_run._study, model=None)
    explanation = Explanation(make_plan(Setting.of(study, coupon_run.campaign)), coupon_run.summary)
    assert "stands in for it" in words_of(page_of(explanation, tmp_path))
    assert explanation.drivers["feature"][0] == coupon_run.explanation.drivers["feature"][0]


def test_scenarios_that_fail_are_reported_and_cost_no_report(coupon_run, tmp_path):
    def words_with(changes):
        campaign = coupon_run.campaign.model_copy(update={"scenarios": {"bold": changes}})
        plan = make_plan(coupon_run._plan.setting.under(campaign))
        return words_of(page_of(Explanation(plan, coupon_run.summary), tmp_path))

    assert "No plan meets its limits" in words_with({"plan.target": 1e6})
    assert "could not be tried" in words_with({"economics.margin": "no_such_column"})


def test_the_page_holds_no_id_no_kept_cell_and_no_rare_label(tmp_path):
    spec = small("coupons", budget=400)
    data = spec["data"]
    for name, first in (("history", 0), ("customers", 400)):
        rows = np.arange(len(data[name]))
        data[name] = data[name].assign(
            email=[f"secret{row}@example.org" for row in rows],
            street=[f"secret street {first + row // 3}" for row in rows],
            shop=pd.Series(np.where(rows < 5, "secret shop", "high street")),
        )
    data |= {"keep": ["email"], "features": [*data["features"], "street", "shop"]}
    spec["plan"]["do_not_contact"] = {"column": "email", "one_of": ["secret1@example.org"]}
    spec["scenarios"] = {"more": {"plan.do_not_contact.one_of": ["secret2@example.org"]}}
    result = liftplan.run(spec)
    assert any("secret street" in warning for warning in result.summary["warnings"])
    page = page_of(result.explanation, tmp_path)
    assert "secret" not in page and not re.search(r"[CH]\d{8}", page)
