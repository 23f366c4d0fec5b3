"""Design, run, send with a holdout, read out, and learn again."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import power_proportions_2indep

import liftplan
from scenarios.planning.experiment import detectable, size_needed
from scenarios.planning.truth import true_totals
from scenarios.simulate.campaigns import spec_of
from scenarios.simulate.draw import simulate


@pytest.fixture(scope="module")
def world():
    return simulate("coupons", rows=100, customers=12_000, seed=1)


def send(world, targets, seed):
    """The customers' rows, with what they got and did."""
    random = np.random.default_rng(seed)
    got = np.arange(len(targets)), pd.Index(world.trial.arms).get_indexer(targets["offer"])
    bought = random.random(len(targets)) < world.conversion[got]
    order = world.revenue[got] / world.conversion[got] * random.lognormal(-0.125, 0.5, len(bought))
    sent = targets.filter(regex="^(offer|probability.*)$")
    return world.customers.join(sent).assign(bought=bought, order_total=(bought * order).round(2))


def design_spec(world, **plan):
    spec = spec_of(world, **plan)
    del spec["data"]["history"]
    return spec | {"design": {"baseline_rate": 0.2, "effect": 0.04}}


@pytest.fixture(scope="module")
def second_campaign(world):
    first = liftplan.design(design_spec(world, budget=15_000))
    spec = spec_of(world, budget=3000, holdout=0.15, explore=0.2)
    spec["data"] |= {"history": send(world, first.targets, 0), "propensity": "probability"}
    return liftplan.run(spec)


def test_the_lottery_lies_inside_the_budget_and_logs_true_chances(second_campaign):
    targets = second_campaign.targets
    assert 2990 < targets["expected_spend"].sum() <= 3000
    assert targets["group"].value_counts(normalize=True).to_dict() == pytest.approx(
        {"planned": 0.65, "holdout": 0.15, "explore": 0.2}, abs=0.015
    )
    assert (targets.query("group == 'holdout'")["offer"] == "none").all()
    chances = targets.filter(like="probability_")
    assert chances.sum(axis=1).to_numpy() == pytest.approx(1)
    for label in second_campaign.summary["offers"]:
        # Weighted by the inverse of its chance, each arm stands for the whole list.
        weights = (targets["offer"] == label) / targets["probability"]
        assert abs(weights.mean() - 1) < 4 * weights.sem()


def test_the_read_out_is_unbiased_and_its_bill_exact(world, second_campaign):
    truth = true_totals(world, second_campaign._plan)["plan"]["conversions"]
    totals = []
    for seed in range(8):
        results = send(world, second_campaign.targets, seed)
        actual = second_campaign.readout(results.sample(frac=1, random_state=0))["actual"]
        totals.append(actual["conversions"])
    estimates = pd.DataFrame(totals)
    error = (estimates["upper"] - estimates["estimate"]).mean() / 1.96
    assert abs(estimates["estimate"].mean() - truth) < 3 * error / np.sqrt(8)
    assert 0.4 < estimates["estimate"].std() / error < 1.8
    paid = np.minimum(results["offer"].map(world.amounts).fillna(0), results["order_total"])
    bill = paid.sum() + 0.05 * (results["offer"] != "none").sum()
    assert list(actual["spend"].values()) == pytest.approx([bill] * 3)


def test_the_results_serve_as_the_next_history(world, second_campaign):
    spec = spec_of(world, budget=3000)
    spec["data"]["history"] = send(world, second_campaign.targets, 1)
    spec["data"]["propensity"] = {arm: f"probability_{arm}" for arm in world.trial.arms}
    third = liftplan.run(spec)
    truth = true_totals(world, third._plan)
    assert truth["plan"]["conversions"] > 1.5 * truth["random"]["conversions"]
    expected = third.summary["expected"]["conversions"]
    assert abs(expected["estimate"] - truth["plan"]["conversions"]) < 1.5 * (
        expected["upper"] - expected["estimate"]
    )


def test_with_no_holdout_the_gain_is_unknown_and_not_guessed(coupons, coupon_run):
    found = coupon_run.readout(send(coupons, coupon_run.targets, 0))
    assert found["actual"]["conversions"]["estimate"] is None
    assert found["actual"]["spend"]["estimate"] == pytest.approx(900, rel=0.3)
    assert any("plan.holdout" in warning for warning in found["warnings"])


def test_a_later_trial_on_other_customers_measures_the_plan(coupons, coupon_run):
    later = simulate("coupons", rows=30_000, customers=1, seed=9, biased=True).history
    total = coupon_run.readout(later)["actual"]["conversions"]
    truth = true_totals(coupons, coupon_run._plan)["plan"]["conversions"]
    assert abs(total["estimate"] - truth) < 1.5 * (total["upper"] - total["estimate"]) < truth / 2


def test_a_design_keeps_to_its_limits_and_randomizes_whole_clusters(world):
    spec = design_spec(world, budget=2000)
    spec["offers"]["ten_off"]["stock"] = 100
    homes = world.customers.assign(home=np.arange(12_000) // 3)
    spec["data"] |= {"customers": homes, "cluster": "home"}
    experiment = liftplan.design(spec)
    targets = experiment.targets
    cost = targets["offer"].map(world.amounts) * 0.24 + 0.05
    assert 1980 < cost.sum() == pytest.approx(experiment.summary["spend"])
    assert cost.sum() <= 2000
    assert 97 < experiment.summary["offers"]["ten_off"] <= 100
    assert (targets.groupby(homes["home"])["offer"].nunique() == 1).all()


@pytest.mark.parametrize(("rate", "effect"), [(0.01, 0.003), (0.2, 0.02), (0.5, 0.05)])
def test_sizes_and_detectable_effects_agree_with_statsmodels(rate, effect):
    size = size_needed(rate, effect)
    assert power_proportions_2indep(effect, rate, size).power == pytest.approx(0.8, abs=0.005)
    assert detectable(rate, size, size) == pytest.approx(effect, rel=1e-3)
