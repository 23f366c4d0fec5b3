"""The best plan at each of many budgets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from optimizer.ladders import Ladders
from optimizer.limits import Limits
from optimizer.plan import HASTY_FROM, NoPlan, best_plan, round_quickly
from optimizer.prices import Relaxed, find_prices
from optimizer.problem import Problem
from optimizer.program import Program, program_of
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
    limits, rising = replace(limits, target=None), sorted(set(map(float, budgets)))
    whole = not problem.weighted
    programs = [program_of(problem, replace(limits, budget=each), whole) for each in rising]
    ladders = None
    if whole and problem.rows >= HASTY_FROM and len(rising) > 2 and problem.ledger.slots == 1:
        ladders = Ladders.of(problem, [_spendable(program) for program in programs])

    points, nearby = {}, None
    for budget, program in zip(rising, programs, strict=True):
        if not whole:
            best = _in_shares(problem, program)
        else:
            best = _from_ladders(problem, program, ladders) if ladders else None
            best = best or _from_passes(problem, program, nearby if budget < np.inf else None)
        points[budget] = _point(problem, program, budget, best) if best else Point(budget)
        nearby = best.relaxed if best else None
    return [points[float(budget)] for budget in budgets]


class Best(NamedTuple):
    relaxed: Relaxed
    totals: np.ndarray
    bound: float


def _in_shares(problem: Problem, program: Program) -> Best | None:
    relaxed = find_prices(problem, program)
    return Best(relaxed, relaxed.totals, -np.inf) if relaxed.found.ray is None else None


def _spendable(program: Program) -> float:
    """The budget, less what whole customers cannot use of it."""
    at = [index for index, row in enumerate(program.rows) if row.name == "budget"]
    return float((program.ceilings * program.scales)[at].min(initial=np.inf))


def _from_ladders(problem: Problem, program: Program, ladders: Ladders) -> Best | None:
    relaxed = ladders.optimum(program, _spendable(program))
    if relaxed is None or (rounded := round_quickly(problem, program, relaxed)) is None:
        return None
    spare = program.ceilings - program.usage(relaxed.best)
    bound = program.objective @ relaxed.best + relaxed.found.true_prices @ spare
    return Best(relaxed, rounded.totals, float(bound))


def _from_passes(problem: Problem, program: Program, nearby: Relaxed | None) -> Best | None:
    plan = best_plan(problem, program, nearby=nearby)
    return None if isinstance(plan, NoPlan) else Best(plan.relaxed, plan.totals, plan.bound)


def _point(problem: Problem, program: Program, budget: float, best: Best) -> Point:
    bound, gap = proved_gap(problem, program, best.relaxed.found, best.totals, best.bound)
    at = summarize(problem, program, best.relaxed.found, best.totals)
    return Point(budget, True, at.value, at.spend, at.profit, at.counts, bound, gap, at.rule)
