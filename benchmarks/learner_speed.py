"""Time to fit and score four coupons with intervals, beside econml's causal forest.

    python -m benchmarks.learner_speed

The forest runs on one thread, so the headline ratio is of CPU seconds. It is timed at two small
sizes and extended in a straight line to 1,000 trees, which counts its fixed costs only once.
"""

import argparse
import time
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.learners import ours
from benchmarks.peers import FOREST_TREES, Learner, causal_forest
from scenarios.simulate.draw import simulate

TIMED_TREES = 8, 40


def seconds(learner: Learner, rows: int) -> np.ndarray:
    """CPU and wall seconds to fit conversions on `rows` and score as many customers."""
    simulation = simulate("smooth", rows=rows, customers=rows)
    trial = replace(simulation.trial, revenue=None)
    start = np.array([time.process_time(), time.perf_counter()])
    learner(trial, simulation.customer_features, 0)
    return np.array([time.process_time(), time.perf_counter()]) - start


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--skip", choices=["forest", "scaling"], nargs="+", default=[])
    options = parser.parse_args()

    seconds(ours, 2000)  # imports and compilation are not timed, on either side
    base = np.median([seconds(ours, options.rows) for _ in range(3)], axis=0)
    print(f"liftplan, {options.rows:,} rows: {base[0]:.2f} s CPU, {base[1]:.2f} s wall")
    if "forest" not in options.skip:
        seconds(partial(causal_forest, trees=TIMED_TREES[0]), 2000)
        few, more = (seconds(partial(causal_forest, trees=n), options.rows) for n in TIMED_TREES)
        per_tree = (more - few) / (TIMED_TREES[1] - TIMED_TREES[0])
        forest = more + per_tree * (FOREST_TREES - TIMED_TREES[1])
        print(f"forest, scaled: {forest[0]:.0f} s CPU, {forest[0] / base[0]:.0f} times as long")
    if "scaling" not in options.skip:
        large = seconds(ours, 10 * options.rows)
        print(f"ten times the rows: {large[0]:.1f} s CPU, {large[0] / base[0]:.1f} times as long")


if __name__ == "__main__":
    main()
