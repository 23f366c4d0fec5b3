"""Calibration against scores whose truth is known."""

import numpy as np
import pytest

from learners.calibration import HeldOut, bent, straight

ROWS = 200_000
MEANS = np.array([0.05, 0.1])


def held_out(truth, noise=0.2):
    random = np.random.default_rng(0)
    effect = random.normal(MEANS, 0.04, (ROWS, 2))
    score = truth(effect - MEANS) + MEANS + random.normal(0, noise, (ROWS, 2))
    return HeldOut(effect, score, np.ones(ROWS), np.arange(ROWS) % 5)


def test_a_line_finds_the_true_level_and_slope():
    found = straight(held_out(lambda apart: 0.02 + 0.4 * apart))
    assert found(np.array([0.15, 0.0])) == pytest.approx([0.11, 0.08], abs=0.003)


def test_true_effects_are_left_alone():
    held = held_out(lambda apart: apart)
    assert np.abs(bent(held)(held.effect) - held.effect).mean() < 0.001
    assert bent(held_out(lambda apart: apart, noise=0.02)).slopes == pytest.approx(1, abs=0.03)


def test_a_top_that_overshoots_is_pulled_in_while_the_mean_and_the_ranking_stay():
    held = held_out(lambda apart: np.minimum(apart, 0), noise=0.02)
    found = bent(held)
    effect = found(held.effect)
    assert found.slopes == pytest.approx([1, 0.3, 0.3, 0.3], abs=0.03)
    assert effect.mean(axis=0) == pytest.approx(held.effect.mean(axis=0), abs=1e-5)
    assert (np.diff(effect[np.argsort(held.effect[:, 0]), 0]) > 0).all()


@pytest.mark.parametrize("share", [0.05, 0.25])
def test_a_short_and_a_long_list_from_a_plateau_both_add_up_more_truly(share):
    def truth(apart):
        level = np.clip(2 * apart, 0, 0.07)
        return level - level.mean(axis=0)

    held = held_out(truth)
    top = held.effect[:, 0] > np.quantile(held.effect[:, 0], 1 - share)
    true = (truth(held.effect - MEANS) + MEANS)[top, 0].mean()
    calibrated = bent(held)(held.effect)[:, 0]
    assert abs(calibrated[top].mean() - true) < 0.5 * abs(held.effect[top, 0].mean() - true)


def test_errors_count_little_where_another_offer_stands_out():
    def truth(apart):
        behind = apart[:, ::-1] > apart + 0.04
        return np.where(behind, apart[behind].mean(), apart)

    assert bent(held_out(truth, noise=0.02)).slopes == pytest.approx(1, abs=0.05)


def test_the_lowest_and_highest_effects_are_not_stretched():
    slopes = bent(held_out(lambda apart: 3 * apart)).slopes
    assert slopes == pytest.approx([1, 2, 2, 1])


def test_rows_with_no_weight_change_nothing():
    held = held_out(lambda apart: 0.5 * apart)
    kept = np.arange(ROWS) < ROWS // 2
    spoiled = held._replace(score=held.score + ~kept[:, None] * held.effect, weight=kept * 2.0)
    alone = HeldOut(*(part[kept] for part in held))
    assert bent(spoiled)(held.effect[:99]) == pytest.approx(bent(alone)(held.effect[:99]))


def test_one_effect_for_everyone_stays():
    held = held_out(np.zeros_like)._replace(effect=np.full((ROWS, 2), 0.25))
    assert bent(held)(held.effect[:1]) == pytest.approx(0.25)
