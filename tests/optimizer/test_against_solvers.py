"""Random problems that mix every limit, against solvers that share no code with the allocator."""

import numpy as np
import pytest

from liftplan import Infeasible, allocate
from tests.optimizer.oracles import (
    brute_force,
    draw_case,
    general_solver,
    is_feasible,
    objective,
    total,
)


def sized_case(seed, rows, offers):
    random = np.random.default_rng([seed, 1])
    return draw_case(seed, int(random.integers(*rows)), int(random.integers(*offers)))


def checked_plan(case):
    """The plan's objective and its bound, once its own claims are checked."""
    plan = allocate(**case)
    assert is_feasible(case, plan.choice)
    chosen = np.flatnonzero(plan.choice >= 0), plan.choice[plan.choice >= 0]
    for claimed, name in ((plan.value, "value"), (plan.spend, "cost"), (plan.profit, "profit")):
        amounts = case[name][chosen]
        assert claimed == pytest.approx(amounts.sum(), abs=1e-11 * np.abs(amounts).sum())
    assert plan.counts.tolist() == np.bincount(chosen[1], minlength=len(plan.counts)).tolist()
    return total(objective(case), plan.choice), -plan.bound if "target" in case else plan.bound


def assert_reaches(case, best):
    if best is None:
        with pytest.raises(Infeasible):
            allocate(**case)
        return
    reached, bound = checked_plan(case)
    rounding = 1e-9 * (abs(best) + np.abs(objective(case)).mean())
    assert reached >= best - 1e-4 * abs(best) - rounding
    assert bound >= best - rounding


@pytest.mark.parametrize("first", range(0, 600, 100))
def test_tiny_problems_agree_with_brute_force(first):
    for seed in range(first, first + 100):
        case = sized_case(seed, (1, 7), (1, 4))
        assert_reaches(case, brute_force(case))


@pytest.mark.parametrize("seed", range(70))
def test_small_problems_agree_with_highs_on_the_whole_program(seed):
    case = sized_case(seed, (10, 50), (1, 5))
    assert_reaches(case, general_solver(case))


@pytest.mark.parametrize("seed", range(21))
def test_sampled_problems_come_within_a_few_customers_of_the_linear_optimum(seed):
    case = sized_case(seed, (2100, 3000), (1, 3))
    relaxed = general_solver(case, whole=False)
    if relaxed is None:
        assert_reaches(case, None)
        return
    reached, bound = checked_plan(case)
    rounding = 1e-7 * (abs(relaxed) + np.abs(objective(case)).mean())
    assert reached - rounding <= bound <= relaxed + rounding
    assert reached >= relaxed - 3 * np.abs(objective(case)).max()
    assert bound - reached <= 1e-4 * abs(bound) + rounding


@pytest.mark.parametrize("seed", range(7))
def test_a_bound_from_a_sample_is_never_below_a_plan_found_with_another_seed(seed):
    case = draw_case(seed, 30_000, 3)
    case = {name: case[name] for name in ("value", "cost", "profit")}
    case |= {"budget": 0.1 * np.abs(case["cost"]).mean(axis=1).sum(), "min_roi": 0.3}
    reached, bounds = zip(*(checked_plan(case | {"seed": n}) for n in range(3)), strict=True)
    assert min(bounds) >= max(reached) * (1 - 1e-10)
