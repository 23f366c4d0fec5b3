"""Folds, storage and repeatability of the default learner."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from learners import threads
from learners.contract import LearningError, Terms
from learners.fit import fit, learn, restore
from learners.folds import FOLDS, assign_folds
from learners.sample import draw_rows


def flat(predictions):
    parts = [*vars(predictions.conversion).values(), *vars(predictions.revenue).values()]
    return np.column_stack([*parts, predictions.supported])


@pytest.fixture(scope="module")
def trial(campaign):
    drawn = campaign(
        lambda x: [0.1, 0.15 + 0.2 * (x.region == "west"), 0.3 + 0.2 * np.tanh(x.a)],
        3_000,
        chances=lambda x: [1, 1, np.exp(x.b)],
        terms={"offer1": Terms(5), "offer2": Terms(10)},
    )
    return replace(drawn.trial, revenue=drawn.trial.conversion * drawn.random.gamma(4, 10, 3_000))


@pytest.fixture(scope="module")
def learned(trial):
    return learn(trial)


def test_a_folds_outcomes_do_not_reach_its_predictions(trial, learned, monkeypatch):
    (split,) = learned.splits
    inside = split.fold == 0
    monkeypatch.setattr("learners.nuisance.assign_folds", lambda *_: split.fold)
    changed = replace(
        trial,
        conversion=np.where(inside, trial.arm == 1, trial.conversion),
        revenue=np.where(inside, -999, trial.revenue),
    )
    (other,) = learn(changed).splits
    assert (flat(other.predictions) == flat(split.predictions))[inside].all()
    assert (other.fitted_revenue == split.fitted_revenue)[inside].all()
    assert (other.fitted_revenue != split.fitted_revenue)[~inside].all()


def test_folds_keep_clusters_whole_and_spread_each_arms_conversions(trial):
    fold = assign_folds(trial, seed=0)
    counts = pd.crosstab([trial.arm, trial.conversion], fold)
    assert counts.shape[1] == FOLDS
    assert (counts.max(axis=1) - counts.min(axis=1)).max() <= 1
    cluster = np.arange(3_000) // 7
    clustered = assign_folds(replace(trial, cluster=cluster), seed=0)
    assert (pd.Series(clustered).groupby(cluster).nunique() == 1).all()


def test_rare_conversions_are_split_more_than_once(campaign):
    first, second, *_ = learn(campaign(lambda x: [0.01, 0.02], 3_000).trial).splits
    assert (first.fold != second.fold).mean() > 0.7


def test_learn_gives_the_model_that_fit_gives_calibrated(trial, learned):
    assert fit(trial).calibrated(trial, learned.splits).state() == learned.model.state()


def test_the_number_of_threads_changes_nothing(campaign, monkeypatch):
    trial = campaign(lambda x: [0.1, 0.2 + 0.1 * np.tanh(x.a)], 40_000).trial
    states = []
    for cores in (1, 3):
        monkeypatch.setattr(threads, "_cores", lambda cores=cores: cores)
        states.append(fit(trial, seed=4).state())
    assert states[0] == states[1]


def test_a_stored_or_pickled_model_gives_identical_predictions(trial, learned):
    expected = flat(learned.model.predict(trial.features))
    stored = restore(json.loads(json.dumps(learned.model.state(), allow_nan=False)))
    for model in (stored, pickle.loads(pickle.dumps(learned.model))):
        assert (flat(model.predict(trial.features)) == expected).all()


@pytest.mark.parametrize("damage", [{"format": 0}, {"model": {"type": "Popen", "fields": {}}}])
def test_a_damaged_state_is_refused(learned, damage):
    with pytest.raises(LearningError, match="Run the campaign again"):
        restore(learned.model.state() | damage)


def test_a_customer_gets_the_same_effects_alone_or_in_a_batch(trial, learned):
    together = flat(learned.model.predict(trial.features))
    for row in (0, 511, 2_999):
        assert (
            flat(learned.model.predict(trial.features.iloc[[row], ::-1])) == together[row]
        ).all()
    assert len(flat(learned.model.predict(trial.features[:0]))) == 0


def test_categories_match_by_label_and_an_unseen_one_is_missing(trial, learned):
    def effects(labels, order):
        region = pd.Categorical(labels, categories=order)
        return flat(learned.model.predict(trial.features[:2].assign(region=region)))

    unseen = effects(["west", "east"], ["west", "east"])
    assert (unseen == effects(["west", None], ["north", "south", "west"])).all()
    assert (unseen != effects(["north", None], ["north"])).any()


def test_odd_features_are_accepted(trial):
    rows = np.arange(3_000)
    odd = trial.features.assign(
        constant=1.0,
        empty=np.nan,
        flag=np.where(rows % 3, np.nan, 1.0),
        spike=np.where(rows < 3, rows * 1e300, 0),
        infinite=np.where(rows < 5, np.inf, trial.features.c),
        copy=trial.features.a,
        no_labels=pd.Categorical([None] * 3_000),
        many=pd.Categorical((rows % 700).astype(str)),
    )
    assert np.isfinite(flat(fit(replace(trial, features=odd)).predict(odd))).all()


def test_progress_counts_up_to_its_total(trial):
    seen = []
    learn(trial, progress=lambda done, total: seen.append((done, total)))
    assert seen == [(done, FOLDS + 1) for done in range(FOLDS + 2)]


def test_a_long_history_is_sampled_from_its_largest_arms():
    arm = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [50, 1000, 400]))
    rows = draw_rows(arm, 450, np.random.default_rng(0))
    assert len(set(rows)) == 450
    assert arm[rows].tolist() == [0] * 50 + [1] * 200 + [2] * 200
