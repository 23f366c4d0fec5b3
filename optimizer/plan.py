"""The best plan in whole customers for a program, rechecked on every customer."""

import math
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from optimizer.assign import assign
from optimizer.core import Rounded, round_plan
from optimizer.errors import NoPlanFound
from optimizer.ledger import EVERYONE
from optimizer.prices import Relaxed, optima, widen
from optimizer.problem import Problem
from optimizer.program import Program
from optimizer.sweep import Pricing, best_choices, recount
from optimizer.table import Table

RECHECK = 1e-10  # relative to a row's extent
HASTY_FROM = 50_000  # rows: below this, a pass costs less than a wasted search
WIDEN_GAP = 5e-5
WIDEST_CORE = 1_500_000  # columns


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


def best_plan(
    problem: Problem, program: Program, deadline: float = np.inf, nearby: Relaxed | None = None
) -> Plan | NoPlan:
    hasty = problem.rows >= HASTY_FROM
    for relaxed in optima(problem, program, hasty, nearby):
        if relaxed.moved is not None and (plan := _in_haste(problem, program, relaxed)):
            return plan
    return _with_care(problem, program, relaxed, deadline)


def _in_haste(problem: Problem, program: Program, relaxed: Relaxed) -> Plan | None:
    """A plan from unconfirmed prices and a short search, if its proved gap is small enough."""
    if (rounded := round_quickly(problem, program, relaxed)) is None:
        return None
    assert relaxed.screened is not None
    choices = assign(problem.crowd, relaxed.screened, rounded, problem.seed)
    plan = _audit(problem, program, relaxed, choices)
    allowed = _tolerated_gap(problem, relaxed) * program.size(plan.totals)
    close = plan.bound - program.objective @ plan.totals <= allowed
    return plan if close and not _excess(program, plan.totals).any() else None


def round_quickly(problem: Problem, program: Program, relaxed: Relaxed) -> Rounded | None:
    """None if a short search does not close the gap."""
    tolerated = _tolerated_gap(problem, relaxed)
    rounded = round_plan(relaxed, program, tolerated, deadline=-np.inf)
    return rounded if rounded.gap <= tolerated else None


def _with_care(
    problem: Problem, program: Program, relaxed: Relaxed, deadline: float
) -> Plan | NoPlan:
    if relaxed.found.ray is not None:
        return NoPlan(np.flatnonzero(relaxed.found.ray))
    relaxed, rounded = _round(problem, program, relaxed, deadline)
    proved = rounded.proved_loss

    for caution in (1e-9, 0.0):
        if not rounded.feasible:
            break
        screened = relaxed.screened or widen(problem.crowd, program, relaxed, 0).screened
        assert screened is not None
        choices = assign(problem.crowd, screened, rounded, problem.seed)
        plan = _audit(problem, program, relaxed, choices)
        if not (excess := _excess(program, plan.totals)).any():
            return replace(plan, bound=plan.bound - proved)
        if caution:  # huge amounts that cancel have hidden an excess: leave room for it
            lowered = program.ceilings - 2 * excess - caution * (excess > 0)
            rounded = round_plan(relaxed, replace(program, ceilings=lowered), 0.0, deadline)

    weights = np.zeros(problem.ledger.size)
    weights[problem.ledger.count_at(EVERYONE, 0)] = 1
    nobody = problem.workers.keep(partial(_choices, program.plain(weights)), problem.crowd.tables)
    plan = _audit(problem, program, relaxed, nobody)
    if not _excess(program, plan.totals).any():
        return plan
    if proved == np.inf:
        return NoPlan(np.arange(len(program.rows)))
    late = time.monotonic() > deadline
    raise NoPlanFound(
        "no plan was found before the search stopped, although the limits may allow one. "
        + ("Allow more time" if late else "Loosen the tightest limits a little")
    )


def _round(
    problem: Problem, program: Program, relaxed: Relaxed, deadline: float
) -> tuple[Relaxed, Rounded]:
    """Round, on a wider core if the first leaves a gap, as one very large customer can."""
    rounded = round_plan(relaxed, program, _tolerated_gap(problem, relaxed), deadline)
    if rounded.gap <= WIDEN_GAP or relaxed.complete or rounded.proved_loss == np.inf:
        return relaxed, rounded
    if rounded.feasible and time.monotonic() > deadline:
        return relaxed, rounded
    wider = widen(problem.crowd, program, relaxed, WIDEST_CORE // problem.ledger.options)
    second = round_plan(wider, program, WIDEN_GAP, deadline)
    proved = max(rounded.proved_loss, second.proved_loss)
    gain = program.objective @ (second.totals - rounded.totals)
    if second.feasible and (gain > 0 or not rounded.feasible):
        relaxed, rounded = wider, second
    return relaxed, replace(rounded, proved_loss=proved)


def _tolerated_gap(problem: Problem, relaxed: Relaxed) -> float:
    """Each binding limit splits a customer, and that is a larger part of a shorter list."""
    split = max(np.count_nonzero(relaxed.found.prices) / 7, 1)
    return float(np.clip(split / max(problem.rows, 1), 1e-6, WIDEN_GAP))


def _excess(program: Program, totals: np.ndarray) -> np.ndarray:
    excess = program.usage(totals) - program.ceilings
    return np.where(excess > RECHECK * program.extent(totals), excess, 0.0)


def _choices(pricing: Pricing, table: Table) -> np.ndarray:
    return best_choices(table, pricing)[0]


def _audit(problem: Problem, program: Program, relaxed: Relaxed, choices: list[Any]) -> Plan:
    """Add the plan up afresh, and prove a bound that owes nothing to samples or tie-breaks."""
    prices = relaxed.found.true_prices
    pricing = program.plain(program.objective - program.charges(prices))
    parts = problem.workers.map(partial(recount, pricing), problem.crowd.tables, choices)
    totals, scores = zip(*parts, strict=True)
    bound = math.fsum(scores) + float(prices @ program.ceilings)
    return Plan(choices, np.sum(totals, axis=0), bound, relaxed)
