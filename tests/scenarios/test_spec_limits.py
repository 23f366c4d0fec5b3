"""Every limit in a spec, rechecked on the target list with plain pandas."""

import numpy as np
import pytest

import liftplan
from scenarios.simulate.campaigns import spec_of


@pytest.fixture(scope="module")
def customers(coupons):
    random, count = np.random.default_rng(0), len(coupons.customers)
    return coupons.customers.assign(
        store=random.choice(["Kobe", "kobe ", "NA", "Lyon"], count),
        opted_out=random.choice(["yes", "no"], count, p=[0.1, 0.9]),
        promised=random.choice(["", "ten_off", "none"], count, p=[0.96, 0.02, 0.02]),
        points=random.integers(0, 100, count),
    )


@pytest.fixture(scope="module")
def limited(coupons, customers):
    spec = spec_of(
        coupons,
        budget=1500,
        min_roi=0.1,
        max_contacts=1400,
        max_face_value=7000,
        do_not_contact="opted_out",
        pinned="promised",
        segments=[
            {"column": "store", "value": "KOBE", "budget": 400},
            {"column": "store", "offer": "six_off", "min_share": 0.05},
            {"column": "store", "offer": "none", "min_share": 0.6},
        ],
    )
    spec["data"] |= {"customers": customers, "keep": ["store", "opted_out", "promised", "points"]}
    spec["offers"]["three_off"] |= {"stock": 500, "eligible": {"column": "points", "at_least": 20}}
    return liftplan.run(spec)


def test_the_target_list_meets_every_limit(limited, coupons):
    targets = limited.targets
    spend, sent = targets["expected_spend"], targets["offer"] != "none"
    store = targets["store"].str.strip().str.lower()
    assert spend.sum() <= 1500
    assert targets["expected_profit"].sum() >= 0.1 * spend.sum()
    assert 0 < sent.sum() <= 1400
    assert targets["offer"].map(coupons.amounts).sum() <= 7000
    assert (targets["offer"] == "three_off").sum() <= 500
    assert 390 < spend[store == "kobe"].sum() <= 400
    assert ((targets["offer"] == "six_off").groupby(store).mean() >= 0.05).all()
    assert ((~sent).groupby(store).mean() >= 0.6).all()
    assert targets.loc[targets["offer"] == "three_off", "points"].min() >= 20


def test_pins_hold_but_do_not_contact_outranks_them(limited):
    targets = limited.targets
    out = targets["opted_out"] == "yes"
    pinned = targets["promised"].isin(["ten_off", "none"])
    assert (targets.loc[out, "offer"] == "none").all()
    assert (targets["offer"] == targets["promised"])[pinned & ~out].all()
    assert any("do-not-contact" in warning for warning in limited.summary["warnings"])


def test_columns_that_the_history_lacks_are_borrowed_and_named(limited):
    summary = limited.summary
    assert any("history lacks" in w and "opted_out" in w for w in summary["warnings"])
    assert summary["expected"]["spend"]["estimate"] == pytest.approx(
        summary["planned"]["spend"], rel=0.3
    )


def test_a_later_plan_can_limit_a_feature(coupon_run, coupons):
    segments = [{"column": "region", "budget": 50}]
    spend = coupon_run.plan(segments=segments).targets["expected_spend"]
    assert spend.groupby(coupons.customers["region"]).sum().between(45, 50).all()


def test_each_objective_does_best_on_its_own_measure(coupon_run):
    # Under a budget that binds, the most revenue is also the most profit.
    planned = {
        name: coupon_run.plan(maximize=name, budget=None).summary["planned"]
        for name in ("conversions", "revenue", "profit")
    }
    for objective in planned:
        assert max(planned, key=lambda name: planned[name][objective]) == objective


def test_a_target_is_reached_with_the_least_spend(coupon_run):
    reached = coupon_run.summary["planned"]["conversions"]
    planned = coupon_run.plan(budget=None, target=reached).summary["planned"]
    assert planned["conversions"] >= reached * (1 - 1e-9)
    assert planned["spend"] == pytest.approx(900, rel=1e-3)


def test_the_cost_per_conversion_is_capped(coupon_run):
    planned = coupon_run.plan(budget=None, max_cost_per_conversion=9).summary["planned"]
    assert 8 < planned["spend"] / planned["conversions"] <= 9 * (1 + 1e-9)


def test_a_floor_out_of_reach_gives_the_empty_plan_and_the_best_roi(coupon_run):
    summary = coupon_run.plan(min_roi=1000).summary
    assert summary["offers"]["none"] == summary["customers"]
    assert summary["planned"]["roi"] is None
    assert summary["expected"]["conversions"] == {"estimate": 0, "lower": 0, "upper": 0}
    assert "best ROI within reach" in summary["alerts"][0]


def test_the_order_of_offers_and_of_rows_changes_nothing(coupons, coupon_run):
    spec = spec_of(coupons, budget=900)
    spec["offers"] = dict(reversed(spec["offers"].items()))
    spec["data"]["customers"] = coupons.customers[::-1]
    targets = liftplan.run(spec).targets[::-1]
    assert targets["offer"].tolist() == coupon_run.targets["offer"].tolist()


def test_an_arm_that_the_spec_lacks_is_not_offered(coupons):
    spec = spec_of(coupons, budget=900)
    del spec["offers"]["six_off"]
    summary = liftplan.run(spec).summary
    assert "six_off" not in summary["offers"]
    assert any("six_off" in w and "not offered" in w for w in summary["warnings"])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"offers.mystery.send_cost": 1}, "never tested 'mystery'"),
        ({"offers.twenty.amount_off": 20}, "outside the tested range, 3 to 10"),
        ({"offers.ten_off.amount_off": 11}, "outside the tested range"),
        ({"offers.tenth.percent_off": 5}, "no offer of this kind"),
        ({"data.control": "x"}, "without a refit"),
        ({"plan.budgett": 5}, "budget"),
        ({"economics.margin": 35}, "0.35"),
        ({"economics.margin": "own_margin"}, "did not store"),
        ({"segments": [{"column": "region", "value": "Mars", "budget": 1}]}, "Mars"),
    ],
)
def test_a_change_that_the_run_cannot_back_is_refused(coupon_run, changes, cause):
    with pytest.raises(liftplan.InputError, match=cause):
        coupon_run.plan(changes)
