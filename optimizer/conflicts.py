"""Which limits contradict each other, and the nearest values that would work."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from optimizer.core import OPTIMAL_GAP
from optimizer.errors import Infeasible, NoPlanFound
from optimizer.ledger import VALUE
from optimizer.plan import NoPlan, best_plan
from optimizer.prices import find_prices
from optimizer.problem import Problem
from optimizer.program import build_program, goal_of
from optimizer.rows import AT_MOST, Row, Terms

MOST_FILTERED = 30
MOST_REMEDIES = 8
MOST_CONFLICTS = 4
MARGINS = (0.0, 1e-6, 1e-4, 1e-2)  # tried in turn, since a plan at the very edge is hard to find


def explain(problem: Problem, rows: Sequence[Row], suspects: np.ndarray, whole: bool) -> Infeasible:
    conflict = _needed(problem, [rows[index] for index in suspects], whole)
    named = conflict[:MOST_REMEDIES]
    nearest = {row.name: _working_limit(problem, row, rows, whole) for row in named}
    if len(conflict) == len(rows) or set(nearest.values()) != {None}:
        changes = [
            _stated(row.name, limit) + _given(_rests_on(problem, row, limit, rows, conflict, whole))
            for row in named
            if (limit := nearest[row.name]) is not None
        ]
        return Infeasible(_told(conflict, "that works", changes), nearest)

    # No single change is enough, so each conflict is told with what would settle it alone.
    accounts: list[str] = []
    rest = list(rows)
    while conflict and len(accounts) < MOST_CONFLICTS:
        named = conflict[:MOST_REMEDIES]
        limits = {row.name: _working_limit(problem, row, conflict, whole) for row in named}
        changes = [_stated(name, limit) for name, limit in limits.items() if limit is not None]
        accounts.append(_told(conflict, "that settles this", changes))
        nearest |= dict.fromkeys(limits)
        rest = [row for row in rest if row not in conflict]
        conflict = _needed(problem, _suspects(problem, rest, whole), whole)
    if conflict or len(accounts) == 1:
        accounts.append("Other limits conflict as well.")
    return Infeasible(" ".join(accounts), nearest)


def _needed(problem: Problem, conflict: list[Row], whole: bool) -> list[Row]:
    """The conflict less each row that it stands without."""
    for row in conflict.copy() if 1 < len(conflict) <= MOST_FILTERED else ():
        if _suspects(problem, others := _without(conflict, row), whole):
            conflict = others
    return conflict


def _told(conflict: Sequence[Row], that: str, changes: Sequence[str]) -> str:
    opening = "These limits contradict each other" if len(conflict) > 1 else "No plan can meet"
    remedy = f"The nearest value {that} is {', or '.join(changes)}."
    return f"{opening}: {_listed(conflict)}. {remedy if changes else 'Loosen several of them.'}"


def _stated(name: str, limit: float) -> str:
    return f"{name} = {limit:.15g}"


def _given(rows: Sequence[Row]) -> str:
    return f" (given {_listed(rows)})" if rows else ""


def _listed(rows: Sequence[Row]) -> str:
    """Names them all. One limit on several values of a segment column is stated once."""
    labels: dict[tuple[str, float], list[str]] = {}
    for row in rows:
        stem, _, label = row.name.partition(" is ")
        labels.setdefault((stem, row.limit), []).append(label)
    return ", ".join(
        _stated(f"{stem} is {' or '.join(each)}" if any(each) else stem, limit)
        for (stem, limit), each in labels.items()
    )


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
        reached = _tightest(problem, row, [*_without(conflict, row), *others], whole)
        return reached is not None and row.sense * (limit - reached) > OPTIMAL_GAP * abs(limit)

    needed = [other for other in rows if other not in conflict]
    if not needed or not is_nearer([]):
        return []
    # Limits of one sort, such as a budget for each segment, are tried together if there are many.
    names = [other.name if len(needed) <= MOST_REMEDIES else other.key for other in needed]
    sorts = dict(zip(needed, names, strict=True))
    for sort in dict.fromkeys(names):
        fewer = [other for other in needed if sorts[other] != sort]
        if fewer and not is_nearer(fewer):
            needed = fewer
    return needed


def _working_limit(problem: Problem, row: Row, rows: Sequence[Row], whole: bool) -> float | None:
    """The nearest value of the row's limit with which the solver is seen to find a plan."""
    reached = _tightest(problem, row, _without(rows, row), whole)
    if reached is None:
        return None
    for margin in MARGINS:
        limit = _rounded_loosely(row, reached + row.sense * margin * abs(reached))
        changed = [replace(row, limit=limit) if other is row else other for other in rows]
        if _best(problem, goal_of(changed), changed, whole) is not None:
            return limit
    return None


def _tightest(problem: Problem, row: Row, others: Sequence[Row], whole: bool) -> float | None:
    """The tightest value of the row's limit that a plan within the other rows can meet."""
    if row.per_total is not None:
        return best_ratio(problem, row, others, whole)
    totals = _best(problem, dict.fromkeys(row.totals, -row.sense), others, whole)
    return None if totals is None else row.used(totals)


def _rounded_loosely(row: Row, limit: float) -> float:
    """To six digits or to cents, after dropping what is only rounding error."""
    rounding = ROUND_CEILING if row.sense == AT_MOST else ROUND_FLOOR
    digits = min(max(6, len(f"{abs(limit):.2f}") - 1), 13)
    return float(Context(digits, rounding).create_decimal(f"{limit:.14g}")) + 0.0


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
    try:  # the first plan for a long list is near enough to the best
        plan = best_plan(problem, program, deadline=-np.inf if problem.sampled else np.inf)
    except NoPlanFound:
        return None
    return None if isinstance(plan, NoPlan) else plan.totals


def _suspects(problem: Problem, rows: Sequence[Row], whole: bool) -> list[Row]:
    """Rows that are proved to rule every plan out, or none."""
    program = build_program(problem, {VALUE: 1.0}, rows, whole)
    if not whole or problem.sampled:
        ray = find_prices(problem, program).found.ray
        return [] if ray is None else [rows[index] for index in np.flatnonzero(ray).tolist()]
    try:
        plan = best_plan(problem, program)
    except NoPlanFound:
        return []
    return [rows[index] for index in plan.suspects] if isinstance(plan, NoPlan) else []


def _without(rows: Sequence[Row], row: Row) -> list[Row]:
    return [other for other in rows if other is not row]
