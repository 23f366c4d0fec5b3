"""The plan, and the simpler policies that it is compared with, as m × K shares of a fold."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from optimizer.blocks import FREE, Block
from optimizer.errors import Infeasible
from optimizer.frontier import Point
from optimizer.limits import Limits
from optimizer.rule import Rule
from optimizer.solve import Totals, relax
from scenarios.campaign.priced import Priced
from scenarios.campaign.spec import Objective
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


class Untargeted:
    """Ways to spend what a plan spends without using its effects. Pins and eligibility hold."""

    def __init__(self, priced: Priced, weight: np.ndarray, plan: np.ndarray) -> None:
        free = (priced.pinned == FREE)[:, None]
        self._priced, self._weight = priced, weight
        self._fixed = plan * ~free
        self._open = priced.eligible & free
        self._cost = weight[:, None] * priced.worth.spend
        self._spend = float(np.vdot(plan * free, self._cost))
        self._counts = weight @ (plan * free)

    def everyone(self, offer: int) -> np.ndarray:
        return self._fixed + self._only(offer)

    def random(self) -> np.ndarray:
        """The plan's mix of offers, sent at random."""
        shares = self._mix()
        cost = float(np.vdot(shares, self._cost))
        scale = self._spend / cost if cost > 0 else 1
        return self._fixed + shares * min(scale, 1 / (shares.sum(axis=1).max() or 1))

    def likeliest_buyers(self) -> np.ndarray:
        """The plan's mix of offers, sent to those most likely to buy without one."""
        shares = self._mix()
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
        size, room = (shares * self._cost).sum(axis=1), self._spend
        if room <= 0:
            size, room = shares.sum(axis=1) * self._weight, float(self._counts.sum())
        # Equally likely customers share alike, so that row order decides nothing.
        _, rank = np.unique(-self._priced.likelihood, return_inverse=True)
        size = np.bincount(rank, size)
        reached = np.clip((room - (np.cumsum(size) - size)) / np.maximum(size, 1e-300), 0, 1)
        return self._fixed + shares * reached[rank, None]

    def best_single_offer(self, objective: Objective, stock: dict[int, float]) -> np.ndarray:
        """The one offer that is predicted to do best at random, within its stock."""
        reach = self._weight @ self._open
        cost = (self._cost * self._open).sum(axis=0)
        share = np.where(cost > self._spend, self._spend / np.maximum(cost, 1e-300), 1)
        for offer, count in stock.items():
            share[offer] = min(share[offer], count / (reach[offer] or 1))
        value = self._weight @ (self._priced.worth.known()[objective] * self._open)
        best = int(np.argmax(share * value))
        return self._fixed + share[best] * self._only(best)

    def _only(self, offer: int) -> np.ndarray:
        return self._open * (np.arange(self._open.shape[1]) == offer)

    def _mix(self) -> np.ndarray:
        return self._open * (self._counts / np.maximum(self._weight @ self._open, 1e-300))
