"""The allocator on your own numbers: a plan, a frontier, a rule for new customers, an export."""

# Without this, inspect.signature fails on the types that are imported only for checking.
from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from liftplan.allocation_inputs import (
    Details,
    Grid,
    Options,
    read_customers,
    read_problem,
    refuse_unknown,
)
from optimizer.blocks import Block
from optimizer.errors import ProblemError
from optimizer.frontier import frontier as trace_frontier
from optimizer.ilp import export
from optimizer.rule import Rule
from optimizer.solve import LimitCost, Status, solve

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class AllocationRule:
    """A plan as a rule for customers that it has not seen. It meets the limits on average.

    Give it the same kinds of input that the plan had, such as `profit` and `segments`.
    """

    _rule: Rule = field(repr=False)

    def choose(self, value: Any, cost: Any, **details: Unpack[Details]) -> np.ndarray:
        """Each customer's offer as a column number, or -1."""
        return self._rule.choose(self._block(value, cost, details)).astype(np.int64)

    def shares(self, value: Any, cost: Any, **details: Unpack[Details]) -> np.ndarray:
        """Customers × offers: the chance of each, which is 0 or 1 except in ties."""
        return self._rule.shares(self._block(value, cost, details))

    def state(self) -> dict[str, Any]:
        """The rule as JSON values, for `AllocationRule.restore`."""
        return self._rule.state()

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        return cls(Rule.restore(state))

    def _block(self, value: Any, cost: Any, details: Details) -> Block:
        refuse_unknown(details, Details)
        offers = list(self._rule.offers)
        if hasattr(value, "columns") and sorted(map(str, value.columns)) == sorted(offers):
            value = value.iloc[:, [list(map(str, value.columns)).index(name) for name in offers]]
        grid, block, _ = read_customers(value, cost, details, self._rule.segment_labels)
        had_names = offers != Grid(0, tuple(range(len(offers))), None, False).names
        if grid.named and had_names and grid.names != offers:
            raise ProblemError(f"value has the columns {grid.names}, and the plan had {offers}")
        return block


@dataclass(frozen=True)
class Allocation:
    """Who gets what, and how far from the best possible that is proved to be at most."""

    choice: np.ndarray = field(repr=False)  # a column number for each customer, -1 for no offer
    value: float
    spend: float
    profit: float | None
    counts: np.ndarray  # customers who get each offer
    bound: float  # no plan has more value or, under a target, less spend
    gap: float
    status: Status
    best_roi: float | None  # set when `min_roi` is out of reach, and the plan therefore empty
    rule: AllocationRule = field(repr=False)
    _limit_costs: tuple[LimitCost, ...] = field(repr=False)
    _grid: Grid = field(repr=False)

    @property
    def roi(self) -> float | None:
        return _roi(self.profit, self.spend)

    @property
    def offer(self) -> pd.Series:
        """Each customer's offer by its label, missing for none."""
        import pandas as pd

        labels = pd.Categorical.from_codes(self.choice, list(self._grid.offers))
        return pd.Series(labels, index=self._grid.index, name="offer")

    @property
    def limit_costs(self) -> pd.DataFrame:
        """Each limit, how much of it is used, whether it binds, and the gain from one more unit."""
        import pandas as pd

        columns = [column.name for column in fields(LimitCost)]
        return pd.DataFrame(map(asdict, self._limit_costs), columns=columns).set_index("name")


def allocate(
    value: Any, cost: Any, *, time_limit: float | None = None, **options: Unpack[Options]
) -> Allocation:
    """Give each customer at most one offer, for the most value within the limits.

    Amounts are customers × offers arrays or DataFrames, each over sending nothing. All but `value`
    may also be one number per offer, or a single number.

    Args:
        value: What is to be maximized, such as extra conversions.
        cost: The expected spend.
        time_limit: Seconds after which the best plan so far is returned, with its true gap.
        budget: The most to spend.
        profit, min_roi: A floor on total profit ÷ total spend.
        stock: The most customers for each offer, as a list (None for no limit) or a dict.
        max_contacts: The most customers who get any offer.
        face_value, max_face_value: A cap on the face value issued.
        conversions, max_cost_per_conversion: A cap on spend ÷ `conversions` (`value` if left out).
        segments, segment_limits: Columns of labels, and a list of `SegmentLimit` on them.
        eligible: False where a customer may not get an offer.
        pinned: For each customer, an offer that they must get, -1 for none, or None for free.
        target: Find the least spend whose value reaches this, instead.
        seed: Decides which of several identical customers get an offer.
        threads: One per core if left out. The plan does not depend on it.
        cluster: A Dask client, a scheduler's address or "local", to work there instead.

    Raises:
        ProblemError: The input is malformed.
        Infeasible: The limits contradict each other. Names them and the nearest that work.
        NoPlanFound: The search stopped with no plan, although one may exist.
    """
    with read_problem(value, cost, options) as (grid, problem, limits):
        solution = solve(problem, limits, time_limit)
        choices = problem.workers.map(np.asarray, solution.choices)
    return Allocation(
        np.concatenate(choices, dtype=np.int64),
        solution.value,
        solution.spend,
        solution.profit,
        solution.counts,
        solution.bound,
        solution.gap,
        solution.status,
        solution.best_roi,
        AllocationRule(solution.rule),
        solution.limit_costs,
        grid,
    )


def frontier(
    value: Any, cost: Any, budgets: Iterable[float], **options: Unpack[Options]
) -> pd.DataFrame:
    """The best plan's totals at each budget, under the other limits of `allocate`.

    One row per budget: `feasible`, `value`, `spend`, `profit`, `roi`, `bound`, `gap`, and a
    `count_<offer>` for each offer.
    """
    import pandas as pd

    for name in ("budget", "target"):
        if options.get(name) is not None:
            raise ProblemError(f"a frontier varies the budget, so it takes no {name}")
    with read_problem(value, cost, options) as (grid, problem, limits):
        points = trace_frontier(problem, limits, list(budgets))
    totals = ["value", "spend", "profit", "roi", "bound", "gap"]
    counts: list[Hashable] = [f"count_{offer}" for offer in grid.offers]
    rows = [
        vars(point)
        | {"roi": _roi(point.profit, point.spend)}
        | ({} if point.counts is None else dict(zip(counts, point.counts, strict=True)))
        for point in points
    ]
    table = pd.DataFrame(rows, columns=["budget", "feasible", *totals, *counts])
    return table.astype(dict.fromkeys(totals, float) | dict.fromkeys(counts, "Int64"))


def export_ilp(value: Any, cost: Any, path: str | Path, **options: Unpack[Options]) -> None:
    """Write the whole integer program that `allocate` solves, as a .lp or .mps file.

    `x_12_3` is 1 if the customer in row 12 gets the offer in column 3, both counted from 0.
    """
    with read_problem(value, cost, options) as (_, problem, limits):
        export(problem, limits, path)


def _roi(profit: float | None, spend: float | None) -> float | None:
    return profit / spend if profit is not None and spend else None
