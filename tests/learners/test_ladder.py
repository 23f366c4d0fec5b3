from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import isotonic_regression

from learners import ladder
from learners.contract import LearningError, Predictions, Response, Terms
from learners.fit import fit_with_warnings

ARMS = ("none", "twenty", "five", "percent", "ten")
TERMS = {
    "five": Terms(5, "amount"),
    "ten": Terms(10, "amount"),
    "twenty": Terms(20, "amount"),
    "percent": Terms(15, "percent"),
}
RUNGS = {f"offer{number}": Terms(5 * number) for number in (1, 2, 3)}


def curve(amount):
    return 1 - np.exp(-np.asarray(amount) / 8)


@pytest.fixture
def predictions():
    effect = np.outer([1, 2, 0], curve([20, 5, 1000, 10]))
    supported = np.ones((3, 4), bool)
    supported[1, 0] = False
    return Predictions(Response(np.zeros(3), effect, np.full((3, 4), 0.01)), None, supported)


def test_neighbours_are_the_tested_amounts_either_side_within_one_kind():
    assert ladder.neighbours(ARMS, TERMS, Terms(12.5, "amount")) == {4: 0.75, 1: 0.25}
    assert ladder.neighbours(ARMS, TERMS, Terms(10, "amount")) == {4: 1}
    assert ladder.neighbours(ARMS, TERMS, Terms(15, "percent")) == {3: 1}


def test_an_untested_amount_follows_the_curve_better_than_a_straight_line(predictions):
    found = ladder.at_amount(predictions, ARMS, TERMS, Terms(15, "amount"))
    straight = curve([10, 20]).mean()
    assert abs(found.conversion.effect[0, 0] - curve(15)) < abs(straight - curve(15)) / 2
    assert found.supported[:, 0].tolist() == [True, False, True]


def test_a_tested_amount_is_given_back_as_it_is(predictions):
    found = ladder.at_amount(predictions, ARMS, TERMS, Terms(5, "amount")).conversion
    assert (found.effect == predictions.conversion.effect[:, [1]]).all()


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (Terms(25, "amount"), "5 to 20"),
        (Terms(4, "amount"), "5 to 20"),
        (Terms(7, "amount", {"channel": "text"}), "no offer of this kind"),
    ],
)
def test_an_amount_outside_every_ladder_is_refused(predictions, wanted, message):
    with pytest.raises(LearningError, match=message):
        ladder.at_amount(predictions, ARMS, TERMS, wanted)


def test_never_falling_is_isotonic_regression():
    values = np.random.default_rng(0).normal(size=(6, 200))
    expected = np.column_stack([isotonic_regression(column).x for column in values.T])
    assert ladder.never_falling(values) == pytest.approx(expected)


def test_conversion_never_falls_along_a_flat_ladder_though_the_first_step_may(campaign):
    drawn = campaign(lambda x: [0.25, *[0.2 + 0.1 * np.tanh(x.a)] * 3], 8_000, terms=RUNGS)
    model, notes = fit_with_warnings(drawn.trial)
    effect = model.predict(drawn.features).conversion.effect
    assert np.diff(effect).min() >= 0
    assert effect[:, 0].mean() < -0.02
    assert not notes


def test_a_ladder_that_plainly_falls_is_followed_and_reported(campaign):
    drawn = campaign(lambda x: [0.1, 0.2, 0.25, 0.12], 12_000)
    model, notes = fit_with_warnings(replace(drawn.trial, terms=RUNGS))
    effect = model.predict(drawn.features).conversion.effect.mean(axis=0)
    assert effect == pytest.approx([0.1, 0.15, 0.02], abs=0.025)
    assert any("plainly converted less" in note for note in notes)
