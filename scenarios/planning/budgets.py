"""Budget planning: what every budget would bring, and the budgets worth knowing."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from optimizer.frontier import frontier
from optimizer.solve import relax
from scenarios.campaign.changes import with_changes
from scenarios.evaluation.heldout import HeldOut, RowScores
from scenarios.evaluation.totals import UNKNOWN, Estimate, flatten
from scenarios.planning.fold_plans import fold_plans
from scenarios.planning.plan import Plan, make_plan

_STEP = 0.3  # either side of the plan's spend: narrower steps leave too few rows to judge by


@dataclass(frozen=True)
class Budgets:
    curve: pd.DataFrame  # a row per budget
    landmarks: pd.DataFrame  # a row per question: most profit, largest within the floor, target


def budget_curve(plan: Plan, budgets: list[float] | None = None, points: int = 16) -> pd.DataFrame:
    """The best plan at each budget, under the other limits. Budgets that allow none are left out.

    By default the budgets run from 0 to the most that is worth spending, closest near the plan's.
    """
    setting, objective = plan.setting, plan.setting.menu.objective
    problem, limits = setting.problem(), replace(plan.limits, budget=None, target=None)
    if budgets is None:
        budgets = _grid(plan.solution.spend, relax(problem, limits).spend, points)
    records: list[dict[str, Any]] = []
    previous: RowScores | None = None
    for point in frontier(problem, limits, sorted(set(budgets))):
        if point.counts is None:
            continue
        scores = setting.held_out.row_scores(fold_plans(setting, limits, point))
        profit = np.nan if point.profit is None else point.profit
        step = _return(setting.held_out, objective, previous, scores) if previous else UNKNOWN
        records.append(
            {
                "budget": point.budget,
                "planned_spend": point.spend,
                "planned_profit": profit,
                "planned_roi": profit / point.spend if point.spend else np.nan,
                f"planned_{objective}": point.value,
                **flatten(setting.held_out.totals(scores) | {"last_unit": step}),
                **{f"sent_{x}": n for x, n in zip(setting.menu.labels, point.counts, strict=True)},
            }
        )
        previous = scores
    return pd.DataFrame(records)


def landmarks(plan: Plan, target: float | None = None) -> pd.DataFrame:
    """The budget with the most profit, the largest within the ROI floor, the least for a target."""
    setting = plan.setting
    asked = setting.campaign.plan
    questions: dict[str, dict[str, Any]] = {}
    if np.isfinite(plan.planned["profit"]):
        questions["most profit"] = {"maximize": "profit"}
    name = (
        "most that is worth spending" if asked.min_roi is None else "largest within the ROI floor"
    )
    questions[name] = {}
    if (target := asked.target if target is None else target) is not None:
        questions[f"least for {target:,g} extra {setting.menu.objective}"] = {"target": target}
    records = []
    for question, changes in questions.items():
        campaign = with_changes(setting.campaign, {"budget": None, "target": None} | changes)
        answer = make_plan(setting.under(campaign))
        records.append({"question": question, "budget": answer.planned["spend"], **answer.record()})
    return pd.DataFrame(records)


def next_unit_return(plan: Plan) -> Estimate:
    """What one more unit of money brings of the objective, judged on held-out outcomes."""
    setting, solution = plan.setting, plan.solution
    if solution.spend <= 0:
        return UNKNOWN
    less, more = (
        setting.held_out.row_scores(fold_plans(setting, plan.limits, solution, scale))
        for scale in (1 - _STEP, 1 + _STEP)
    )
    return _return(setting.held_out, setting.menu.objective, less, more)


def _return(held_out: HeldOut, objective: str, less: RowScores, more: RowScores) -> Estimate:
    if more["planned_spend"].mean() <= less["planned_spend"].mean() * 1.001:
        return UNKNOWN
    return held_out.ratio(more[objective] - less[objective], more["spend"] - less["spend"])


def _grid(spend: float, most: float, points: int) -> list[float]:
    if spend <= 0 or most <= spend * 1.001:
        return np.linspace(0, max(most, spend), points).tolist()
    near = min(2 * spend, most)
    below = max(round(points * 0.7 * spend / near), 2)
    steps = np.arange(0, near * 0.99, spend / below)
    steps[np.isclose(steps, spend)] = spend
    far = np.geomspace(near, most, max(points - len(steps), 1) if most > near * 1.05 else 1)
    return [*steps.tolist(), *far.tolist()]
