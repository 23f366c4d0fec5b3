"""One suite that every learner passes."""

import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from econml.dml import LinearDML
from econml.metalearners import TLearner
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from learners import threads
from learners.contract import LearningError, Trial
from learners.fit import fit, learn
from learners.named import LEARNERS, MetaLearner, WithoutBootstrap, lookup, resampling

OWN = {
    "regressor": DecisionTreeRegressor(min_samples_leaf=50, max_features=3),
    "base_model": MetaLearner("dr", KNeighborsRegressor(100)),
    "econml": LinearDML(
        model_y=LinearRegression(), model_t=LogisticRegression(), discrete_treatment=True
    ),
    "econml_without_intervals": TLearner(models=LinearRegression()),
}
every_learner = pytest.mark.parametrize("name", [*LEARNERS, *OWN])


@pytest.fixture(autouse=True, scope="module")
def few_replicates():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(resampling, "REPLICATES", 3)
        yield


def campaign(rows, seed=0):
    """The offer `helps` adds 0.5 where `keen`; `hurts` takes 0.2 from everyone.

    The control is small, and a column that only the history has drives both arm and outcome.
    """
    random = np.random.default_rng(seed)
    keen, peak = random.random((2, rows)) < 0.5
    features = pd.DataFrame(
        {
            "keen": pd.Categorical(np.where(keen, "yes", "no")),
            "idle": np.where(random.random(rows) < 0.1, np.nan, random.random(rows)),
            "constant": 1.0,
        }
    )
    control = np.where(peak, 0.1, 0.35)
    arm = np.where(random.random(rows) < control, 0, random.integers(1, 3, rows))
    effect = np.column_stack([np.zeros(rows), 0.5 * keen, np.full(rows, -0.2)])
    bought = random.random(rows) < 0.21 + 0.28 * peak + effect[np.arange(rows), arm]
    adjust = pd.DataFrame({"peak": peak.astype(float)})
    return Trial(features, arm, ("none", "helps", "hurts"), bought * 1.0, adjust=adjust), effect[
        :, 1:
    ]


TRIAL, TRUTH = campaign(4000)


def learner_for(name):
    if name.startswith("uplift_"):
        pytest.importorskip("causalml")
    return OWN.get(name, name)


@cache
def fitted(name):
    return fit(TRIAL, learner_for(name))


@every_learner
def test_effects_have_the_right_size_despite_a_small_confounded_control(name):
    found = fitted(name).predict(TRIAL.features).conversion
    assert found.effect.mean(axis=0) == pytest.approx(TRUTH.mean(axis=0), abs=0.05)
    assert np.corrcoef(found.effect[:, 0], TRUTH[:, 0])[0, 1] > 0.8


@every_learner
def test_every_customer_gets_bounded_rates_and_an_interval_of_a_stated_kind(name):
    model = fitted(name)
    found = model.predict(TRIAL.features).conversion
    rates = found.baseline[:, None] + found.effect
    assert found.effect.shape == found.error.shape == (4000, 2)
    assert ((rates >= 0) & (rates <= 1)).all()
    assert ((found.error > 0.005) & (found.error < 0.5)).all()
    assert model.interval_kind


@every_learner
def test_a_customer_scores_the_same_alone_in_a_batch_and_on_another_machine(name):
    model = fitted(name)
    batch = model.predict(TRIAL.features[:50]).conversion
    alone = pickle.loads(pickle.dumps(model)).predict(TRIAL.features[7:8]).conversion
    np.testing.assert_allclose(alone.effect[0], batch.effect[7], atol=1e-6)
    np.testing.assert_allclose(alone.error[0], batch.error[7], atol=1e-6)
    assert model.predict(TRIAL.features[:0]).conversion.effect.shape == (0, 2)


@every_learner
def test_weighted_clustered_amounts_give_the_same_effects_on_any_number_of_threads(
    name, monkeypatch
):
    trial, _ = campaign(300)
    random = np.random.default_rng(1)
    trial = replace(
        trial,
        conversion=None,
        revenue=40.0 * (trial.arm == 1) + random.normal(-15, 5, 300),
        weight=random.uniform(0.5, 2, 300),
        cluster=np.arange(300) // 2,
    )
    first = fit(trial, learner_for(name), seed=3).predict(trial.features).revenue
    monkeypatch.setattr(threads, "_cores", lambda: 1)
    second = fit(trial, learner_for(name), seed=3).predict(trial.features).revenue
    np.testing.assert_array_equal(first.effect, second.effect)
    np.testing.assert_array_equal(first.error, second.error)
    assert first.effect.mean(axis=0) == pytest.approx([40, 0], abs=8)


@every_learner
def test_a_tiny_arm_with_no_conversions_gets_a_wide_interval(name):
    trial, _ = campaign(200)
    arm = np.where(np.arange(200) < 8, 2, trial.arm.clip(max=1))
    trial = replace(trial, arm=arm, conversion=trial.conversion * (arm != 2), adjust=None)
    found = fit(trial, learner_for(name)).predict(trial.features).conversion
    assert np.isfinite(found.effect).all()
    assert np.median(found.error[:, 1]) > 0.06


@pytest.mark.parametrize("name", ["t", "dr"])
def test_a_fold_is_predicted_without_its_own_outcomes(name):
    trial, _ = campaign(600)
    trial = replace(trial, conversion=None, revenue=trial.conversion + 1)
    first = learn(trial, WithoutBootstrap(name)).splits[0]
    inside = first.fold == 0
    changed = replace(trial, revenue=np.where(inside, 3 - trial.revenue, trial.revenue))
    second = learn(changed, WithoutBootstrap(name)).splits[0]
    before, after = first.predictions.revenue.effect, second.predictions.revenue.effect
    np.testing.assert_array_equal(before[inside], after[inside])
    assert not np.allclose(before[~inside], after[~inside])


def test_the_bootstrap_follows_clusters_and_matches_least_squares(monkeypatch):
    monkeypatch.setattr(resampling, "REPLICATES", 60)
    random = np.random.default_rng(0)
    again = np.repeat(np.arange(400), 5)
    x, y = random.normal(size=(2, 400))[:, again]
    trial = Trial(pd.DataFrame({"x": x}), again % 2, ("none", "offer"), revenue=y, cluster=again)
    found = fit(trial, LinearRegression()).predict(pd.DataFrame({"x": [3.0]})).revenue
    assert found.error[0, 0] == pytest.approx(np.sqrt(2 * (1 + 3**2) / 200), rel=0.25)


def test_sampling_weights_change_whose_effect_is_averaged():
    trial = replace(TRIAL, features=TRIAL.features[["constant"]], weight=0.1 + TRUTH[:, 0])
    found = fit(trial, "t").predict(trial.features[:1]).conversion
    assert found.effect[0, 0] == pytest.approx(0.5 * 0.6 / 0.7, abs=0.06)


def test_a_classifier_serves_as_a_base_model_for_conversions():
    found = fit(TRIAL, MetaLearner("t", LogisticRegression())).predict(TRIAL.features).conversion
    assert np.abs(found.effect - TRUTH).mean() < 0.05


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        ("casual_forest", "Did you mean 'causal_forest'"),
        (LinearRegression, "is not a learner"),
        (MetaLearner("causal_forest", LinearRegression()), "takes no base model"),
        (MetaLearner("dr", LogisticRegression()), "Pass a regressor"),
        (MetaLearner("r", KNeighborsRegressor()), "sample_weight"),
        (MetaLearner("four_class", LinearRegression()), "needs a classifier"),
        (LinearDML(), "discrete_treatment=True"),
    ],
)
def test_a_learner_that_cannot_work_is_refused_with_the_remedy(learner, message):
    with pytest.raises(LearningError, match=message):
        fit(campaign(200)[0], learner)


def test_names_are_understood_as_people_write_them():
    assert lookup("X-learner") is lookup("x")
