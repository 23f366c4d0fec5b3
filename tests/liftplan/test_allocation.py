"""The allocator's public functions: their inputs, and the questions that they answer."""

import json

import highspy
import numpy as np
import pandas as pd
import pytest

from liftplan import AllocationRule, ProblemError, SegmentLimit, allocate, export_ilp, frontier
from tests.optimizer.oracles import brute_force, draw_amounts, draw_case

OFFERS = ["five", "ten", "post"]


def amounts(rows, shape="smooth", seed=0):
    return draw_amounts(np.random.default_rng(seed), rows, 3, shape)


def frames(rows):
    ids = [f"c{row}" for row in range(rows)]
    return {name: pd.DataFrame(array, ids, OFFERS) for name, array in amounts(rows).items()}


def test_frames_are_matched_by_label():
    case, arrays = frames(500), amounts(500)
    plan = allocate(case["value"], case["cost"].iloc[::-1, ::-1], budget=100, stock={"ten": 7})
    plain = allocate(arrays["value"], arrays["cost"], budget=100, stock=[None, 7, None])
    assert (plan.choice == plain.choice).all()
    assert plan.offer.value_counts()["ten"] == 7
    assert plan.offer.index.equals(case["value"].index)


def test_pins_override_eligibility_and_count_against_the_limits():
    value = frames(4)["value"].abs()
    pinned = ["post", -1, None, None]
    plan = allocate(value, dict.fromkeys(OFFERS, 1), eligible=[1, 0, 0], pinned=pinned, budget=2)
    assert plan.choice[:2].tolist() == [2, -1]
    assert sorted(plan.choice[2:]) == [-1, 0]


def test_no_customers_make_an_empty_plan():
    plan = allocate(np.empty((0, 2)), [1, 2], budget=5)
    assert (len(plan.choice), plan.value, plan.status) == (0, 0, "optimal")


def test_single_precision_is_added_up_in_double():
    case = {name: array.astype(np.float32) for name, array in amounts(50_000).items()}
    plan = allocate(**case, budget=20_000)
    spend = case["cost"][plan.choice >= 0, plan.choice[plan.choice >= 0]].sum(dtype=float)
    assert 19_999 < spend <= 20_000
    assert plan.spend == pytest.approx(spend, rel=1e-12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cost": np.ones((5, 2))}, "cost has shape"),
        ({"cost": "cheap"}, "must hold numbers"),
        ({"cost": pd.DataFrame(1, range(5), OFFERS)}, "different indexes"),
        ({"cost": {"five": 1}}, "a number for each of the offers"),
        ({"budget": np.nan}, "budget must be a number"),
        ({"budget": "plenty"}, "budget must be a number"),
        ({"min_roi": 1}, "needs each offer's profit"),
        ({"stock": [1]}, "an entry for each"),
        ({"stock": {"six": 1}}, "names the offer 'six'"),
        ({"max_contacts": -1}, "cannot be negative"),
        ({"eligible": 0.5}, "true or false"),
        ({"segment_limits": [SegmentLimit("region", budget=1)]}, "'region', which is missing"),
        ({"segment_limits": [SegmentLimit(min_share=10)]}, "between 0 and 1"),
        ({"segment_limits": [SegmentLimit(value="north", budget=1)]}, "needs a column"),
        ({"time_limit": -1}, "number of seconds"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, message):
    with pytest.raises(ProblemError, match=message):
        allocate(**{"value": frames(5)["value"], "cost": 1} | change)


def test_a_misspelt_limit_is_not_ignored():
    with pytest.raises(TypeError, match="'budgt'"):
        allocate([1], [1], budgt=0)


@pytest.mark.parametrize("rows", [200, 30_000])
@pytest.mark.parametrize("shape", ["smooth", "few_kinds", "flat_costs"])
def test_a_frontier_is_the_plan_at_each_budget(rows, shape):
    case = amounts(rows, shape) | {"min_roi": 0.5, "stock": [rows // 5, None, None]}
    budgets = rows * np.array([0.5, 0, 0.02, 0.1, 0.12, 0.3, 9])
    curve = frontier(**case, budgets=budgets)
    assert curve["budget"].tolist() == budgets.tolist()
    for point in curve.itertuples():
        plan = allocate(**case, budget=point.budget)
        assert point.value == pytest.approx(plan.value, rel=1e-4)
        assert point.value <= plan.bound + 1e-7 and plan.value <= point.bound + 1e-7
        assert point.spend <= point.budget and point.count_0 <= rows // 5
        assert point.profit >= 0.5 * point.spend - 1e-7


def test_a_frontier_marks_the_budgets_that_are_too_small():
    curve = frontier(np.ones(10), 2, [3, 8], segment_limits=[SegmentLimit(min_count=3)])
    assert curve["feasible"].tolist() == [False, True]
    assert curve["value"].isna().tolist() == [True, False]
    assert curve["count_0"][1] == 4


def test_the_least_spend_for_a_target_undoes_the_most_value_for_a_budget():
    case = amounts(30_000)
    most = allocate(**case, budget=5000)
    least = allocate(**case, target=most.value)
    assert least.value >= most.value * (1 - 1e-12)
    assert least.bound <= most.spend
    assert least.spend == pytest.approx(5000, rel=1e-4)


def test_a_limits_cost_is_what_changing_it_brings():
    case = amounts(100_000) | {"budget": 40_000, "stock": [9000, None, None]}
    case |= {"min_roi": allocate(**case).roi + 0.1, "max_contacts": 99_000}
    plan = allocate(**case)
    costs = plan.limit_costs
    assert costs["binding"].tolist() == [True, True, False, True]
    assert costs.loc["max_contacts", ["used", "gain"]].tolist() == [plan.counts.sum(), 0]
    for name, step, change in (
        ("budget", 50, {"budget": 40_050}),
        ("min_roi", 0.002, {"min_roi": case["min_roi"] + 0.002}),
        ("stock of offer 0", 50, {"stock": [9050, None, None]}),
    ):
        changed = allocate(**case | change)
        assert (changed.value - plan.value) / step == pytest.approx(costs["gain"][name], rel=0.1)


def test_the_rule_repeats_the_plan_and_meets_the_limits_on_new_customers():
    case, new = amounts(50_000), amounts(50_000, seed=1)
    plan = allocate(**case, budget=10_000, stock=[3000, None, None])
    rule = AllocationRule.restore(json.loads(json.dumps(plan.rule.state())))
    assert (rule.choose(**case) != plan.choice).sum() < 30
    shares = rule.shares(**new)
    assert (shares * new["cost"]).sum() == pytest.approx(10_000, rel=0.03)
    assert shares[:, 0].sum() == pytest.approx(3000, rel=0.08)


def test_the_rule_splits_identical_customers_as_the_plan_did():
    rule = allocate(np.ones(1000), 2, budget=600).rule
    assert rule.shares(np.ones(1), 2) == pytest.approx(0.3)
    assert (rule.choose(np.ones(20_000), 2) == 0).mean() == pytest.approx(0.3, abs=0.015)


def test_the_rule_refuses_other_offers():
    case = frames(50)
    rule = allocate(case["value"], 1, budget=9).rule
    assert (rule.choose(case["value"].iloc[:, ::-1], 1) == rule.choose(case["value"], 1)).all()
    with pytest.raises(ProblemError, match="the plan had"):
        rule.choose(case["value"].rename(columns={"ten": "six"}), 1)


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
def test_an_exported_program_has_the_same_optimum(suffix, tmp_path):
    for seed in range(40):
        case = draw_case(seed, 5, 2)
        export_ilp(**case, path=tmp_path / f"plan{suffix}")
        solver = highspy.Highs()
        solver.silent()
        solver.setOptionValue("mip_abs_gap", 0.0)
        solver.setOptionValue("mip_feasibility_tolerance", 1e-9)
        solver.readModel(str(tmp_path / f"plan{suffix}"))
        solver.run()
        if (best := brute_force(case)) is None:
            assert solver.getModelStatus() == highspy.HighsModelStatus.kInfeasible
        else:
            found = solver.getObjectiveValue() * (-1 if "target" in case else 1)
            assert found == pytest.approx(best, rel=1e-4, abs=1e-12)


def test_an_export_needs_a_known_format(tmp_path):
    with pytest.raises(ProblemError, match=r"\.lp or \.mps"):
        export_ilp([1], [1], tmp_path / "plan.txt")
