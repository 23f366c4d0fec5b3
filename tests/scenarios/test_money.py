import numpy as np
import pandas as pd
import pytest

import liftplan
from learners.contract import Predictions, Response
from scenarios.campaign import offers
from scenarios.campaign.money import discount
from scenarios.campaign.priced import price_by_arm
from scenarios.campaign.rows import Rows
from scenarios.campaign.spec import Campaign, Offer
from scenarios.simulate.campaigns import spec_of


def rows_with(count, **numbers):
    empty = pd.DataFrame(index=range(count))
    ids = np.arange(count, dtype=np.uint64)
    return Rows(
        pd.Series(ids).astype(str), empty, empty.assign(**numbers), empty, empty, empty, ids
    )


def at_the_till(order, amount_off=None, percent_off=None, max_discount=None, min_spend=None):
    if order <= 0 or order < (min_spend or 0):
        return 0
    off = amount_off if percent_off is None else order * percent_off / 100
    return min(off, order, np.inf if max_discount is None else max_discount)


@pytest.mark.parametrize("seed", range(40))
def test_the_mean_discount_equals_ringing_up_every_order(seed):
    random = np.random.default_rng(seed)
    terms = {random.choice(["amount_off", "percent_off"]).item(): int(random.integers(0, 60))}
    for key in ("max_discount", "min_spend"):
        terms[key] = int(random.integers(0, 50)) if random.random() < 0.6 else None
    spread = np.sort(random.normal(1, 0.7, 17))
    orders = np.array([0, -5, *random.lognormal(3, 1, 20)])
    expected = [np.mean([at_the_till(max(o, 0) * s, **terms) for s in spread]) for o in orders]
    found = discount(Offer(**terms), rows_with(len(orders)), orders, spread)
    assert found == pytest.approx(expected, abs=1e-9)


def test_an_order_of_exactly_the_minimum_spend_gets_the_discount():
    orders = np.array([29.99, 30.0, 30.01])
    assert discount(Offer(amount_off=5, min_spend=30), rows_with(3), orders).tolist() == [0, 5, 5]


def priced(offer, economics, baseline, effect, **numbers):
    campaign = Campaign(data={"control": "none"}, offers={"a": offer}, economics=economics)
    menu = offers.Menu.of(campaign, offers.Tested(("none", "a"), campaign.offers, True, False))
    effect = np.array(effect)[:, None]
    response = Response(np.array(baseline), effect, 0 * effect)
    predictions = Predictions(response, None, np.ones(effect.shape, bool))
    return price_by_arm(menu, {}, rows_with(len(effect), **numbers), predictions)


def test_a_coupon_costs_money_for_those_who_would_have_bought_anyway():
    offer = {"amount_off": 5, "send_cost": 0.02, "redemption": 0.8}
    found = priced(offer, {"margin": 0.35, "order_value": 48}, [0.9, 0.1], [0.0, 0.2])
    spend = [0.02 + 5 * 0.8 * 0.9, 0.02 + 5 * 0.8 * 0.3]
    assert found.worth.spend[:, 0] == pytest.approx(spend)
    assert found.worth.profit[:, 0] == pytest.approx([-spend[0], 0.35 * 48 * 0.2 - spend[1]])
    assert found.face_value[:, 0].tolist() == [5, 5]


def test_any_term_may_be_a_column():
    offer = {"percent_off": "off", "send_cost": "postage"}
    columns = {"off": [10.0, 20], "postage": [1.0, 2], "basket": [50.0, 80], "ltv": [9.0, 100]}
    economics = {"order_value": "basket", "conversion_value": "ltv"}
    worth = priced(offer, economics, [0.1, 0.2], [0.1, 0.3], **columns).worth
    assert worth.spend[:, 0] == pytest.approx([1 + 5 * 0.2, 2 + 16 * 0.5])
    assert worth.profit[:, 0] == pytest.approx([0.9 - 2, 30 - 10])


def test_profit_is_unknown_without_a_margin():
    worth = priced({"amount_off": 5}, {}, [0.1], [0.1]).worth
    assert (worth.revenue, worth.profit) == (None, None)


@pytest.mark.parametrize(
    ("offer", "remedy"),
    [({"amount_off": 5, "min_spend": 30}, "past orders"), ({"percent_off": 10}, "order values")],
)
def test_terms_that_need_orders_are_refused_without_them(offer, remedy):
    with pytest.raises(liftplan.InputError, match=remedy):
        priced(offer, {}, [0.1], [0.1])


def paid_in(history, amounts):
    return np.minimum(history["offer"].map(amounts).fillna(0), history["order_total"])


@pytest.mark.parametrize("recorded", [True, False])
def test_net_revenue_gives_the_plan_that_gross_revenue_does(coupons, recorded):
    # Whole amounts above every coupon, so that the net amount hides nothing.
    history = coupons.history.assign(order_total=lambda h: h.order_total.round() + 11 * h.bought)
    spec = spec_of(coupons, budget=900)
    spec["data"]["history"] = history
    gross = liftplan.run(spec).summary
    paid = paid_in(history, coupons.amounts)
    net = history.assign(order_total=history["order_total"] - paid, paid=paid)
    spec["data"] |= {"history": net, "revenue_is_net": True}
    spec["data"]["discount_paid"] = "paid" if recorded else None
    found = liftplan.run(spec).summary
    assert found["planned"] == pytest.approx(gross["planned"])


def test_discounts_really_paid_set_the_redemption_and_the_held_out_spend(coupons, coupon_run):
    spec = spec_of(coupons, max_contacts=1000)
    half = paid_in(coupons.history, coupons.amounts) / 2
    spec["data"] |= {"history": coupons.history.assign(paid=half), "discount_paid": "paid"}
    seen = liftplan.run(spec).summary
    stated = {f"offers.{label}.redemption": 0.5 for label in coupons.amounts}
    told = coupon_run.plan(stated, budget=None, max_contacts=1000).summary
    assert seen["planned"]["spend"] == pytest.approx(told["planned"]["spend"])
    assert seen["expected"]["spend"] == pytest.approx(told["expected"]["spend"], rel=1e-3)
