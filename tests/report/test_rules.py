"""Rules against planted truth. benchmarks/rules.py measures the same over many seeds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import liftplan
from scenarios.explain.scales import Scale
from scenarios.explain.tree import Grower, squared
from scenarios.simulate.campaigns import spec_of
from scenarios.simulate.draw import simulate

MATTERING = ["days_since_order", "orders_last_year", "discount_share", "channel", "average_order"]


def rule_of(result):
    (part,) = result.explanation.subject.study.parts
    return result.explanation.rules.assign(part.load().rows.features)


@pytest.fixture(scope="module")
def planted():
    simulation = simulate("steps", rows=40_000, customers=5000, seed=0, biased=True)
    spec = spec_of(simulation, budget=750)
    spec["data"]["features"] = [*MATTERING, "tier", "birth_month"]
    return simulation, liftplan.run(spec)


@pytest.mark.parametrize(
    ("segment", "offer"),
    [("lapsed_bargain_hunters", "win_back"), ("frequent_app_users", "app_reward")],
)
def test_planted_segments_are_found_despite_biased_assignment(planted, segment, offer):
    simulation, result = planted
    rule, inside = rule_of(result), np.asarray(simulation.truth.segment == segment)
    own = np.bincount(rule[inside]).argmax()
    assert inside[rule == own].mean() > 0.9 and (rule[inside] == own).mean() > 0.7
    row = result.explanation.rules.table.set_index(["rule", "offer"]).loc[own, offer]
    assert row["verdict"] == "send" and row["share_now"] > 0.8
    assert "birth_month" not in row["conditions"]


def test_intervals_cover_the_truth_where_plain_differences_are_biased(planted):
    simulation, result = planted
    table, history = result.explanation.rules.table, simulation.history

    def lifts(rates):
        return rates[table["offer"].unique()].sub(rates["none"], axis=0).to_numpy().ravel()

    chances = pd.DataFrame(simulation.conversion, columns=simulation.trial.arms)
    truth = lifts(chances.groupby(rule_of(result)).mean())
    assert ((truth < table["effect_lower"]) | (truth > table["effect_upper"])).sum() <= 2

    past_rule = result.explanation.rules.assign(
        result.explanation.subject.study.past.trial.features
    )
    plain = lifts(history.pivot_table("bought", past_rule, "offer"))
    adjusted_error, plain_error = (
        np.average(found - truth, weights=table["customers"]) for found in (table["effect"], plain)
    )
    assert abs(adjusted_error) < 0.01 and plain_error > adjusted_error + 0.005


def test_counts_and_shares_are_those_of_the_list_and_the_history(planted):
    simulation, result = planted
    rules = result.explanation.rules
    past_rule = rules.assign(result.explanation.subject.study.past.trial.features)
    before = pd.crosstab(past_rule, simulation.history["offer"], normalize="index")
    rule, sent = rule_of(result), result.targets["offer"]
    for row in rules.table.itertuples():
        assert row.customers == (rule == row.rule).sum()
        assert row.share_before == pytest.approx(before[row.offer][row.rule])
        assert row.share_now == pytest.approx((sent[rule == row.rule] == row.offer).mean())
        assert row.share_contacted == pytest.approx((sent[rule == row.rule] != "none").mean())
        assert row.verdict == ["skip", "test", "send"][(row.profit > 0) + (row.profit_lower > 0)]


def test_fidelity_is_the_share_of_variance_that_the_rules_explain(planted):
    _, result = planted
    effects = result.effects.pivot(index="customer_id", columns="offer", values="effect")
    left = effects - effects.groupby(rule_of(result)).transform("mean")
    (chosen,) = result.explanation.rules.fidelity.query("chosen").itertuples()
    assert chosen.fidelity == pytest.approx(1 - left.var().sum() / effects.var().sum(), abs=1e-4)
    assert 4 <= chosen.rules <= 8 and len(result.explanation.with_rules(2).groups) == 2


def test_offers_that_do_nothing_get_one_rule_and_no_verdict_to_send():
    result = liftplan.run(spec_of(simulate("noise", rows=3000, customers=1500), budget=200))
    table = result.explanation.rules.table
    assert set(table["conditions"]) == {"everyone"} and "send" not in set(table["verdict"])


@pytest.mark.parametrize("seed", range(3))
def test_the_tree_splits_numbers_as_scikit_learn_s_does(seed):
    random = np.random.default_rng(seed)
    codes = random.integers(1, 9, (600, 3)).astype(np.uint8)
    values = np.sin(codes @ random.normal(0, 0.3, (3, 2))) + random.normal(0, 0.1, (600, 2))
    scales = tuple(Scale(name, "number", np.arange(1.0, 8), (), False) for name in "abc")
    fitted = np.empty_like(values)
    for leaf in Grower(scales, codes, values, smallest=20).grow(squared, leaves=7, depth=7):
        fitted[leaf.rows] = leaf.mean
    oracle = DecisionTreeRegressor(max_leaf_nodes=7, min_samples_leaf=20).fit(codes, values)
    np.testing.assert_allclose(fitted, oracle.predict(codes), atol=1e-9)
