"""The best plan at each of many budgets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from optimizer.limits import Limits
from optimizer.plan import NoPlan, best_plan
from optimizer.prices import find_prices
from optimizer.problem import Problem
from optimizer.program import program_of
from optimizer.rule import Rule
from optimizer.solve import proved_gap, summarize


@dataclass(frozen=True)
class Point:
    """Where no plan meets the other limits within the budget, only `budget` is set."""

    budget: float
    feasible: bool = False
    value: float | None = None
    spend: float | None = None
    profit: float | None = None
    counts: np.ndarray | None = None
    bound: float | None = None
    gap: float | None = None
    rule: Rule | None = None


def frontier(problem: Problem, limits: Limits, budgets: Sequence[float]) -> list[Point]:
    """One point per budget, in whole customers unless rows have weights. A target is ignored."""
    return [_point(problem, replace(limits, target=None), float(budget)) for budget in budgets]


def _point(problem: Problem, limits: Limits, budget: float) -> Point:
    program = program_of(problem, replace(limits, budget=budget), whole=not problem.weighted)
    if problem.weighted:
        relaxed = find_prices(problem, program)
        if relaxed.found.ray is not None:
            return Point(budget)
        totals, bound = relaxed.totals, -np.inf
    else:
        plan = best_plan(problem, program)
        if isinstance(plan, NoPlan):
            return Point(budget)
        relaxed, totals, bound = plan.relaxed, plan.totals, plan.bound
    bound, gap = proved_gap(program, relaxed.found, totals, bound)
    at = summarize(problem, program, relaxed.found, totals)
    return Point(budget, True, at.value, at.spend, at.profit, at.counts, bound, gap, at.rule)
