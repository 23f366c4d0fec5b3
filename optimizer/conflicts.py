"""Which limits contradict each other, and the nearest values that would work."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from optimizer.core import OPTIMAL_GAP
from optimizer.errors import Infeasible, NoPlanFound
from optimizer.plan import NoPlan, best_plan
from optimizer.prices import find_prices
from optimizer.problem import Problem
from optimizer.program import build_program
from optimizer.rows import AT_MOST, Row, Terms

MOST_FILTERED = 30
MOST_NAMED = 8


def explain(problem: Problem, rows: Sequence[Row], suspects: np.ndarray, whole: bool) -> Infeasible:
    conflict = [rows[index] for index in suspects]
    for row in conflict.copy() if len(conflict) <= MOST_FILTERED else ():
        others = _without(conflict, row)
        if _is_impossible(problem, others, whole):
            conflict = others
    named = conflict[:MOST_NAMED]

    opening = "These limits contradict each other" if len(conflict) > 1 else "No plan can meet"
    lines = [f"{opening}: {_listed(conflict)}."]

    nearest = {row.name: nearest_limit(problem, row, _without(rows, row), whole) for row in named}
    remedies, lead = nearest, "The nearest value that works is"
    settles_all = len(conflict) == len(rows) or set(nearest.values()) != {None}
    if not settles_all:
        lead = "Other limits conflict as well. The nearest value that settles this conflict is"
        remedies = {
            row.name: nearest_limit(problem, row, _without(conflict, row), whole) for row in named
        }
    changes = []
    for row in named:
        if (limit := remedies[row.name]) is not None:
            given = _rests_on(problem, row, limit, rows, conflict, whole) if settles_all else []
            changes.append(
                _stated(row.name, limit) + (f" (given {_listed(given)})" if given else "")
            )
    lines.append(f"{lead} {', or '.join(changes)}." if changes else "Loosen several, or drop one.")
    return Infeasible(" ".join(lines), nearest)


def _stated(name: str, limit: float) -> str:
    return f"{name} = {limit:,.15g}"


def _listed(rows: Sequence[Row]) -> str:
    listed = ", ".join(_stated(row.name, row.limit) for row in rows[:MOST_NAMED])
    return listed + (f" and {len(rows) - MOST_NAMED:,} more" if len(rows) > MOST_NAMED else "")


def _rests_on(
    problem: Problem,
    row: Row,
    limit: float,
    rows: Sequence[Row],
    conflict: Sequence[Row],
    whole: bool,
) -> list[Row]:
    """The limits outside the conflict without which the row's nearest value would be nearer."""

    def is_nearer(others: Sequence[Row]) -> bool:
        reached = nearest_limit(problem, row, [*_without(conflict, row), *others], whole)
        return reached is not None and row.sense * (limit - reached) > OPTIMAL_GAP * abs(limit)

    needed = [other for other in rows if other not in conflict]
    if not needed or not is_nearer([]):
        return []
    # Limits of one sort, such as a budget for each segment, are tried together if there are many.
    names = [other.name if len(needed) <= MOST_NAMED else other.key for other in needed]
    sorts = dict(zip(needed, names, strict=True))
    for sort in dict.fromkeys(names):
        fewer = [other for other in needed if sorts[other] != sort]
        if fewer and not is_nearer(fewer):
            needed = fewer
    return needed


def nearest_limit(problem: Problem, row: Row, others: Sequence[Row], whole: bool) -> float | None:
    """The tightest value of the row's limit that a plan within the other rows can meet."""
    if row.per_total is None:
        totals = _best(problem, dict.fromkeys(row.totals, -row.sense), others, whole)
        reached = None if totals is None else row.used(totals)
    else:
        reached = best_ratio(problem, row, others, whole)
    if reached is None:
        return None
    # Rounded to the loose side, after dropping what is only rounding error.
    rounding = ROUND_CEILING if row.sense == AT_MOST else ROUND_FLOOR
    digits = min(max(6, len(f"{abs(reached):.2f}") - 1), 13)
    return float(Context(digits, rounding).create_decimal(f"{reached:.14g}")) + 0.0


def best_ratio(problem: Problem, row: Row, others: Sequence[Row], whole: bool) -> float | None:
    """The best value of a ratio row that the others allow, by Dinkelbach's method."""
    assert row.per_total is not None
    best, goal = None, {row.per_total: 1.0}
    for _ in range(40):
        totals = _best(problem, goal, others, whole)
        if totals is None or row.per(totals) <= 0:
            break
        ratio = float(totals[row.totals[0]]) / row.per(totals)
        if best is not None and row.sense * (best - ratio) <= 1e-9 * abs(best):
            break
        best, goal = ratio, {row.totals[0]: -row.sense, row.per_total: row.sense * ratio}
    return best


def _best(problem: Problem, goal: Terms, rows: Sequence[Row], whole: bool) -> np.ndarray | None:
    program = build_program(problem, goal, rows, whole)
    if not whole:
        relaxed = find_prices(problem, program)
        return relaxed.totals if relaxed.found.ray is None else None
    try:
        plan = best_plan(problem, program)
    except NoPlanFound:
        return None
    return None if isinstance(plan, NoPlan) else plan.totals


def _is_impossible(problem: Problem, rows: Sequence[Row], whole: bool) -> bool:
    program = build_program(problem, {0: 1.0}, rows, whole)
    if not whole or problem.sampled:
        return find_prices(problem, program).found.ray is not None
    try:
        return isinstance(best_plan(problem, program), NoPlan)
    except NoPlanFound:
        return False


def _without(rows: Sequence[Row], row: Row) -> list[Row]:
    return [other for other in rows if other is not row]
