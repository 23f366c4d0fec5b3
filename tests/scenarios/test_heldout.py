"""Held-out totals against known truth and against plain re-implementations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import liftplan
from scenarios.campaign.subsets import take
from scenarios.planning.truth import true_totals
from scenarios.simulate.campaigns import spec_of
from scenarios.simulate.draw import simulate


def error_of(total):
    return (total["upper"] - total["estimate"]) / 1.96


def test_the_target_list_adds_up_to_planned(coupon_run):
    sums, planned = coupon_run.targets.sum(numeric_only=True), coupon_run.summary["planned"]
    assert sums["incremental_conversions"] == pytest.approx(planned["conversions"])
    assert sums["incremental_revenue"] == pytest.approx(planned["revenue"])
    assert sums["expected_spend"] == pytest.approx(planned["spend"])
    assert sums["expected_profit"] == pytest.approx(0.4 * planned["revenue"] - planned["spend"])
    assert coupon_run.targets["offer"].value_counts().to_dict() == {
        label: count for label, count in coupon_run.summary["offers"].items() if count
    }


def test_an_offer_to_everyone_agrees_with_the_plain_trial(coupons, coupon_run):
    means = coupons.history.groupby("offer")["bought"].mean()
    for label, totals in coupon_run.summary["baselines"]["everyone"].items():
        plain = 4000 * (means[label] - means["none"])
        assert abs(totals["conversions"]["estimate"] - plain) < 1.5 * error_of(
            totals["conversions"]
        )


def test_expected_is_unbiased_and_targeting_truly_pays():
    misses = []
    for seed in range(6):
        simulation = simulate("coupons", rows=6000, customers=3000, seed=seed, biased=seed % 2 == 1)
        result = liftplan.run(spec_of(simulation, budget=800))
        truth = true_totals(simulation, result._plan)
        assert truth["plan"]["conversions"] > truth["random"]["conversions"]
        assert truth["plan"]["conversions"] > truth["likeliest_buyers"]["conversions"]
        expected = result.summary["expected"]
        misses.append(
            [
                (expected[q]["estimate"] - truth["plan"][q]) / error_of(expected[q])
                for q in truth["plan"]
            ]
        )
    assert np.abs(np.mean(misses, axis=0)).max() < 3 / np.sqrt(len(misses))


def test_pure_noise_claims_no_gain_beyond_the_error_rate():
    runs = (simulate("noise", rows=2000, customers=1000, seed=seed) for seed in range(10))
    summaries = [liftplan.run(spec_of(simulation, budget=150)).summary for simulation in runs]
    assert sum(summary["targeting"]["gain_shown"] for summary in summaries) <= 1
    assert sum(bool(summary["alerts"]) for summary in summaries) >= 9


def test_a_known_cost_has_no_range():
    simulation = simulate("steps", rows=3000, customers=1000)
    summary = liftplan.run(spec_of(simulation, max_contacts=200)).summary
    spend = summary["planned"]["spend"]
    assert list(summary["expected"]["spend"].values()) == pytest.approx([spend] * 3)
    assert list(summary["bill"].values()) == pytest.approx([spend] * 2)


def test_repeating_each_row_within_its_cluster_leaves_the_errors_alone(coupons, coupon_run):
    spec = spec_of(coupons, budget=900)
    spec["data"]["history"] = pd.concat([coupons.history] * 5)
    repeated = liftplan.run(spec).summary["baselines"]["everyone"]["six_off"]["conversions"]
    once = coupon_run.summary["baselines"]["everyone"]["six_off"]["conversions"]
    assert error_of(repeated) == pytest.approx(error_of(once), rel=0.1)


def test_totals_follow_the_mix_of_the_list_and_name_the_shift():
    random, count = np.random.default_rng(0), 8000
    history = pd.DataFrame(
        {"lapsed": random.random(count) < 0.2, "offer": random.choice(["none", "call"], count)}
    )
    effect = 0.4 * history["lapsed"] * (history["offer"] == "call")
    history["bought"] = random.random(count) < 0.1 + effect
    data = {"history": history, "control": "none", "conversion": "bought", "features": ["lapsed"]}
    data["customers"] = pd.DataFrame({"lapsed": np.arange(1000) < 700})
    summary = liftplan.run({"data": data, "offers": {"call": {"send_cost": 1}}}).summary
    everyone = summary["baselines"]["everyone"]["call"]["conversions"]
    assert everyone["lower"] < 0.4 * 700 < everyone["upper"] < 340
    assert summary["shift"][0]["feature"] == "lapsed"
    assert any("differs from the history in lapsed" in w for w in summary["warnings"])


def test_huge_orders_and_refunds_stay_in_the_totals(coupons):
    history = coupons.history.copy()
    buyers = history.index[(history["bought"] == 1) & (history["offer"] == "six_off")]
    history.loc[buyers[:3], "order_total"] = 20_000
    history.loc[buyers[3:13], "order_total"] *= -1
    spec = spec_of(coupons, budget=900)
    spec["data"]["history"] = history
    total = liftplan.run(spec).summary["baselines"]["everyone"]["six_off"]["revenue"]
    means = history.groupby("offer")["order_total"].mean()
    assert total["estimate"] == pytest.approx(4000 * (means["six_off"] - means["none"]), rel=0.1)


def test_confidence_keeps_a_margin_under_the_budget(coupon_run):
    summary = coupon_run.plan(confidence=0.9).summary
    bill_error = (summary["bill"]["upper"] - summary["expected"]["spend"]["estimate"]) / 1.96
    assert 800 < summary["planned"]["spend"] + 1.28 * bill_error <= 900
    assert any("90% confidence" in warning for warning in summary["warnings"])


def test_a_plan_whose_held_out_spend_excludes_the_budget_is_tightened(coupon_run):
    study = coupon_run._study
    trial = study.past.trial
    everyone_bought = replace(
        trial, conversion=trial.conversion * 0 + 1, revenue=trial.revenue * 0 + 60
    )
    misled = replace(study, past=replace(study.past, trial=everyone_bought))
    summary = liftplan.Result(misled, coupon_run._decision, [], {}).plan().summary
    assert summary["planned"]["spend"] < 450
    assert any("held-out check" in warning for warning in summary["warnings"])


def test_a_list_of_one_customer_is_planned(coupons):
    alone = replace(coupons, customer_features=take(coupons.customer_features, np.arange(1)))
    assert len(liftplan.run(spec_of(alone, budget=10)).targets) == 1


def test_an_amount_alone_has_no_conversions():
    simulation = simulate("continuous", rows=2000, customers=500)
    result = liftplan.run(spec_of(simulation, budget=200))
    assert result.summary["objective"] == "revenue"
    assert result.summary["planned"]["conversions"] is None
    assert result.targets["incremental_conversions"].isna().all()
    assert result.summary["expected"]["revenue"]["lower"] > 0


def test_a_control_with_no_conversions_gives_a_wide_range():
    # 0 of 150 against 60 of 6,000 is no evidence of a gain: Fisher's exact test gives 0.4.
    history = pd.DataFrame({"offer": ["none"] * 150 + ["mail"] * 6000})
    history["bought"] = history.index >= len(history) - 60
    data = {"history": history, "control": "none", "conversion": "bought"}
    summary = liftplan.run({"data": data, "offers": {"mail": {}}}).summary
    assert summary["baselines"]["everyone"]["mail"]["conversions"]["lower"] < 0
