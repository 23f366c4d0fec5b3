import numpy as np
import pytest

import liftplan
from scenarios.simulate.campaigns import spec_of


def test_a_scenario_equals_a_fresh_run_on_those_terms(coupons, coupon_run):
    changes = {"plan.budget": 500, "economics": {"margin": 0.3}, "offers.six_off.redemption": 0.6}
    row = coupon_run.whatif(scenarios={"lean": changes}).iloc[1]
    spec = spec_of(coupons, budget=500)
    spec["economics"]["margin"], spec["offers"]["six_off"]["redemption"] = 0.3, 0.6
    fresh = liftplan.run(spec).summary
    assert row["planned_profit"] == pytest.approx(fresh["planned"]["profit"])
    assert row["profit_lower"] == pytest.approx(fresh["expected"]["profit"]["lower"])


def test_a_grid_is_every_combination_with_paired_differences(coupon_run):
    table = coupon_run.whatif({"plan.budget": [800, 900], "economics.margin": [0.3, 0.4]})
    assert table["plan.budget"][1:].tolist() == [800, 800, 900, 900]
    assert table["profit_change"].tolist() == pytest.approx(table["profit"] - table["profit"][0])
    assert table["conversions_change_upper"].iloc[-1] == 0
    lean = table.iloc[2]
    paired = lean["conversions_change_upper"] - lean["conversions_change"]
    assert 0 < paired < 0.6 * (lean["conversions_upper"] - lean["conversions"])


def test_a_scenario_that_cannot_be_met_is_a_row_and_not_a_failure(coupon_run):
    row = coupon_run.whatif({"plan.target": [1e6]}).iloc[1]
    assert row["status"] == "infeasible"
    assert "target" in row["note"]


def test_at_its_break_even_the_plan_earns_nothing(coupon_run):
    # A cap on contacts picks the same customers at any margin and any scale of the effects.
    base = coupon_run.plan(budget=None, max_contacts=300)
    scenarios = {
        "margin": {"economics.margin": base.summary["break_even_margin"]},
        "effect": {"plan.effect_scale": base.summary["break_even_effect"]},
    }
    profit = base.whatif(scenarios=scenarios)["planned_profit"]
    assert profit[0] > 0
    assert profit[1:].tolist() == pytest.approx([0, 0], abs=1e-3 * profit[0])


def test_an_untested_amount_lies_between_its_neighbours_and_is_marked(coupon_run):
    withdrawn = {f"offers.{x}.available": False for x in ("three_off", "six_off", "ten_off")}
    result = coupon_run.plan(withdrawn | {"offers.8.5 off": {"amount_off": 8.5, "send_cost": 0.05}})
    assert result.summary["model_based"] == ["8.5 off"]
    assert set(result.targets["offer"]) == {"none", "8.5 off"}
    tested = coupon_run.effects.query("outcome == 'conversion'")
    sides = [tested.query("offer == @x")["effect"].to_numpy() for x in ("six_off", "ten_off")]
    between = result.effects.query("outcome == 'conversion'")["effect"].to_numpy()
    assert (between >= np.min(sides, axis=0) - 1e-6).all()
    assert (between <= np.max(sides, axis=0) + 1e-6).all()


def test_the_budget_curve_passes_through_the_plan_and_flattens(coupon_run):
    curve = coupon_run.budgets().curve
    own = curve[np.isclose(curve["budget"], coupon_run.summary["planned"]["spend"])].iloc[0]
    expected = coupon_run.summary["expected"]["conversions"]["estimate"]
    assert own["conversions"] == pytest.approx(expected, rel=0.01)
    slopes = (curve["planned_conversions"].diff() / curve["budget"].diff())[1:]
    assert (slopes > 0).all()
    assert slopes.is_monotonic_decreasing


def test_the_budgets_worth_knowing_answer_their_questions(coupon_run):
    budgets = coupon_run.plan(min_roi=1).budgets(target=50)
    profit, floor, target = budgets.landmarks.to_dict("records")
    assert profit["planned_profit"] >= budgets.curve["planned_profit"].max()
    assert floor["planned_roi"] == pytest.approx(1, abs=1e-3)
    assert target["planned_conversions"] == pytest.approx(50, abs=0.1)
