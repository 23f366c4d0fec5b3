"""Inputs that trip solvers up."""

import numpy as np
import pandas as pd
import pytest

from liftplan import NoPlanFound, ProblemError, SegmentLimit, allocate
from optimizer import core, ilp, prices
from tests.optimizer.oracles import draw_amounts, general_solver, is_feasible


def amounts(rows, offers=3, shape="smooth", seed=0):
    return draw_amounts(np.random.default_rng(seed), rows, offers, shape)


def test_free_and_paying_offers_are_taken_on_a_budget_of_nothing():
    plan = allocate([[1], [-1], [5], [9], [-2]], [[0], [-3], [3], [4], [0]], budget=0)
    assert plan.choice.tolist() == [0, 0, 0, -1, -1]
    assert (plan.value, plan.spend, plan.gap) == (5, 0, 0)


def test_a_budget_of_nothing_sends_nothing():
    plan = allocate(**amounts(5000), budget=0)
    assert (plan.choice == -1).all()
    assert (plan.value, plan.bound, plan.gap, plan.status, plan.roi) == (0, 0, 0, "optimal", None)


@pytest.mark.parametrize("rows", [50, 20_000])
def test_with_money_to_spare_each_gets_the_cheapest_of_their_best_offers(rows):
    case = amounts(rows, shape="small_integers")
    value, cost = case["value"], case["cost"] + 1
    plan = allocate(value, cost, budget=1e9)
    best = value.max(axis=1, keepdims=True)
    assert plan.value == np.maximum(best, 0).sum()
    assert plan.spend == np.where(value == best, cost, np.inf).min(axis=1)[best[:, 0] > 0].sum()


def test_identical_customers_fill_the_budget_and_row_order_does_not_pick_them():
    value = pd.DataFrame({"small": 1.0, "large": 1.5}, index=np.arange(50_000) * 7)
    plan = allocate(value, [2, 5], budget=130_000)
    assert plan.counts.tolist() == [40_000, 10_000]
    assert (plan.choice[:25_000] == 1).mean() == pytest.approx(0.2, abs=0.01)
    backwards = allocate(value[::-1], [2, 5], budget=130_000)
    assert backwards.offer.sort_index().equals(plan.offer)
    assert (allocate(value, [2, 5], budget=130_000, seed=1).choice != plan.choice).any()


@pytest.mark.parametrize("rows", [300, 20_000])
def test_money_in_millions_beside_tiny_effects_gives_the_same_plan(rows):
    case = amounts(rows)
    plan = allocate(case["value"], case["cost"], budget=rows / 4)
    scaled = allocate(case["value"] * 1e-5, case["cost"] * 1e6, budget=rows / 4 * 1e6)
    assert (scaled.choice == plan.choice).all()


@pytest.mark.parametrize("name", ["value", "cost", "profit"])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_numbers_that_are_not_finite_are_refused_by_place(name, bad, dtype):
    case = {key: amount.astype(dtype) for key, amount in amounts(5000).items()}
    case[name][4321, 2] = bad
    with pytest.raises(ProblemError, match=f"{name} is {bad} in row 4,321 .* offer 2"):
        allocate(**case, budget=10)


def test_an_item_just_over_the_budget_is_left_out():
    assert allocate([100, 1], [5_120_000, 10], budget=5_119_995).choice.tolist() == [-1, 0]
    assert allocate([100, 1], [5_120_000, 10], budget=5_120_000).choice.tolist() == [0, -1]


def test_ten_tenths_fit_into_one():
    assert allocate(np.ones(20), 0.1, budget=1).counts.tolist() == [10]


@pytest.mark.parametrize("fault", ["nearly whole", "over the limits", "no answer"])
def test_a_faulty_solver_cannot_spoil_the_plan_or_its_bound(fault, monkeypatch):
    case = amounts(40, shape="proportional") | {"budget": 20.0, "max_face_value": 61.5}
    case["value"] = case["value"] + 0.05
    best, calls, honest = general_solver(case), [], ilp._model

    def rigged(columns, *arguments, **keywords):
        model, variables = honest(columns, *arguments, **keywords)
        calls.append(fault)
        return model, [Answer(variable, columns, at) for at, variable in enumerate(variables)]

    class Answer:
        def __init__(self, variable, columns, at):
            self.variable, self.is_last = variable, at + 1 in columns.firsts

        @property
        def varValue(self):
            if fault == "nearly whole":
                return self.variable.varValue * 0.9999991
            return float(self.is_last) if fault == "over the limits" else None

    monkeypatch.setattr(ilp, "_model", rigged)
    monkeypatch.setattr(core, "SEARCH_EFFORT", 1)
    monkeypatch.setattr(core, "branch", lambda search, *_: search.bound)
    plan = allocate(**case)
    assert calls
    assert is_feasible(case, plan.choice)
    assert plan.value <= best * (1 + 1e-6) and plan.bound >= best * (1 - 1e-9)
    assert plan.gap == pytest.approx((plan.bound - plan.value) / plan.bound)
    assert (plan.status == "optimal") == (plan.gap <= 1e-4)


def test_no_time_still_gives_a_feasible_plan_with_its_true_gap():
    statuses = set()
    for seed in range(8):
        case = amounts(40, shape="heavy", seed=seed) | {"min_roi": 1.0, "stock": [9, 5, None]}
        case["budget"] = 0.1 * case["cost"].sum()
        plan = allocate(**case, time_limit=0)
        assert is_feasible(case, plan.choice)
        assert plan.bound >= allocate(**case).value * (1 - 1e-9)
        assert plan.gap == pytest.approx((plan.bound - plan.value) / plan.bound)
        assert plan.status == ("optimal" if plan.gap <= 1e-4 else "time_limit")
        statuses.add(plan.status)
    assert "time_limit" in statuses


def test_none_found_in_time_is_not_called_infeasible():
    cost = np.random.default_rng(0).uniform(1, 2, 60)
    exact = cost[::2].sum()  # a subset sum that only a few plans reach
    with pytest.raises(NoPlanFound, match="Allow more time"):
        allocate(cost, cost, budget=exact, target=exact, time_limit=0)


def test_an_roi_floor_out_of_reach_gives_the_empty_plan_and_the_best_roi():
    case = amounts(5000)
    plan = allocate(**case, min_roi=1000)
    assert (plan.choice == -1).all()
    assert plan.best_roi == pytest.approx((case["profit"] / case["cost"]).max())
    assert allocate(**case, min_roi=1).best_roi is None


@pytest.mark.parametrize("shape", ["smooth", "few_kinds", "small_integers"])
def test_the_plan_is_the_same_on_one_thread_and_on_two(shape):
    case = amounts(300_000, 5, shape) | {"budget": 1e5, "min_roi": 2, "stock": {0: 9000}}
    one, two = (allocate(**case, threads=threads) for threads in (1, 2))
    assert (one.choice == two.choice).all()
    assert (one.value, one.bound) == (two.value, two.bound)
    assert is_feasible(case | {"stock": [9000]}, one.choice)
    assert one.gap <= 1e-5


def test_the_textbook_problem_reaches_its_published_optimum(shared_data):
    table = pd.read_csv(shared_data / "textbook_customers.csv").merge(
        pd.read_csv(shared_data / "textbook_visit_probability.csv")
    )
    visits = table[["prob_dm2", "prob_dm3"]].to_numpy()
    plan = allocate(
        visits - table[["prob_dm1"]].to_numpy(),
        visits * [1000, 2000],
        budget=1_000_000,
        segments=table[["segment_id"]],
        segment_limits=[SegmentLimit("segment_id", offer=n, min_share=0.1) for n in (-1, 0, 1)],
    )
    assert round(plan.value, 1) == 326.1
    assert plan.spend <= 1_000_000
    assert pd.crosstab(table["segment_id"], plan.choice, normalize="index").min(axis=None) >= 0.1


def test_a_sample_too_long_to_solve_directly_is_sampled_in_turn(monkeypatch):
    case = amounts(50_000) | {"budget": 9000}
    usual = allocate(**case)
    monkeypatch.setattr(prices, "WHOLE_UP_TO", 20)
    monkeypatch.setattr(prices, "_stand_in_size", lambda rows, _: int(3 * rows**0.5))
    assert allocate(**case).value == pytest.approx(usual.value, rel=1e-5)
