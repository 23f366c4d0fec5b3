"""Columns as an integer program in PuLP: solved by HiGHS for a small core, or exported whole."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from optimizer.columns import Columns, columns_of
from optimizer.errors import ProblemError
from optimizer.limits import Limits
from optimizer.problem import Problem
from optimizer.program import program_of
from optimizer.table import Table, stack

if TYPE_CHECKING:
    import pulp

MOST_NODES = 2_000  # a count, not a time, so that the plan is the same on any machine
MOST_EXPORTED = 5_000_000  # variables; PuLP takes about a kilobyte for each


@dataclass(frozen=True)
class Answer:
    amounts: np.ndarray | None  # not to be trusted until rechecked
    gain_bound: float  # on the gain over the starting plan; -inf if there is no plan


def solve_core(
    columns: Columns,
    free: np.ndarray,
    start: np.ndarray,
    spare: np.ndarray,
    enough: float,
    seconds: float | None,
) -> Answer:
    """Reshuffle the customers that `start` has in the `free` columns, within the rows' spare."""
    import highspy
    import pulp

    held = np.where(free, start, 0.0)
    supply = np.bincount(columns.kinds, held, len(columns.supply))
    ceilings = spare + columns.usage(held, len(spare))
    unit = float(np.abs(columns.gains[free]).max()) * 1e-3 or 1.0
    scaled = columns._replace(gains=columns.gains / unit, supply=supply)
    names = {column: f"x{column:09d}" for column in np.flatnonzero(free).tolist()}
    model, variables = _model(scaled, names, {f"r{r}": c for r, c in enumerate(ceilings)}, False)
    model.solve(
        pulp.HiGHS(
            msg=False,
            timeLimit=seconds,
            gapRel=0.0,
            gapAbs=enough / unit,
            mip_max_nodes=MOST_NODES,
            mip_feasibility_tolerance=1e-9,
        )
    )
    # PuLP's statuses differ between versions and can call a timed-out point a solution.
    solver = model.solverModel
    if solver.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
        return Answer(None, -np.inf)
    info = solver.getInfo()
    bound = -info.mip_dual_bound * unit - columns.gains @ held
    if not np.isfinite(bound):
        bound = np.inf
    if info.primal_solution_status != highspy.kSolutionStatusFeasible:
        return Answer(None, bound)
    amounts = start.copy()
    amounts[free] = np.round([variable.varValue for variable in variables.values()])
    whole = np.array_equal(np.bincount(columns.kinds, amounts, len(supply)), columns.supply)
    return Answer(amounts if whole else None, bound)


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
    names = {
        column: f"x_{row}_{'none' if offer < 0 else offer}"
        for column, (row, offer) in enumerate(zip(columns.kinds, columns.offers, strict=True))
    }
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
    columns: Columns, names: dict[int, str], ceilings: dict[str, float], maximize: bool
) -> tuple["pulp.LpProblem", dict[int, Any]]:
    """Maximize the gains of the named columns, or minimize their negative."""
    import pulp

    model = pulp.LpProblem("liftplan", pulp.LpMaximize if maximize else pulp.LpMinimize)
    gains = (columns.gains if maximize else -columns.gains).tolist()
    kinds, supply = columns.kinds.tolist(), columns.supply.tolist()
    starts, rows, entries = columns.starts.tolist(), columns.rows.tolist(), columns.entries.tolist()
    variables = {}
    by_kind: dict[int, list[tuple[Any, float]]] = {}
    by_row: list[list[tuple[Any, float]]] = [[] for _ in ceilings]
    for column, name in names.items():
        variable = model.add_variable(name, 0, supply[kinds[column]], pulp.LpInteger)
        variables[column] = variable
        by_kind.setdefault(kinds[column], []).append((variable, 1.0))
        for at in range(starts[column], starts[column + 1]):
            by_row[rows[at]].append((variable, entries[at]))
    model += _sum([(variable, gains[column]) for column, variable in variables.items()])
    for (name, ceiling), terms in zip(ceilings.items(), by_row, strict=True):
        if terms or ceiling < 0:
            model += _sum(terms) <= float(ceiling), name
    for kind, terms in by_kind.items():
        model += _sum(terms) == supply[kind], f"customer_{kind}"
    return model, variables


def _sum(terms: list[tuple[Any, float]]) -> "pulp.LpAffineExpression":
    import pulp

    return pulp.lpSum(variable * coefficient for variable, coefficient in terms)
