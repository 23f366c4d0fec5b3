"""Revenue and other amounts, under the default learner."""

from dataclasses import replace

import numpy as np
import pytest

from learners.fit import fit


@pytest.fixture(scope="module")
def shop(campaign):
    """Orders are larger in the west, and a tenth smaller with the offer."""
    drawn = campaign(lambda x: [0.1, 0.12 + 0.12 * (x.a > 0)], 30_000)
    orders = np.outer(np.where(drawn.features.region == "west", 90, 45), [1, 0.9])
    own = orders[np.arange(30_000), drawn.trial.arm] * drawn.random.lognormal(-0.18, 0.6, 30_000)
    drawn.trial = replace(drawn.trial, revenue=own * drawn.trial.conversion)
    drawn.orders, drawn.revenue_effect = orders, np.diff(orders * drawn.levels)
    return drawn


@pytest.mark.parametrize("with_conversion", [True, False])
def test_revenue_effects_follow_both_the_chance_and_the_size_of_an_order(shop, with_conversion):
    trial = shop.trial if with_conversion else replace(shop.trial, conversion=None)
    found = fit(trial).predict(shop.features).revenue
    error = found.effect - shop.revenue_effect
    assert np.sqrt(np.mean(error**2)) < 0.3 * shop.revenue_effect.std()
    assert np.mean(np.abs(error) < 1.96 * found.error) > 0.9


def test_revenue_over_conversion_is_the_mean_order(shop):
    found = fit(shop.trial).predict(shop.features)
    revenue, conversion = (r.baseline + r.effect[:, 0] for r in (found.revenue, found.conversion))
    assert np.mean(np.abs(revenue / conversion / shop.orders[:, 1] - 1)) < 0.04


def test_order_quantiles_hold_the_spread_around_a_customers_own_mean(shop):
    quantiles = fit(shop.trial).order_quantiles
    assert quantiles.mean(axis=1) == pytest.approx(1)
    assert np.log(quantiles).std(axis=1) == pytest.approx(0.6, abs=0.04)


@pytest.mark.parametrize("with_conversion", [True, False])
def test_huge_orders_and_refunds_are_not_chased_but_stay_in_the_total(shop, with_conversion):
    revenue = shop.trial.revenue.copy()
    buyers = np.flatnonzero(revenue)
    revenue[buyers[:100]] *= -1
    giants = buyers[(shop.features.b.to_numpy()[buyers] > 2) & (shop.trial.arm[buyers] == 1)][:3]
    revenue[giants] = 10_000
    conversion = shop.trial.conversion if with_conversion else None
    found = fit(replace(shop.trial, conversion=conversion, revenue=revenue)).predict(shop.features)
    effect, near = found.revenue.effect[:, 0], shop.features.b > 2
    assert effect[near].mean() < 1.3 * effect[~near].mean()
    total = found.revenue.baseline.sum() + effect @ shop.trial.arm
    assert total == pytest.approx(revenue.sum(), rel=0.02)


@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (-50, 1), (1e6, 1), (0, 1e-6), (3e7, 1e7)])
def test_a_plain_amount_is_learned_at_any_origin_and_unit(campaign, origin, unit):
    drawn = campaign(lambda x: [x.a + x.b**2, x.a + x.b**2 - 0.5 + x.c], 3_000, noise=1)
    trial = replace(drawn.trial, revenue=origin + unit * drawn.trial.revenue)
    found = fit(trial).predict(drawn.features).revenue
    assert np.sqrt(np.mean((found.effect / unit - drawn.effect) ** 2)) < 0.15
    assert np.abs((found.baseline - origin) / unit - drawn.levels[:, 0]).mean() < 0.15


def test_an_amount_with_no_noise_is_learned_closely(campaign):
    drawn = campaign(lambda x: [x.a, x.a + 2 * (x.region == "west")], 2_000, noise=0)
    found = fit(drawn.trial).predict(drawn.features).revenue
    assert np.abs(found.effect - drawn.effect).mean() < 0.02


def test_a_large_effect_on_a_small_segment_is_not_taken_for_outliers(campaign):
    drawn = campaign(lambda x: [x.a, x.a + 20 * (x.c > 1.9)], 6_000, noise=1)
    found = fit(drawn.trial).predict(drawn.features).revenue
    assert found.effect[drawn.features.c > 2].mean() == pytest.approx(20, rel=0.1)
