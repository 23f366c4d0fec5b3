"""The allocator on a local Dask cluster, with the customers generated on the workers.

python -m benchmarks.cluster [--rows 100000000] [--workers 4] [--memory 4GB]
"""

import argparse
import resource
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import cloudpickle
import distributed
import numpy as np

from benchmarks.allocator import coupons
from liftplan.cluster import DaskWorkers, local_cluster
from optimizer.blocks import Block
from optimizer.limits import Limits
from optimizer.problem import Problem
from optimizer.solve import solve

OFFERS = ("two", "five", "seven", "ten")
BLOCK_ROWS = 1_000_000


@dataclass(frozen=True)
class Metered(DaskWorkers):
    """Counts the rounds of tasks, and the pickled bytes of functions sent and results fetched."""

    counts: Counter[str] = field(default_factory=Counter)

    def map(self, function: Callable[..., Any], *sequences: Sequence[Any]) -> list[Any]:
        results = super().map(function, *sequences)
        self.counts["fetched"] += len(cloudpickle.dumps(results))
        return results

    def keep(self, function: Callable[..., Any], *sequences: Sequence[Any]) -> list[Any]:
        self.counts["rounds"] += 1
        self.counts["sent"] += len(cloudpickle.dumps(function))
        return super().keep(function, *sequences)


def generate(seed: int) -> Block:
    amounts = coupons(BLOCK_ROWS, len(OFFERS), seed)
    return Block(*(amounts[name].astype(np.float32) for name in ("value", "cost", "profit")))


def add_up(block: Block, choices: np.ndarray) -> np.ndarray:
    """Value, spend and profit in plain numpy, as a check on the allocator's own totals."""
    sent = np.flatnonzero(choices >= 0)
    amounts = np.array([block.value, block.cost, block.profit])
    return amounts[:, sent, choices[sent]].sum(axis=1, dtype=float)


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def measure(client: distributed.Client, rows: int) -> None:
    workers = Metered(client)
    client.run(warm_up)
    started = time.perf_counter()
    blocks = workers.keep(generate, range(rows // BLOCK_ROWS))
    distributed.wait(blocks)
    print(f"generating {rows:,} × {len(OFFERS)}: {time.perf_counter() - started:.1f} s")

    workers.counts.clear()
    started = time.perf_counter()
    solution = solve(Problem(blocks, OFFERS, workers=workers), limits_for(rows))
    print(f"solving: {time.perf_counter() - started:.1f} s, gap {solution.gap:.0e}")
    print("binding:", ", ".join(cost.name for cost in solution.limit_costs if cost.binding))
    print(f"rounds of tasks: {workers.counts['rounds']}")
    print(f"functions sent to each worker: {workers.counts['sent'] / 1e3:.0f} kB")
    print(f"results fetched by the client: {workers.counts['fetched'] / 1e6:.0f} MB")
    peaks = ", ".join(f"{peak / 1e9:.2f}" for peak in client.run(peak_bytes).values())
    print(f"peak memory: workers {peaks} GB, client and scheduler {peak_bytes() / 1e9:.2f} GB")

    totals = np.sum(workers.map(add_up, blocks, solution.choices), axis=0)
    np.testing.assert_allclose(totals, [solution.value, solution.spend, solution.profit], 1e-9)


def limits_for(rows: int) -> Limits:
    return Limits(budget=0.15 * rows, min_roi=0.8, stock={0: rows // 5, 1: rows // 10})


def warm_up() -> None:
    """Load the compiled loops, which a worker does once."""
    solve(Problem([generate(0)], OFFERS), limits_for(BLOCK_ROWS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000, help="in whole millions")
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--memory", default="4GB", help="the cap on each worker")
    asked = parser.parse_args()
    warm_up()
    with local_cluster(asked.workers, asked.memory) as local, distributed.Client(local) as client:
        measure(client, asked.rows)


if __name__ == "__main__":
    main()
