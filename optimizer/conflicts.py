"""Which limits contradict each other, and the nearest values that would work."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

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

    listed = ", ".join(f"{row.name} = {row.limit:,.10g}" for row in named)
    if len(conflict) > len(named):
        listed += f" and {len(conflict) - len(named):,} more"
    opening = "These limits contradict each other" if len(conflict) > 1 else "No plan can meet"
    lines = [f"{opening}: {listed}."]

    nearest = {row.name: nearest_limit(problem, row, _without(rows, row), whole) for row in named}
    remedies, lead = nearest, "The nearest value that works is"
    if all(limit is None for limit in nearest.values()) and len(conflict) < len(rows):
        lead = "Other limits conflict as well. The nearest value that settles this conflict is"
        remedies = {
            row.name: nearest_limit(problem, row, _without(conflict, row), whole) for row in named
        }
    changes = [f"{name} = {limit:,.12g}" for name, limit in remedies.items() if limit is not None]
    lines.append(f"{lead} {', or '.join(changes)}." if changes else "Loosen several, or drop one.")
    return Infeasible(" ".join(lines), nearest)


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
    digits = max(6, len(f"{abs(reached):.2f}") - 1)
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
