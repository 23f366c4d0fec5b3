"""Choose at most one option from each of a few families, within linear limits."""

import numpy as np
from scipy import sparse

_GAP = 0.003
_MOST_NODES = 200  # a count, not a time, so that the choice is the same on any machine
_ATTEMPTS = 3


def pack(
    gains: np.ndarray, family: np.ndarray, usage: np.ndarray, room: np.ndarray
) -> np.ndarray | None:
    """The options to take, given options × limits `usage`. None if no choice was found to fit."""
    unit = np.maximum(np.abs(usage).max(axis=0, initial=0), np.abs(room))
    usage, room = (values / np.where(unit > 0, unit, 1) for values in (usage, room))
    tightened = room.copy()
    for _ in range(_ATTEMPTS if len(gains) else 0):
        taken = _solve(gains / (np.abs(gains).max() or 1), family, usage, tightened)
        if taken is None:
            break
        excess = usage[taken].sum(axis=0) - room
        if (excess <= 1e-12).all():
            return taken
        # Within the solver's tolerance, but not within the limit.
        tightened -= np.where(excess > 1e-12, excess + 1e-5, 0)
    return np.empty(0, int) if (room >= 0).all() else None


def _solve(
    gains: np.ndarray, family: np.ndarray, usage: np.ndarray, room: np.ndarray
) -> np.ndarray | None:
    import highspy

    count = len(gains)
    families = family == np.unique(family)[:, None]
    rows = sparse.csr_array(np.vstack([usage.T, families]))
    ceilings = np.concatenate([room, np.ones(len(families))])
    solver = highspy.Highs()
    options: dict[str, bool | float | str] = {
        "output_flag": False,
        "mip_rel_gap": _GAP,
        "mip_max_nodes": _MOST_NODES,
        "presolve": "off",
    }
    for name, value in options.items():
        solver.setOptionValue(name, value)
    everything = np.arange(count, dtype=np.int32)
    solver.addVars(count, np.zeros(count), np.ones(count))
    solver.changeColsCost(count, everything, -gains)
    solver.changeColsIntegrality(count, everything, np.ones(count, np.uint8))
    floors = np.full(len(ceilings), -np.inf)
    solver.addRows(len(floors), floors, ceilings, rows.nnz, rows.indptr, rows.indices, rows.data)
    solver.run()
    if solver.getInfo().primal_solution_status != highspy.kSolutionStatusFeasible:
        return None
    return np.flatnonzero(np.array(solver.getSolution().col_value) > 0.5)
