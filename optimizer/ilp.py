"""Columns as an integer program in PuLP: solved by HiGHS for a small core, or exported whole."""

import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from optimizer.columns import Columns, columns_of
from optimizer.errors import ProblemError
from optimizer.limits import Limits
from optimizer.problem import Problem
from optimizer.program import program_of
from optimizer.search import Search
from optimizer.table import Table, stack

if TYPE_CHECKING:
    import pulp

MOST_EXPORTED = 5_000_000  # variables; PuLP takes about a kilobyte for each


def call_solver(search: Search, enough: float, deadline: float, effort: int) -> float:
    """Improve the plan with HiGHS. Returns a bound on its value, -inf if there is no plan.

    `effort` caps nodes × columns: a count and not a time, so the plan is the same on any machine.
    """
    nodes = effort // (len(search.amounts) + 100)
    bound, answer = _solve(search, search.ceilings, enough, deadline, nodes)
    if answer is not None and not search.adopt(answer):
        excess = search.columns.usage(answer, len(search.ceilings)) - search.ceilings
        if (excess > 0).any():  # within the solver's tolerance, but not within the limit
            lowered = search.ceilings - np.where(excess > 0, 10 * excess + 1e-7, 0.0)
            _, answer = _solve(search, lowered, enough, deadline, nodes)
            if answer is not None:
                search.adopt(answer)
    # A solver that rules out a plan in hand has proved nothing.
    return np.inf if search.feasible and bound < search.value - enough else bound


def _solve(
    search: Search, ceilings: np.ndarray, enough: float, deadline: float, nodes: int
) -> tuple[float, np.ndarray | None]:
    import highspy
    import pulp

    columns = search.columns
    unit = float(np.abs(columns.gains).max()) * 1e-3 or 1.0
    model, variables = _model(
        columns._replace(gains=columns.gains / unit),
        [f"x{column}" for column in range(len(columns.gains))],
        {f"r{row}": ceiling for row, ceiling in enumerate(ceilings)},
        maximize=False,
    )
    solver = pulp.HiGHS(
        msg=False,
        timeLimit=None if deadline == np.inf else max(deadline - time.monotonic(), 1e-3),
        gapRel=0.0,
        gapAbs=enough / unit,
        mip_max_nodes=nodes,
        mip_feasibility_tolerance=1e-9,
    )
    model.solve(solver)
    # A proof rests on the solver's own status and bound, not on PuLP's reading of them.
    highs: Any = model.solverModel
    if highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
        return -np.inf, None
    info = highs.getInfo()
    bound = -info.mip_dual_bound * unit if np.isfinite(info.mip_dual_bound) else np.inf
    if info.primal_solution_status != highspy.kSolutionStatusFeasible:
        return np.inf, None
    amounts = np.round(np.array([variable.varValue for variable in variables], np.float64))
    whole = np.array_equal(np.bincount(columns.kinds, amounts), columns.supply)
    return bound, amounts if whole and amounts.min() >= 0 else None


def export(problem: Problem, limits: Limits, path: str | Path) -> None:
    """Write the whole integer program, as LP or MPS by the file's suffix."""
    path = Path(path)
    if path.suffix.lower() not in (".lp", ".mps"):
        raise ProblemError(f"{path.name} must end in .lp or .mps")
    if problem.rows * problem.ledger.options > MOST_EXPORTED:
        raise ProblemError(
            f"{problem.rows:,} customers × {problem.ledger.options} options are too many to "
            f"export: the most is {MOST_EXPORTED:,} variables. Export a sample of the list"
        )
    program = program_of(problem, limits, whole=True)
    table = stack(problem.workers.map(_unmerged, problem.crowd.tables))
    columns = columns_of(table, program)
    columns = columns._replace(entries=columns.entries * program.scales[columns.rows])
    names = [
        f"x_{row}_{'none' if offer < 0 else offer}"
        for row, offer in zip(columns.kinds.tolist(), columns.offers.tolist(), strict=True)
    ]
    ceilings = {
        f"limit_{index}_{re.sub('[^A-Za-z0-9]+', '_', row.name)[:80]}": row.ceiling(whole=True)
        for index, row in enumerate(program.rows)
    }
    model, _ = _model(columns, names, ceilings, maximize=limits.target is None)
    if path.suffix.lower() == ".lp":
        model.writeLP(str(path))
    else:
        model.writeMPS(str(path), with_objsense=True)


def _unmerged(table: Table) -> Table:
    return table.take(np.arange(table.rows), np.zeros(table.rows, np.uint64), np.ones(table.rows))


def _model(
    columns: Columns, names: list[str], ceilings: dict[str, float], maximize: bool
) -> tuple[pulp.LpProblem, list[Any]]:
    """Maximize the gains of the columns, or minimize their negative."""
    import pulp

    model = pulp.LpProblem("liftplan", pulp.LpMaximize if maximize else pulp.LpMinimize)
    gains = (columns.gains if maximize else -columns.gains).tolist()
    kinds, supply = columns.kinds.tolist(), columns.supply.tolist()
    starts, rows, entries = columns.starts.tolist(), columns.rows.tolist(), columns.entries.tolist()
    variables = []
    by_kind: dict[int, list[tuple[Any, float]]] = {}
    by_row: list[list[tuple[Any, float]]] = [[] for _ in ceilings]
    for column, name in enumerate(names):
        variable = model.add_variable(name, 0, supply[kinds[column]], "Integer")
        variables.append(variable)
        by_kind.setdefault(kinds[column], []).append((variable, 1.0))
        for at in range(starts[column], starts[column + 1]):
            by_row[rows[at]].append((variable, entries[at]))
    model += _sum(zip(variables, gains, strict=True))
    for (name, ceiling), terms in zip(ceilings.items(), by_row, strict=True):
        if terms or ceiling < 0:
            model += _sum(terms) <= float(ceiling), name
    for kind, terms in by_kind.items():
        model += _sum(terms) == supply[kind], f"customer_{kind}"
    return model, variables


def _sum(terms: Iterable[tuple[Any, float]]) -> pulp.LpAffineExpression:
    import pulp

    return pulp.lpSum(variable * coefficient for variable, coefficient in terms)
