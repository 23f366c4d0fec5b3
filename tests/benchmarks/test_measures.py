import numpy as np
import pytest
from scipy.optimize import linprog

from benchmarks.measures import best_plan, budget_reaching, measure, true_effects
from benchmarks.peers import Guess
from scenarios.simulate.draw import simulate


@pytest.mark.parametrize("seed", range(5))
def test_the_yardsticks_plan_is_the_linear_programs_optimum(seed):
    random = np.random.default_rng(seed)
    effect, cost = random.normal(size=(60, 3)).round(1), random.integers(1, 4, (60, 3)) * 1.0
    budget = budget_reaching(0.25, effect, cost)
    rows = np.vstack([cost.ravel(), np.kron(np.eye(60), np.ones(3))])
    optimum = -linprog(-effect.ravel(), rows, [budget, *[1] * 60]).fun
    plan = best_plan(effect, cost, budget)
    assert (plan * effect).sum() == pytest.approx(optimum)
    assert (plan * cost).sum() == pytest.approx(budget)


def test_doubled_true_effects_lose_nothing_and_promise_twice_the_gain():
    simulation = simulate("coupons", rows=10, customers=2000)
    truth = true_effects(simulation)
    found = measure(Guess(2 * truth, truth + 0.01, truth + 0.02), simulation)
    assert found["lost_gain"] == pytest.approx(0, abs=1e-6)
    assert found["overstatement"] == pytest.approx(2)
    assert found["coverage"] == 0
    assert found["winkler"] == pytest.approx(0.01 + 40 * 0.01)
