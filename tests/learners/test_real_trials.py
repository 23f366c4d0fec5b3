"""The default learner on other people's data."""

import numpy as np
import pandas as pd
import pytest

from learners.contract import Terms, Trial
from learners.fit import fit, fit_with_warnings


def trial_of(table, treatment, arms, features, **outcomes):
    columns = {
        name: column.astype(float if pd.api.types.is_numeric_dtype(column) else "category")
        for name, column in table[features].items()
    }
    arm = pd.Index(arms).get_indexer(table[treatment])
    outcomes = {key: table[name].to_numpy(float) for key, name in outcomes.items()}
    return Trial(pd.DataFrame(columns), arm, tuple(map(str, arms)), **outcomes)


def test_hillstroms_mean_effects_are_the_trials_own(shared_data):
    table = pd.read_csv(shared_data / "hillstrom.csv")
    features = ["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"]
    arms = ["No E-Mail", "Mens E-Mail", "Womens E-Mail"]
    trial = trial_of(table, "segment", arms, features, conversion="conversion", revenue="spend")
    found = fit(trial).predict(trial.features)
    means = table.groupby("segment")[["conversion", "spend"]].mean().loc[arms]
    conversion, spend = (means - means.iloc[0])[1:].to_numpy().T
    assert found.conversion.effect.mean(axis=0) == pytest.approx(conversion, abs=0.001)
    assert found.revenue.effect.mean(axis=0) == pytest.approx(spend, abs=0.12)


def test_the_charitys_match_ratios_form_a_ladder(shared_data):
    table = pd.read_csv(shared_data / "charity_match.csv.gz", na_values=-999)
    features = table.columns.drop("match_ratio").difference(
        table.filter(regex="^(treat|out_|stateresponse)").columns
    )
    trial = trial_of(table, "match_ratio", range(4), features, conversion="out_gavedum")
    trial.terms.update({str(ratio): Terms(ratio) for ratio in (1, 2, 3)})
    effect = fit(trial).predict(trial.features).conversion.effect
    assert np.diff(effect).min() >= 0
    assert effect.mean(axis=0) == pytest.approx([0.0028, 0.0047, 0.0048], abs=0.0017)


def test_the_bonus_trials_lack_of_overlap_is_reported(shared_data):
    table = pd.read_csv(shared_data / "penn_bonus.csv")
    features = ["female", "black", "dep", "agelt35", "agegt54", *(f"q{n}" for n in range(1, 7))]
    trial = trial_of(table, "tg", range(7), features, revenue="inuidur1")
    model, notes = fit_with_warnings(trial)
    supported, late = model.predict(trial.features).supported, (table.q5 + table.q6) > 0
    assert supported[late, 5].mean() < 0.02
    assert supported[~late].mean() > 0.97
    assert any("overlap" in note and "'6'" in note for note in notes)


def test_ihdp_effects_are_close_and_covered(shared_data):
    errors, covered = [], []
    for _, table in pd.read_csv(shared_data / "ihdp.csv.gz").groupby("rep"):
        features = [f"x{number}" for number in range(1, 26)]
        trial = trial_of(table, "treatment", [0, 1], features, revenue="y_factual")
        found = fit(trial).predict(trial.features).revenue
        miss = found.effect[:, 0] - (table.mu1 - table.mu0)
        errors.append(np.sqrt(np.mean(miss**2)))
        covered.append(np.mean(np.abs(miss) <= 1.96 * found.error[:, 0]))
    assert np.mean(errors) < 0.8
    assert np.mean(covered) > 0.92
