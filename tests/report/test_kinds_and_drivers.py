"""Kinds, SHAP values and the effect map, each against a plain way of working it out."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from scenarios.explain.drivers import OTHERS, _players, predictor, shap_values


def effects_of(result):
    """Customers × offers, then each one's chance of buying unprompted."""
    table = result.effects.query("outcome == 'conversion'").astype({"offer": str, "effect": float})
    effects = table.pivot(index="customer_id", columns="offer", values="effect")
    return effects, table.groupby("customer_id")["baseline"].first().to_numpy(float)


def exact_shap(predict, customer, peers, names):
    """Shapley's own definition: the mean over every order."""
    values = dict.fromkeys(names, 0)
    orders = list(permutations(names))
    for order in orders:
        mixed = peers.copy()
        for name in order:
            before = predict(mixed).mean(axis=0)
            mixed[name] = customer[name]
            values[name] += (predict(mixed).mean(axis=0) - before) / len(orders)
    return np.array(list(values.values()))


def test_kinds_match_a_simulation_of_both_outcomes(coupon_run, coupons):
    effects, without = effects_of(coupon_run)
    targets = coupon_run.targets.astype({"offer": str})
    sent = (targets["offer"] != "none").to_numpy()
    offer = targets["offer"].where(sent, targets["offer"][sent].mode()[0])
    with_offer = without + effects.to_numpy()[np.arange(4000), effects.columns.get_indexer(offer)]
    mood = (np.arange(1000)[:, None] + 0.5) / 1000

    def chances(mood_with_offer):
        alone, offered = mood < without, mood_with_offer < with_offer
        kinds = offered & ~alone, offered & alone, ~offered & ~alone, ~offered & alone
        return np.mean(kinds, axis=1)

    same, opposite = chances(mood), chances(1 - mood)
    kinds = coupon_run.explanation.kinds
    ends = np.sort([same.sum(axis=1), opposite.sum(axis=1)], axis=0)
    np.testing.assert_allclose(kinds["customers"], same.sum(axis=1), atol=0.5)
    np.testing.assert_allclose(kinds[["customers_lower", "customers_upper"]].T, ends, atol=0.5)
    np.testing.assert_allclose(kinds["contacted"], same @ sent, atol=0.5)
    paid = sent * (0.05 + np.outer([1, 1, 0, 0], offer.map(coupons.amounts)))
    np.testing.assert_allclose(kinds["spend"], (same * paid).sum(axis=1), rtol=0.01, atol=0.1)
    assert kinds["spend"].sum() == pytest.approx(coupon_run.summary["planned"]["spend"], rel=1e-5)


@pytest.mark.parametrize(("three_way", "tolerance"), [(0, 1e-12), (1, 0.05)])
def test_shap_values_match_shapley_s_definition(three_way, tolerance):
    def predict(x):
        a, b, c = (x[name].to_numpy() for name in "abc")
        return np.column_stack([a * b + np.sin(c), a + three_way * (a > 0) * (b > 0) * c])

    random = np.random.default_rng(0)
    people = pd.DataFrame(random.normal(size=(402, 4)), columns=list("abcd"))
    customers, peers = people[:2], people[2:]
    found = shap_values(predict, customers, peers, [[name] for name in "abcd"], random)
    for row in range(2):
        exact = exact_shap(predict, customers.iloc[row], peers, list("abcd"))
        np.testing.assert_allclose(found.values[row], exact, atol=tolerance)
    np.testing.assert_allclose(found.usual + found.values.sum(axis=1), predict(customers))


def test_among_many_features_only_the_idle_are_pooled():
    people = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 30))).rename(columns=str)
    players = _players(lambda x: x[["7", "29"]].to_numpy(), people[:40], people[40:])
    assert {"7", "29"} <= set(players) and len(players[OTHERS]) == 16


def test_drivers_match_the_shap_library_s_estimate(coupon_run):
    shap = pytest.importorskip("shap")
    subject = coupon_run.explanation.subject
    features, predict = subject.crowd.rows.features, predictor(subject)

    def of_row_numbers(rows):
        mixed = {n: features[n].array.take(rows[:, j].astype(int)) for j, n in enumerate(features)}
        return predict(pd.DataFrame(mixed))[:, 0]

    rows = np.arange(220.0)[:, None].repeat(features.shape[1], axis=1)
    explainer = shap.KernelExplainer(of_row_numbers, rows[200:])
    theirs = np.abs(explainer.shap_values(rows[:60], nsamples=60, silent=True)).mean(axis=0)
    ours = coupon_run.explanation.drivers.query("offer == 'three_off'").set_index("feature")
    np.testing.assert_allclose(ours["importance"][list(features)], theirs, atol=0.25 * theirs.max())
    assert ours["direction"]["discount_share"] == "larger when high"


def test_one_customer_s_reasons_agree_with_the_list(coupon_run):
    effects, _ = effects_of(coupon_run)
    for target in coupon_run.targets.drop_duplicates("offer").itertuples():
        why = coupon_run.explanation.customer(target.customer_id)
        scores = dict(zip(why.offers["offer"], why.offers["score"], strict=True), none=0)
        assert why.offer == target.offer and scores[why.offer] >= max(scores.values()) - 1e-6
        own = effects[why.explained]
        apart = own[target.customer_id] - own.mean()
        assert why.drivers["shap"].sum() == pytest.approx(apart, abs=4 * own.std() / 20)


def test_a_customer_who_opted_out_is_told_so(awkward_run, awkward_customers):
    barred = awkward_customers['the "id"'][awkward_customers["opted out"] == "yes"].iloc[0]
    assert "not to be contacted" in awkward_run.explanation.describe_customer(barred)


def test_the_effect_map_is_a_pivot_table_with_thin_cells_blank(coupon_run, coupons):
    grid = coupon_run.explanation.effect_map("orders_last_year", "tier", "six_off")
    tops = [float(label.split()[-1]) for label in grid.columns[:-1]]
    band = pd.cut(coupons.customers["orders_last_year"], [-np.inf, *tops, np.inf])
    cells = effects_of(coupon_run)[0]["six_off"].reset_index(drop=True)
    cells = cells.groupby([coupons.customers["tier"], band], observed=False)
    expected = cells.mean().where(cells.size() >= 20).unstack().loc[grid.index]
    np.testing.assert_allclose(grid, expected, atol=1e-6)
    assert 0 < grid.isna().sum(axis=None) < grid.size / 2
