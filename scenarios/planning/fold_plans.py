"""The plan made again in each held-out fold, as m × K shares of that fold."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from optimizer.blocks import Block
from optimizer.errors import Infeasible
from optimizer.frontier import Point
from optimizer.limits import Limits
from optimizer.rule import Rule
from optimizer.solve import Totals, relax
from scenarios.planning.setting import Setting


def fold_plans(
    setting: Setting, limits: Limits, solved: Totals | Point, scale: float = 1
) -> list[np.ndarray]:
    """Solve each fold again from its own predictions, to `scale` × the plan's spend.

    Left to find its own size, a fold would be evidence about some larger or smaller plan. The
    limits on ratios set the size, so here they only tilt the choice, by the plan's prices.
    """
    assert solved.rule and solved.spend is not None and solved.counts is not None
    if not solved.counts.any():
        return [np.zeros_like(fold.priced.worth.spend) for fold in setting.held_out.folds]
    sized = replace(
        limits, budget=scale * solved.spend, min_roi=None, max_cost_per_conversion=None, target=None
    )
    plans = []
    for fold in setting.held_out.folds:
        block = fold.priced.block(setting.menu.objective, fold.weight)
        tilted = replace(block, value=block.value + _ratio_bonus(block, limits, solved.rule))
        plans.append(_fold_plan(setting, tilted, sized))
    return plans


def _ratio_bonus(block: Block, limits: Limits, rule: Rule) -> np.ndarray | float:
    """What the room that each choice leaves under the ratio limits is worth, in units of value."""
    bonus: np.ndarray | float = 0.0
    if limits.min_roi is not None and block.profit is not None:
        bonus += rule.prices.get("min_roi", 0) * (block.profit - limits.min_roi * block.cost)
    if (cap := limits.max_cost_per_conversion) is not None and block.conversions is not None:
        room = cap * block.conversions - block.cost
        bonus += rule.prices.get("max_cost_per_conversion", 0) * room
    # Under a target the prices are in units of spend.
    return bonus / (rule.prices.get("target") or 1)


def _fold_plan(setting: Setting, block: Block, limits: Limits) -> np.ndarray:
    with suppress(Infeasible):
        return _spending_it_all(setting, block, limits)
    # What is pinned or required in this fold costs more than the plan does.
    with suppress(Infeasible):
        least_spend = replace(limits, budget=None)
        thrifty = replace(block, value=block.value - _dominant_price(block) * block.cost)
        return relax(setting.fold_problem(thrifty), least_spend).rule.shares(thrifty)
    # The fold lacks the customers that some least count asks for.
    return _spending_it_all(setting, replace(block, pinned=None), replace(limits, segments=()))


def _spending_it_all(setting: Setting, block: Block, limits: Limits) -> np.ndarray:
    relaxed = relax(setting.fold_problem(block), limits)
    if limits.budget and relaxed.spend < limits.budget * (1 - 1e-6):
        # A bonus for spending leaves the order of choices as it was, and fills the budget.
        block = replace(block, value=block.value + _dominant_price(block) * block.cost)
        relaxed = relax(setting.fold_problem(block), limits)
    return relaxed.rule.shares(block)


def _dominant_price(block: Block) -> float:
    return 30 * float(np.abs(block.value).mean() or 1) / float(np.abs(block.cost).mean() or 1)
