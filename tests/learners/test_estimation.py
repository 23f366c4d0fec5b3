"""The default learner against known truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import chi2_contingency

from learners.contract import LearningError, Terms, Trial
from learners.fit import fit, fit_with_warnings, learn
from learners.folds import take
from scenarios.simulate.draw import simulate


def conversion_of(drawn, trial=None):
    return fit(trial or drawn.trial).predict(drawn.features).conversion


def rmse(estimate, truth):
    return np.sqrt(np.mean((estimate - truth) ** 2))


def coverage(response, truth):
    return np.mean(np.abs(response.effect - truth) <= 1.96 * response.error)


def base(x):
    return expit(-1.8 + 0.6 * x.a - 0.4 * x.b)


SURFACES = {
    "line": lambda x: [base(x), expit(-1.4 + 0.6 * x.a - 0.4 * x.b + 0.6 * x.c)],
    "step": lambda x: [base(x), base(x) + 0.2 * (x.c > 0.6)],
    "box": lambda x: [base(x), base(x) + 0.3 * ((x.c > 0) & (x.region == "west"))],
    "saddle": lambda x: [0.4, 0.4 + 0.2 * np.tanh(x.c * x.d)],
    "hump": lambda x: [base(x), base(x) + 0.25 * np.exp(-(x.c**2))],
}


@pytest.mark.parametrize("name", SURFACES)
def test_effects_of_each_shape_are_found_and_covered(campaign, name):
    drawn = campaign(SURFACES[name], 20_000)
    found = conversion_of(drawn)
    assert rmse(found.effect, drawn.effect) < 0.4 * drawn.effect.std()
    assert coverage(found, drawn.effect) > 0.88
    assert rmse(found.baseline, drawn.levels[:, 0]) < 0.025


def test_missing_values_can_carry_the_effect(campaign):
    drawn = campaign(lambda x: [0.1, 0.1 + 0.2 * (x.d > 0.8)], 10_000)
    hidden = drawn.features.d > 0.8
    features = drawn.features.drop(columns="d").assign(c=drawn.features.c.mask(hidden))
    effect = fit(replace(drawn.trial, features=features)).predict(features).conversion.effect
    assert effect[hidden].mean() == pytest.approx(0.2, abs=0.04)
    assert effect[~hidden].mean() == pytest.approx(0, abs=0.02)


def test_a_modifier_is_found_among_hundreds_of_idle_features(campaign):
    drawn = campaign(lambda x: [0.2, 0.3 + 0.15 * np.tanh(x.c)], 8_000)
    idle = pd.DataFrame(drawn.random.lognormal(size=(8_000, 200))).add_prefix("idle")
    features = idle.join(drawn.features)
    found = fit(replace(drawn.trial, features=features)).predict(features).conversion
    assert rmse(found.effect, drawn.effect) < 0.4 * drawn.effect.std()


def test_pure_noise_gives_intervals_that_hold_zero(campaign):
    held = [
        coverage(conversion_of(campaign(lambda x: [base(x)] * 3, 4_000, seed)), 0)
        for seed in range(10)
    ]
    assert np.mean(held) > 0.93


def test_one_effect_for_everyone_invents_no_differences(campaign):
    spreads = [
        conversion_of(campaign(lambda x: [base(x), base(x) + 0.08], 20_000, seed)).effect.std()
        for seed in range(5)
    ]
    assert np.mean(spreads) < 0.1 * 0.08


def test_conversions_near_half_a_percent_give_effects_of_the_right_size(campaign):
    drawn = campaign(lambda x: [0.004, 0.004 + 0.008 * (x.a > 0)], 120_000)
    effect, high = conversion_of(drawn).effect, drawn.features.a > 0
    assert effect[high].mean() == pytest.approx(0.008, abs=0.0015)
    assert effect[~high].mean() == pytest.approx(0, abs=0.0012)


def test_a_control_of_five_percent_gets_its_own_propensity(campaign):
    drawn = campaign(lambda x: [0.1, 0.16], 12_000, chances=lambda x: [0.05, 0.95])
    learned = learn(drawn.trial)
    assert learned.splits[0].propensity[:, 0] == pytest.approx(np.mean(drawn.trial.arm == 0))
    found = learned.model.predict(drawn.features)
    assert found.supported.all()
    assert found.conversion.effect.mean() == pytest.approx(0.06, abs=0.03)


def test_biased_assignment_is_adjusted_for_and_reported(campaign):
    drawn = campaign(
        lambda x: [base(x), base(x) + 0.03], 20_000, chances=lambda x: [1, np.exp(x.a - x.b / 2)]
    )
    trial = drawn.trial
    assert trial.conversion[trial.arm == 1].mean() - trial.conversion[trial.arm == 0].mean() > 0.1
    learned = learn(trial)
    effect = learned.model.predict(drawn.features).conversion.effect
    assert effect.mean() == pytest.approx(0.03, abs=0.015)
    assert rmse(learned.splits[0].propensity, drawn.propensity) < 0.02
    assert any("not given at random" in note and "a, b" in note for note in learned.warnings)


def test_a_randomized_trials_unlucky_draw_is_not_called_biased():
    trial = simulate("coupons", rows=4000, seed=2).trial
    assert chi2_contingency(pd.crosstab(trial.arm, trial.features.channel)).pvalue < 0.001
    assert not any("at random" in note for note in fit_with_warnings(trial)[1])


@pytest.mark.parametrize("whole_table", [True, False])
def test_logged_propensities_are_kept(campaign, whole_table):
    drawn = campaign(lambda x: [0.1, 0.2, 0.2], 3_000, chances=lambda x: [1, 1, 1 + (x.a > 0)])
    received = np.arange(3_000), drawn.trial.arm
    logged = drawn.propensity if whole_table else drawn.propensity[received]
    propensity = learn(replace(drawn.trial, propensity=logged)).splits[0].propensity
    assert propensity[received] == pytest.approx(drawn.propensity[received])
    assert propensity.sum(axis=1) == pytest.approx(1)


def test_pooled_campaigns_are_adjusted_for_campaign(campaign):
    drawn = campaign(
        lambda x: [0.02 + 0.05 * (x.d > 0), 0.025 + 0.05 * (x.d > 0)],
        100_000,
        chances=lambda x: [1, np.where(x.d > 0, 9, 1)],
    )
    features = drawn.features.drop(columns="d")
    week = pd.DataFrame(
        {"campaign": pd.Categorical(np.where(drawn.features.d > 0, "peak", "calm"))}
    )
    plain = replace(drawn.trial, features=features)
    assert conversion_of(drawn, plain).effect.mean() > 0.02
    adjusted = conversion_of(drawn, replace(plain, adjust=week))
    assert adjusted.effect.mean() == pytest.approx(0.005, abs=0.004)
    assert adjusted.baseline.mean() == pytest.approx(0.045, abs=0.004)


def test_an_offer_that_a_region_never_got_is_unsupported_there(campaign):
    drawn = campaign(
        lambda x: [0.1, 0.15, 0.2], 6_000, chances=lambda x: [1, 1, x.region != "west"]
    )
    model, notes = fit_with_warnings(drawn.trial)
    found, west = model.predict(drawn.features), (drawn.features.region == "west").to_numpy()
    assert found.supported[:, 0].all()
    assert (found.supported[:, 1] == ~west).all()
    assert found.conversion.error[west, 1].min() > 2 * found.conversion.error[~west, 1].mean()
    assert any(f"{west.sum():,}" in note and "'offer2'" in note for note in notes)


def test_an_arm_of_three_rows_is_refused_by_name(campaign):
    trial = campaign(lambda x: [0.1, 0.2, 0.2], 900).trial
    few = take(trial, (trial.arm < 2) | (np.cumsum(trial.arm == 2) <= 3))
    with pytest.raises(LearningError, match="'offer2' has 3 rows"):
        learn(few)


def test_an_arm_that_is_one_cluster_is_refused_by_name(campaign):
    trial = campaign(lambda x: [0.1, 0.2, 0.2], 900).trial
    cluster = np.unique(np.where(trial.arm == 2, -1, np.arange(900)), return_inverse=True)[1]
    with pytest.raises(LearningError, match="'offer2' has 1 cluster "):
        fit(replace(trial, cluster=cluster))


@pytest.mark.parametrize("terms", [{}, {"offer1": Terms(5), "offer2": Terms(10)}])
def test_an_arm_of_a_few_rows_and_no_conversion_has_a_wide_interval(campaign, terms):
    drawn = campaign(lambda x: [0.1, 0.15, 0], 6_000, terms=terms)
    trial = take(drawn.trial, (drawn.trial.arm < 2) | (np.cumsum(drawn.trial.arm == 2) <= 8))
    learned = learn(trial)
    error = learned.model.predict(drawn.features).conversion.error
    assert error[:, 1].min() > 0.06
    assert any("'offer2' has only 8 rows" in note for note in learned.warnings)


def test_thin_arms_share_one_warning(campaign):
    drawn = campaign(lambda x: [0.2, 0, 0.2, 0.2], 3_000, chances=lambda x: [1, 1, 0.03, 1])
    (note,) = fit_with_warnings(drawn.trial)[1]
    assert "'offer1' has no conversions" in note
    assert f"'offer2' has only {np.sum(drawn.trial.arm == 2)} rows" in note
    assert "offer3" not in note


@pytest.mark.parametrize("rate", [0, 1])
def test_an_outcome_that_never_varies_gives_no_effect_and_some_doubt(campaign, rate):
    drawn = campaign(lambda x: [rate, rate], 400)
    found = learn(replace(drawn.trial, revenue=np.full(400, 20.0 * rate))).model
    predictions = found.predict(drawn.features)
    assert np.abs(predictions.conversion.effect).max() < 0.005
    assert predictions.conversion.error.min() > 0.002
    assert np.abs(predictions.revenue.effect).max() < 0.1


def test_twenty_five_arms_with_rare_conversions_stay_within_bounds(campaign):
    drawn = campaign(lambda x: [expit(-5 + x.a + arm / 25) for arm in range(25)], 15_000)
    found = conversion_of(drawn)
    levels = found.baseline[:, None] + found.effect
    assert levels.min() > 0 and levels.max() < 1
    assert (np.abs(found.effect) + 1.96 * found.error).max() <= 1
    assert rmse(found.effect, drawn.effect) < 0.012


def test_rows_repeated_within_a_cluster_leave_the_errors_as_they_were(campaign):
    drawn = campaign(SURFACES["line"], 4_000)
    cluster = np.repeat(np.arange(4_000), 5)
    once = conversion_of(drawn)
    repeated = conversion_of(drawn, replace(take(drawn.trial, cluster), cluster=cluster))
    assert repeated.error.mean() == pytest.approx(once.error.mean(), rel=0.1)
    assert rmse(repeated.effect, once.effect) < 0.5 * once.error.mean()


def test_weights_undo_a_sample_that_kept_every_buyer(campaign):
    drawn = campaign(lambda x: [0.05, 0.1], 40_000)
    bought = drawn.trial.conversion == 1
    weighted = replace(drawn.trial, weight=np.where(bought, 1.0, 5.0))
    found = conversion_of(drawn, take(weighted, bought | (drawn.random.random(40_000) < 0.2)))
    assert found.baseline.mean() == pytest.approx(0.05, abs=0.006)
    assert found.effect.mean() == pytest.approx(0.05, abs=0.01)


def test_offers_that_share_a_trait_lend_each_other_strength(campaign):
    def rates(x):
        return [0.1, *(0.15 + 0.1 * (x[feature] > 0) for feature in "cccddd")]

    terms = {
        f"offer{at + 1}": Terms(5 + at % 3, traits={"channel": "mail" if at < 3 else "text"})
        for at in range(6)
    }
    errors = []
    for seed in range(3):
        drawn = campaign(rates, 8_000, seed)
        trials = replace(drawn.trial, terms=terms), drawn.trial
        errors.append([rmse(conversion_of(drawn, trial).effect, drawn.effect) for trial in trials])
    shared, apart = np.mean(errors, axis=0)
    assert shared < 0.9 * apart


def test_a_history_with_no_features_gives_the_difference_in_means(campaign):
    trial = campaign(lambda x: [0.1, 0.2], 10_000).trial
    bare = Trial(pd.DataFrame(index=range(10_000)), trial.arm, trial.arms, trial.conversion)
    found = learn(bare).model.predict(pd.DataFrame(index=range(3))).conversion
    control, offer = (trial.conversion[trial.arm == arm] for arm in range(2))
    error = np.sqrt(control.var() / len(control) + offer.var() / len(offer))
    assert found.effect == pytest.approx(offer.mean() - control.mean(), abs=error / 3)
    assert found.error == pytest.approx(error, rel=0.3)
