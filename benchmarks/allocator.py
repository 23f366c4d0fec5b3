"""The allocator's whole public call, side by side with grf-labs/maq and with PuLP.

    python -m benchmarks.allocator [peer] [pulp] [scale] [awkward] [start]

Where grf-labs/maq cannot be imported, one stable argsort of the values stands in for it. The `maq`
on PyPI is another package. Times are medians of alternating warm runs, under default settings.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import liftplan

MILLION = 1_000_000
PULP_SECONDS = 60
FIRST_CALL = """
import time
started = time.perf_counter()
import numpy as np, liftplan
random = np.random.default_rng(0)
liftplan.allocate(random.normal(1, 1, (10_000, 5)), random.uniform(1, 2, (10_000, 5)), budget=2000)
print(time.perf_counter() - started)
"""


def coupons(rows: int, offers: int = 5, seed: int = 0) -> dict[str, np.ndarray]:
    """Extra conversions, spend and profit for a ladder of coupons that are paid on redemption."""
    random = np.random.default_rng(seed)
    face = np.linspace(2, 10, offers)
    baseline = random.beta(2, 18, (rows, 1))
    value = random.normal(0.02, 0.02, (rows, 1)) * np.sqrt(face / 5)
    value += random.normal(0, 0.005, (rows, offers))
    cost = 0.02 + face * np.maximum(baseline + value, 0)
    profit = random.lognormal(2.7, 0.6, (rows, 1)) * value - cost
    return {"value": value, "cost": cost, "profit": profit}


def budget_only(rows: int, offers: int = 5) -> dict[str, Any]:
    amounts = coupons(rows, offers)
    return {"value": amounts["value"], "cost": amounts["cost"], "budget": 0.15 * rows}


def with_roi(rows: int) -> dict[str, Any]:
    return coupons(rows) | {"budget": 0.15 * rows, "min_roi": 0.8}


def with_roi_and_stock(rows: int) -> dict[str, Any]:
    return with_roi(rows) | {"stock": [rows // 5, rows // 10, None, None, None]}


def race(*calls: Callable[[], Any], repeats: int = 5) -> tuple[np.ndarray, list[Any]]:
    """Each call's median seconds, and what it returned."""
    results = [call() for call in calls]
    seconds = np.empty((repeats, len(calls)))
    for repeat, position in np.ndindex(seconds.shape):
        started = time.perf_counter()
        calls[position]()
        seconds[repeat, position] = time.perf_counter() - started
    return np.median(seconds, axis=0), results


def allocating(case: dict[str, Any]) -> Callable[[], Any]:
    return partial(liftplan.allocate, **case)


def report(name: str, seconds: float, gap: float | None = None, remark: str = "") -> None:
    proved = "" if gap is None else f"gap {gap:.0e}"
    print(f"{name:<36}{seconds:9.4f} s  {proved:<11}{remark}", flush=True)


def peer() -> None:
    case = budget_only(MILLION)
    value, cost = case["value"], case["cost"]
    try:
        from maq import MAQ
    except ImportError:
        name = "argsort"
        to_budget = whole_path = partial(np.argsort, value, axis=None, kind="stable")
    else:
        name = "maq"
        to_budget = partial(MAQ(budget=case["budget"] / MILLION).fit, value, cost, value)
        whole_path = partial(MAQ().fit, value, cost, value)
    budgets = np.linspace(0.02, 1, 50) * liftplan.allocate(value, cost).spend
    seconds, (fitted, _, plan, limited, curve) = race(
        to_budget,
        whole_path,
        allocating(case),
        allocating(with_roi_and_stock(MILLION)),
        partial(liftplan.frontier, value, cost, budgets),
        repeats=11,
    )
    assert limited.limit_costs["binding"].all(), limited.limit_costs
    if name == "maq":
        theirs = fitted.average_gain(case["budget"] / MILLION)[0] * MILLION
        assert abs(theirs / plan.value - 1) < 1e-6, (theirs, plan.value)
    report(f"{name}, 1M × 5, to the budget", seconds[0])
    report(f"{name}, whole path", seconds[1])
    report("budget only", seconds[2], plan.gap, f"{seconds[0] / seconds[2]:.1f}× {name}")
    report("budget, ROI, stock", seconds[3], limited.gap, f"{seconds[0] / seconds[3]:.1f}× {name}")
    report("50 budgets", seconds[4], curve["gap"].max(), f"{seconds[1] / seconds[4]:.1f}× the path")


def pulp_whole() -> None:
    import pulp

    case = with_roi(20_000)
    (ours,), (plan,) = race(allocating(case))
    started = time.perf_counter()
    model = pulp.LpProblem("whole", pulp.LpMaximize)
    rows, offers = case["value"].shape
    gets = [model.add_variable(f"x{cell}", 0, 1, pulp.LpInteger) for cell in range(rows * offers)]

    def total(amounts: np.ndarray) -> Any:
        return pulp.lpSum(x * a for x, a in zip(gets, amounts.ravel().tolist(), strict=True))

    model += total(case["value"])
    model += total(case["cost"]) <= case["budget"]
    model += total(case["profit"] - case["min_roi"] * case["cost"]) >= 0
    for first in range(0, len(gets), offers):
        model += pulp.lpSum(gets[first : first + offers]) <= 1
    model.solve(pulp.HiGHS(msg=False, timeLimit=PULP_SECONDS))
    theirs = time.perf_counter() - started
    status = model.solverModel.modelStatusToString(model.solverModel.getModelStatus())
    report("PuLP, 20,000 × 5, budget and ROI", theirs, model.solverModel.getInfo().mip_gap, status)
    counted = min(theirs, PULP_SECONDS)
    report("liftplan", ours, plan.gap, f"{counted / ours:,.0f}× PuLP's {counted:.0f} s")


def scale() -> None:
    for name, make in (("budget only", budget_only), ("budget, ROI, stock", with_roi_and_stock)):
        (small, large), (_, plan) = race(allocating(make(MILLION)), allocating(make(10 * MILLION)))
        report(f"10M × 5, {name}", large, plan.gap, f"{large / small:.1f}× the time of 1M")


def awkward_cases() -> dict[str, Callable[[], dict[str, Any]]]:
    usual = budget_only(MILLION)
    value, cost = usual["value"], usual["cost"]
    region = {"segments": {"region": np.random.default_rng(1).integers(0, 50, MILLION)}}
    kinds = np.random.default_rng(2).integers(0, 1000, MILLION)
    same = np.full(MILLION, np.argmax(value[:10, 0]))

    def by_region(**limit: Any) -> dict[str, Any]:
        return usual | region | {"segment_limits": [liftplan.SegmentLimit("region", **limit)]}

    return {
        "1,000 customers": lambda: budget_only(1000),
        "1,000 customers, budget, ROI, stock": lambda: with_roi_and_stock(1000),
        "20 offers": lambda: budget_only(MILLION, 20),
        "50 segments, a budget each": lambda: by_region(budget=usual["budget"] / 50),
        "50 segments, a least share each": lambda: by_region(offer=4, min_share=0.1),
        "all customers identical": lambda: usual | {"value": value[same], "cost": cost[same]},
        "1,000 kinds of customer": lambda: usual | {"value": value[kinds], "cost": cost[kinds]},
        "one cost per offer": lambda: usual | {"cost": [0.2, 0.4, 0.6, 0.8, 1.0]},
        "DataFrames": lambda: usual | {"value": pd.DataFrame(value), "cost": pd.DataFrame(cost)},
    }


def awkward() -> None:
    usual = allocating(budget_only(MILLION))
    for name, make in awkward_cases().items():
        (base, seconds), (_, plan) = race(usual, allocating(make()))
        report(name, seconds, plan.gap, f"{seconds / base:.2f}× the time of budget only")


def start() -> None:
    with tempfile.TemporaryDirectory() as cache:
        for name in ("first call ever, with compiling", "first call in a new process"):
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            printed = subprocess.check_output([sys.executable, "-c", FIRST_CALL], env=environment)
            report(name, float(printed), remark="imports included")


def main() -> None:
    parts = {"peer": peer, "pulp": pulp_whole, "scale": scale, "awkward": awkward, "start": start}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help="all of them if left out")
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"unknown part {unknown.pop()}: choose from {', '.join(parts)}")
    for name in chosen:
        parts[name]()


if __name__ == "__main__":
    main()
