import json

import numpy as np
import pandas as pd
import pytest

from liftplan.fitting import fit, load
from scenarios.campaign.errors import InputError
from scenarios.simulate.draw import simulate

SIMULATION = simulate("coupons", rows=6000, customers=300)
CUSTOMERS = SIMULATION.customers
COLUMNS = {
    "treatment": "offer",
    "control": "none",
    "outcome": "bought",
    "features": SIMULATION.features,
}


@pytest.fixture(scope="module")
def model():
    return fit(SIMULATION.history, **COLUMNS, amounts=SIMULATION.amounts)


def test_effects_are_labelled_and_follow_the_truth(model):
    customers = CUSTOMERS.set_index("customer_id")
    effects = model.effects(customers)
    assert effects.effect.index.equals(customers.index)
    assert set(effects.effect.columns) == set(SIMULATION.amounts)
    assert ((effects.lower < effects.effect) & (effects.effect < effects.upper)).all(axis=None)
    assert effects.supported.all(axis=None)
    truth = SIMULATION.conversion
    assert np.corrcoef(effects.effect["ten_off"], truth[:, 3] - truth[:, 0])[0, 1] > 0.6
    assert np.corrcoef(effects.baseline, truth[:, 0])[0, 1] > 0.8
    assert (model.effects(customers, level=0.5).upper < effects.upper).all(axis=None)


def test_index_column_order_and_batch_change_nothing(model):
    batch = model.effects(CUSTOMERS).effect
    few = CUSTOMERS.iloc[[5, 3], ::-1].assign(extra=1).set_axis(["a", "a"])
    np.testing.assert_allclose(model.effects(few).effect, batch.iloc[[5, 3]], atol=1e-6)
    assert model.effects(CUSTOMERS[:0]).effect.shape == (0, 3)
    with pytest.raises(InputError, match="discount_share"):
        model.effects(CUSTOMERS.drop(columns="discount_share"))


def test_an_untested_amount_is_scored_inside_the_ladder_and_refused_outside(model):
    effect = model.effects(CUSTOMERS, amounts={"eight_off": 8}).effect
    ends = effect[["six_off", "ten_off"]]
    assert effect["eight_off"].between(ends.min(axis=1) - 1e-6, ends.max(axis=1) + 1e-6).all()
    with pytest.raises(InputError, match="outside the tested range, 3 to 10"):
        model.effects(CUSTOMERS, amounts={"twenty_off": 20})
    with pytest.raises(InputError, match="tested on other terms"):
        model.effects(CUSTOMERS, amounts={"six_off": 7})


def test_arms_may_be_numbers_and_the_outcome_an_amount_of_either_sign():
    history = SIMULATION.history[:1500]
    coupon = history["offer"].map(SIMULATION.amounts).fillna(0)
    history = history.assign(coupon=coupon, change=2 * coupon - 9 + history["bought"] / 2)
    model = fit(
        history,
        treatment="coupon",
        control=0,
        outcome="change",
        features=["age"],
        amounts={0: 0, 3: 3, 6.0: 6, "10": 10, 8: 8},
    )
    effects = model.effects(CUSTOMERS)
    found = effects.effect.mean().rename(float)
    assert found.to_dict() == pytest.approx({3: 6, 6: 12, 10: 20, 8: 16}, abs=0.3)
    assert effects.baseline.mean() == pytest.approx(-9, abs=0.3)


def test_a_ladder_holds_only_offers_with_equal_traits():
    traits = {"ten_off": {"channel": "text"}}
    with pytest.raises(InputError, match="outside the tested range, 3 to 6"):
        fit(SIMULATION.history, **COLUMNS, amounts=SIMULATION.amounts | {"new": 8}, traits=traits)


def test_a_saved_model_gives_the_same_effects(model, tmp_path):
    model.save(tmp_path / "model.json")
    before, after = (
        each.effects(CUSTOMERS, amounts={"eight_off": 8})
        for each in (model, load(tmp_path / "model.json"))
    )
    pd.testing.assert_frame_equal(before.lower, after.lower, check_exact=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "damaged"), ("[]", "damaged"), (json.dumps({"liftplan_model": 99}), "format 99")],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, text, message):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "model.json")


def test_a_model_that_would_need_pickle_is_not_saved(tmp_path):
    model = fit(SIMULATION.history[:1000], **COLUMNS, learner="response")
    assert model.interval_kind == "bootstrap"
    with pytest.raises(InputError, match="pickle"):
        model.save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": "nothing"}, "none"),
        ({"clustr": "region"}, "cluster"),
        ({"learner": "forest"}, "causal_forest"),
        ({"amounts": [3, 6, 10]}, "label"),
        ({"amounts": {"six_off": "6"}}, "must be a number"),
        ({"traits": {"sixoff": {"channel": "text"}}}, "six_off"),
        ({"seed": -1}, "whole number"),
    ],
)
def test_bad_arguments_are_refused_with_the_remedy(options, message):
    with pytest.raises(InputError, match=message):
        fit(SIMULATION.history, **COLUMNS | options)
