"""The best plan in whole customers for a program, rechecked on every customer."""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from optimizer.assign import assign
from optimizer.core import round_plan
from optimizer.errors import NoPlanFound
from optimizer.ledger import EVERYONE
from optimizer.prices import Relaxed, find_prices, widen
from optimizer.problem import Problem
from optimizer.program import Program
from optimizer.sweep import Pricing, best_choices, totals_of
from optimizer.table import Table

RECHECK = 1e-10  # relative to a row's extent
MOST_WIDENED = 100_000  # rows


@dataclass(frozen=True)
class Plan:
    choices: list[Any]
    totals: np.ndarray
    bound: float  # on the program's objective
    relaxed: Relaxed


@dataclass(frozen=True)
class NoPlan:
    """It is proved that there is none."""

    suspects: np.ndarray  # rows that are enough to rule every plan out


def best_plan(problem: Problem, program: Program, deadline: float = np.inf) -> Plan | NoPlan:
    relaxed = find_prices(problem, program)
    if relaxed.found.ray is not None:
        return NoPlan(np.flatnonzero(relaxed.found.ray))
    rounded = round_plan(relaxed, program, problem.rows, deadline)
    if not rounded.feasible and not relaxed.complete and problem.rows <= MOST_WIDENED:
        relaxed = widen(problem.crowd, program, relaxed)
        rounded = round_plan(relaxed, program, problem.rows, deadline)
    if rounded.proved_loss == np.inf:
        return NoPlan(np.arange(len(program.rows)))

    if rounded.feasible:
        screened = relaxed.screened or widen(problem.crowd, program, relaxed).screened
        assert screened is not None
        plan = _audit(
            problem, program, relaxed, assign(problem.crowd, screened, rounded, problem.seed)
        )
        if _holds(program, plan.totals):
            return replace(plan, bound=plan.bound - rounded.proved_loss)

    weights = np.zeros(problem.ledger.size)
    weights[problem.ledger.count_at(EVERYONE, 0)] = 1
    nobody = problem.workers.keep(partial(_choices, program.plain(weights)), problem.crowd.tables)
    plan = _audit(problem, program, relaxed, nobody)
    if _holds(program, plan.totals):
        return plan
    remedy = (
        "Allow more time" if time.monotonic() > deadline else "Loosen the tightest limits a little"
    )
    raise NoPlanFound(
        "no plan was found before the search stopped, although the limits may allow one. " + remedy
    )


def _holds(program: Program, totals: np.ndarray) -> bool:
    excess = program.usage(totals) - program.ceilings
    return bool(np.all(excess <= RECHECK * program.extent(totals)))


def _choices(pricing: Pricing, table: Table) -> np.ndarray:
    return best_choices(table, pricing)[0]


def _audit(problem: Problem, program: Program, relaxed: Relaxed, choices: list[Any]) -> Plan:
    """Add the plan up afresh, and prove a bound that owes nothing to samples or tie-breaks."""
    prices = relaxed.found.true_prices
    pricing = program.plain(program.objective - program.charges(prices))
    parts = problem.workers.map(partial(_add_both, pricing), problem.crowd.tables, choices)
    totals, best = sum(parts)
    bound = program.objective @ best + prices @ (program.ceilings - program.usage(best))
    return Plan(choices, totals, float(bound), relaxed)


def _add_both(pricing: Pricing, table: Table, choices: np.ndarray) -> np.ndarray:
    size = len(pricing.weights)
    return np.array([totals_of(table, each, size) for each in (choices, _choices(pricing, table))])
