"""The allocator's front door: the best plan under the limits, whole or relaxed."""

import time
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from optimizer.conflicts import best_ratio, explain
from optimizer.core import OPTIMAL_GAP
from optimizer.errors import ProblemError
from optimizer.ledger import COST, PROFIT, VALUE
from optimizer.limits import Limits
from optimizer.plan import NoPlan, best_plan
from optimizer.prices import Prices, find_prices
from optimizer.problem import Problem
from optimizer.program import Program, program_of
from optimizer.rule import Rule

Status = Literal["optimal", "feasible", "time_limit"]


@dataclass(frozen=True)
class LimitCost:
    name: str
    limit: float
    used: float | None  # in the limit's units; None for a ratio with nothing below the line
    binding: bool
    gain: float  # from raising the limit by one: in value or, under a target, in spend saved


@dataclass(frozen=True)
class Totals:
    value: float
    spend: float
    profit: float | None
    counts: np.ndarray  # of each offer
    rule: Rule
    limit_costs: tuple[LimitCost, ...]


@dataclass(frozen=True)
class Solution(Totals):
    choices: list[Any]  # a handle for each block
    bound: float  # no plan has more value or, under a target, less spend
    gap: float
    status: Status
    best_roi: float | None  # set when the ROI floor is out of reach, and the plan therefore empty


def solve(problem: Problem, limits: Limits, time_limit: float | None = None) -> Solution:
    """The best plan in whole customers. Raises `Infeasible` or `NoPlanFound` if it has none."""
    if time_limit is not None and not time_limit >= 0:
        raise ProblemError(f"time_limit is a number of seconds, not {time_limit}")
    if problem.weighted:
        raise ProblemError("rows with weights have no plan in whole customers. Relax the problem")
    deadline = np.inf if time_limit is None else time.monotonic() + time_limit
    program = program_of(problem, limits, whole=True)
    plan = best_plan(problem, program, deadline)
    if isinstance(plan, NoPlan):
        raise explain(problem, program.rows, plan.suspects, whole=True)

    bound, gap = proved_gap(problem, program, plan.relaxed.found, plan.totals, plan.bound)
    status: Status = "optimal"
    if gap > OPTIMAL_GAP:
        status = "time_limit" if time.monotonic() > deadline else "feasible"
    totals = summarize(problem, program, plan.relaxed.found, plan.totals)
    return Solution(
        **vars(replace(totals, counts=totals.counts.astype(np.int64))),
        choices=plan.choices,
        bound=bound if limits.target is None else 0.0 - bound,
        gap=gap,
        status=status,
        best_roi=None if totals.counts.any() else _roi_out_of_reach(problem, program),
    )


def relax(problem: Problem, limits: Limits) -> Totals:
    """The best plan when a customer may get a share of an offer. Honours weights."""
    program = program_of(problem, limits, whole=False)
    relaxed = find_prices(problem, program)
    if relaxed.found.ray is not None:
        raise explain(problem, program.rows, np.flatnonzero(relaxed.found.ray), whole=False)
    return summarize(problem, program, relaxed.found, relaxed.totals)


def proved_gap(
    problem: Problem, program: Program, found: Prices, totals: np.ndarray, bound: float
) -> tuple[float, float]:
    """The bound and the relative gap, with differences that are only rounding taken out."""
    reached = float(program.objective @ totals)
    size = abs(reached) + found.true_prices @ program.extent(totals)
    if bound - reached <= 1e-11 * size + (1e-11 + 1e-14 * problem.rows) * program.nudged.typical:
        return reached, 0.0
    return float(bound), float(bound - reached) / (abs(float(bound)) or abs(reached))


def summarize(problem: Problem, program: Program, found: Prices, totals: np.ndarray) -> Totals:
    prices = found.true_prices / program.scales
    priced = found.true_prices > 1e-12 * program.nudged.typical
    full = program.ceilings - program.usage(totals) <= 1e-9 * program.extent(totals)
    costs = tuple(
        LimitCost(
            row.name,
            row.limit,
            row.used(totals),
            bool(has_price or (is_full and row.per(totals) and row.limit)),
            float(row.sense * price * row.per(totals)) + 0.0 if has_price else 0.0,
        )
        for row, price, has_price, is_full in zip(program.rows, prices, priced, full, strict=True)
    )
    named = {row.name: float(price) for row, price in zip(program.rows, prices, strict=True)}
    return Totals(
        float(totals[VALUE]),
        float(totals[COST]),
        float(totals[PROFIT]) if "profit" in problem.ledger.amounts else None,
        problem.ledger.offer_counts(totals),
        Rule(problem.ledger, program.pricing(found.prices), found.splits, named),
        costs,
    )


def _roi_out_of_reach(problem: Problem, program: Program) -> float | None:
    for row in program.rows:
        if row.key == "min_roi":
            others = [other for other in program.rows if other is not row]
            best = best_ratio(problem, row, others, whole=True)
            return best if best is not None and best < row.limit else None
    return None
