"""Calibration against scores whose truth is known."""

import numpy as np
import pytest

from learners.calibration import HeldOut, bent, straight

ROWS = 200_000


def held_out(truth):
    random = np.random.default_rng(0)
    means = np.array([0.05, 0.1])
    effect = random.normal(means, 0.04, (ROWS, 2))
    score = truth(effect - means) + means + random.normal(0, 0.2, (ROWS, 2))
    return HeldOut(effect, score, np.ones(ROWS), np.arange(ROWS) % 5)


def test_a_line_finds_the_true_level_and_slope():
    found = straight(held_out(lambda apart: 0.02 + 0.4 * apart))
    assert found(np.array([0.15, 0.0])) == pytest.approx([0.11, 0.08], abs=0.003)


def test_true_effects_are_left_alone():
    found = bent(held_out(lambda apart: apart))
    assert (found.above, found.below) == pytest.approx((1, 1), abs=0.03)
    assert found.level == pytest.approx([0.05, 0.1], abs=0.001)


def test_a_top_that_overshoots_is_pulled_in_while_the_mean_and_the_ranking_stay():
    held = held_out(lambda apart: np.minimum(apart, 0))
    found = bent(held)
    effect = found(held.effect)
    assert (found.above, found.below) == pytest.approx((0.4, 1), abs=0.03)
    assert effect.mean(axis=0) == pytest.approx(held.effect.mean(axis=0), abs=1e-5)
    assert (np.diff(effect[np.argsort(held.effect[:, 0]), 0]) >= 0).all()


def test_low_effects_are_not_stretched():
    assert bent(held_out(lambda apart: 3 * apart)).below == 1


def test_one_effect_for_everyone_stays():
    held = held_out(np.zeros_like)._replace(effect=np.full((ROWS, 2), 0.25))
    assert bent(held)(held.effect[:1]) == pytest.approx(0.25)
