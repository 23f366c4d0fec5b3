from dataclasses import replace

import numpy as np
import pytest

from learners.folds import take
from scenarios.evaluation.averages import average_effects
from scenarios.evaluation.balance import balance_table, overlap_table
from scenarios.evaluation.evidence import Evidence
from scenarios.simulate.draw import simulate


def averages(trial, propensity, fitted=None, against=0):
    evidence = Evidence.given(trial, "conversion", propensity, fitted)
    return average_effects(trial, evidence, propensity, against).set_index(["method", "offer"])


@pytest.fixture(scope="module")
def biased():
    return simulate("biased", rows=30_000, customers=1)


@pytest.mark.parametrize("against", [0, 1])
def test_adjusted_estimators_hold_the_truth_that_a_plain_difference_misses(biased, against):
    levels = biased.history_truth.conversion
    found = averages(biased.trial, biased.propensity, levels, against).xs("gift", level="offer")
    truth = np.mean(levels[:, 2] - levels[:, against])
    assert found.loc["difference_in_means", "lower"] > truth
    for method in ("matching", "ipw", "doubly_robust"):
        assert found.loc[method, "lower"] < truth < found.loc[method, "upper"]


def test_regression_agrees_with_statsmodels():
    formulas = pytest.importorskip("statsmodels.formula.api")
    simulation = simulate("households", rows=3000, customers=1)
    theirs = formulas.ols(
        "bought ~ I(1 * (offer == 'leaflet')) + " + " + ".join(simulation.features),
        simulation.history,
    ).fit(cov_type="cluster", cov_kwds={"groups": simulation.trial.cluster}, use_t=True)
    ours = averages(simulation.trial, simulation.propensity).loc["regression", "leaflet"]
    expected = theirs.conf_int().filter(like="leaflet", axis=0).iloc[0]
    np.testing.assert_allclose(ours[["lower", "upper"]].astype(float), expected, rtol=1e-3)


def test_matching_agrees_with_a_search_of_every_pair():
    trial = simulate("sleeping_dogs", rows=300, customers=1).trial
    chance = np.random.default_rng(0).uniform(0.2, 0.8, 300)
    distance = np.abs(chance[:, None] - chance)
    imputed = [
        trial.conversion[np.where(trial.arm == arm, distance, 9).argmin(axis=1)] for arm in (0, 1)
    ]
    found = averages(trial, np.column_stack([1 - chance, chance])).loc["matching", "reminder"]
    assert found["estimate"] == pytest.approx(np.mean(imputed[1] - imputed[0]))


def test_rows_repeated_within_a_cluster_leave_the_intervals_as_they_were():
    simulation = simulate("biased", rows=2000, customers=1)
    again = np.repeat(np.arange(2000), 5)
    repeated = replace(take(simulation.trial, again), cluster=again)
    once = averages(simulation.trial, simulation.propensity)[["lower", "upper"]]
    found = averages(repeated, simulation.propensity[again])[["lower", "upper"]]
    np.testing.assert_allclose(found, once, atol=5e-4)


def test_weighting_restores_the_balance_that_assignment_broke(biased):
    table = balance_table(biased.trial, biased.propensity)
    worst = table.loc[table["difference"].abs().idxmax()]
    assert worst["feature"] == "orders_last_year"
    assert worst["difference"] > 0.3
    assert table["adjusted_difference"].abs().max() < 0.06


def test_rows_with_next_to_no_chance_of_an_arm_are_counted(biased):
    propensity = biased.propensity.copy()
    propensity[np.flatnonzero(biased.trial.arm != 2)[:3000], 2] = 0.001
    assert overlap_table(biased.trial, propensity)["rows_without_overlap"].tolist() == [0, 0, 3000]
    assert averages(biased.trial, propensity).loc["ipw", "overlap"].tolist() == [1, 0.9]
