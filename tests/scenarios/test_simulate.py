import numpy as np
import pandas as pd
import pytest

from scenarios.simulate.draw import simulate
from scenarios.simulate.kinds import KINDS


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("biased", [False, True])
def test_outcomes_and_arms_follow_the_stated_truth(kind, biased):
    simulation = simulate(kind, rows=30_000, customers=10, biased=biased)
    trial = simulation.trial
    got = np.arange(30_000), trial.arm
    surprises = [(trial.arm == 0) - simulation.propensity[:, 0]]
    for outcome in ("conversion", "revenue"):
        levels = getattr(simulation.history_truth, outcome)
        assert (levels is None) == (getattr(trial, outcome) is None)
        if levels is not None:
            surprises.append(getattr(trial, outcome) - levels[got])
    for surprise in surprises:
        assert abs(surprise.mean()) < 6 * surprise.std() / np.sqrt(30_000)
    if simulation.history_truth.conversion is not None:
        assert simulation.history_truth.conversion.min() > 0
        assert simulation.history_truth.conversion.max() < 1


def test_biased_assignment_misleads_a_difference_in_means():
    simulation = simulate("noise", rows=30_000, customers=10, biased=True)
    rates = simulation.history.groupby("offer")["bought"].mean()
    assert rates["catalogue"] - rates["none"] > 0.03


def test_a_household_gets_one_arm_and_buys_alike():
    history = simulate("households", customers=10).history
    assert history.groupby("household")["offer"].nunique().max() == 1
    neighbour = history.groupby("household")["bought"].shift()
    assert history["bought"].corr(neighbour) > 0.2


def test_the_seed_fixes_the_history_whatever_the_number_of_customers():
    first = simulate("coupons", rows=500, customers=10, seed=3).history
    pd.testing.assert_frame_equal(first, simulate("coupons", 500, 99, seed=3).history)
    assert not first.equals(simulate("coupons", 500, 10, seed=4).history)
