"""What long lists do to save passes must not cost them value, or make a bound untrue."""

import numpy as np
import pytest

import optimizer.plan
from liftplan import SegmentLimit, allocate, frontier
from optimizer.blocks import Block
from optimizer.limits import Limits
from optimizer.problem import Problem
from optimizer.screening import Crowd
from optimizer.solve import relax
from tests.optimizer.oracles import draw_amounts, is_feasible

ROWS = 120_000
LIMITS = {
    "budget only": {},
    "stock": {"stock": [ROWS // 20, None, None], "max_contacts": ROWS // 3},
    "roi": {"min_roi": 5.5},
}


def amounts(shape):
    return draw_amounts(np.random.default_rng(5), ROWS, 3, shape)


@pytest.fixture
def carefully(monkeypatch):
    def allocate_with_every_pass(**case):
        with monkeypatch.context() as patch:
            patch.setattr(optimizer.plan, "HASTY_FROM", np.inf)
            return allocate(**case)

    return allocate_with_every_pass


def assert_as_good(value, bound, careful):
    assert value == pytest.approx(careful.value, rel=2e-5)
    assert value <= careful.bound * (1 + 1e-10)
    assert careful.value <= bound * (1 + 1e-10)


@pytest.mark.parametrize("shape", ["smooth", "flat_costs", "signed", "few_kinds"])
@pytest.mark.parametrize("limits", LIMITS)
def test_plans_and_frontiers_are_as_good_as_with_every_pass(shape, limits, carefully):
    case, budgets = amounts(shape) | LIMITS[limits], [30_000, 33_000, 40_000]
    for point in frontier(**case, budgets=budgets).itertuples():
        careful = carefully(**case, budget=point.budget)
        assert_as_good(point.value, point.bound, careful)
        assert point.spend <= point.budget
    plan = allocate(**case, budget=budgets[-1])
    assert is_feasible(case | {"budget": budgets[-1]}, plan.choice)
    assert_as_good(plan.value, plan.bound, careful)


@pytest.mark.parametrize("shape", ["smooth", "signed", "flat_costs"])
def test_a_frontier_under_a_budget_alone_needs_no_pass_for_each_budget(shape, monkeypatch):
    case, random = amounts(shape), np.random.default_rng(0)
    case["eligible"] = random.random((ROWS, 3)) < 0.8
    case["pinned"] = np.where(random.random(ROWS) < 0.01, random.integers(-1, 3, ROWS), -2)
    budgets = [9000, 30_000, 30_001, np.inf]
    plans = [allocate(**case, budget=budget) for budget in budgets]
    monkeypatch.delattr("optimizer.frontier.best_plan")
    for point, plan in zip(frontier(**case, budgets=budgets).itertuples(), plans, strict=True):
        assert_as_good(point.value, point.bound, plan)
        assert point.profit == pytest.approx(plan.profit, rel=1e-3)
        assert point.count_1 == pytest.approx(plan.counts[1], abs=30)


def test_a_frontier_where_nothing_gains_is_flat():
    curve = frontier(-np.abs(amounts("smooth")["value"]), 1, [-1, 0, 50, 5000])
    assert curve["feasible"].tolist() == [False, True, True, True]
    assert not curve[["value", "spend", "bound"]][1:].any(axis=None)


def test_a_partial_pass_that_reaches_too_few_is_noticed(monkeypatch, carefully):
    case, honest, cuts = amounts("smooth") | {"budget": 40_000}, Crowd.rescreen, []

    def too_short(self, pricing, net, earlier, cut):
        cuts.append(cut)
        return honest(self, pricing, net, earlier, cut / 8)

    monkeypatch.setattr(Crowd, "rescreen", too_short)
    for seed in range(4):
        plan = allocate(**case, seed=seed)
        assert_as_good(plan.value, plan.bound, carefully(**case))
    assert cuts


@pytest.mark.parametrize("shape", ["smooth", "heavy"])
@pytest.mark.parametrize("stock", [0, 5])
def test_a_stock_too_small_for_the_sample_takes_few_passes(shape, stock, monkeypatch):
    case = amounts(shape)
    honest, drawn = Crowd.screen, []

    def counted(self, *arguments):
        last = honest(self, *arguments)
        drawn.append(last.kinds.table.rows * (self.rows == ROWS))
        return last

    monkeypatch.setattr(Crowd, "screen", counted)
    problem = Problem([Block(case["value"], case["cost"])], ["a", "b", "c"])
    relaxed = relax(problem, Limits(budget=30_000, stock={0: stock, 2: 0}))
    assert relaxed.counts[[0, 2]] == pytest.approx([stock, 0], abs=1e-6)
    assert sum(drawn) < ROWS / 2


def test_a_segment_too_small_for_the_sample_still_gets_its_due(carefully):
    case = amounts("smooth") | {"budget": 30_000, "segments": {"rare": np.arange(ROWS) < 12}}
    case["value"][:12] = -5
    case["segment_limits"] = [SegmentLimit("rare", "True", min_count=7)]
    plan = allocate(**case)
    assert (plan.choice[:12] >= 0).sum() == 7
    assert_as_good(plan.value, plan.bound, carefully(**case))


def test_a_frontier_is_the_same_on_one_thread_and_on_two():
    case = amounts("smooth") | {"budgets": np.linspace(0, 300_000, 16)}
    assert frontier(**case, threads=1).equals(frontier(**case, threads=2))
