"""liftplan's effects against its peers', on simulated campaigns with known truth.

python -m benchmarks.learners                      every kind, on the peers' two seeds
python -m benchmarks.learners --seeds 20           enough seeds to measure coverage
python -m benchmarks.learners --tuning --kinds steps rare
python -m benchmarks.learners --score-peers        slow: rewrites peer_scores.csv
"""

import argparse
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pandas as pd
from scipy.special import ndtri

from benchmarks.measures import measure
from benchmarks.peers import PEERS, Guess, Learner
from scenarios.simulate.draw import simulate
from scenarios.simulate.kinds import KINDS, REPORTING_SEEDS

PEER_SCORES = Path(__file__).with_name("peer_scores.csv")
PEER_SEEDS = REPORTING_SEEDS[:2]
CUSTOMERS = 10_000


def ours(trial, customers, seed, learner: str = "auto") -> Guess:
    from learners.fit import fit

    predictions = fit(trial, learner=learner, seed=seed).predict(customers)
    response = predictions.conversion or predictions.revenue
    margin = ndtri(0.975) * response.error
    return Guess(response.effect, response.effect - margin, response.effect + margin)


def score(name: str, learner: Learner, kinds: Iterable[str], seeds: Iterable[int]) -> pd.DataFrame:
    rows = []
    for kind in kinds:
        for seed in seeds:
            simulation = simulate(kind, customers=CUSTOMERS, seed=seed)
            start = time.process_time()
            guess = learner(simulation.trial, simulation.customer_features, seed)
            run = {"learner": name, "kind": kind, "seed": seed}
            rows.append(
                run | {"cpu_seconds": time.process_time() - start} | measure(guess, simulation)
            )
    return pd.DataFrame(rows)


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.to_string(float_format='{:.4g}'.format)}")


def compare_with_peers(scores: pd.DataFrame) -> None:
    """Ratios use only the campaigns that the peers were scored on; coverage uses them all."""
    name = scores["learner"].iloc[0]
    peers = pd.read_csv(PEER_SCORES).merge(scores[["kind", "seed"]])
    both = pd.concat([scores[scores["seed"].isin(PEER_SEEDS)], peers])
    tables = {
        column: both.pivot_table(column, "kind", "learner", sort=False)
        for column in ("lost_gain", "overstatement", "coverage", "winkler", "rmse")
    }
    for column in ("winkler", "rmse"):
        tables[column] = tables[column].div(tables[column]["causal_forest"], axis=0)
    for column, table in tables.items():
        unit = " ÷ the forest's" if column in ("winkler", "rmse") else ""
        show(column + unit, pd.concat([table, table.mean().to_frame("mean").T]))

    lost = tables["lost_gain"].mean()
    best = lost.drop(name).idxmin()
    coverage = scores.groupby("kind")["coverage"].mean()
    print(f"\nLost gain: {lost[name] / lost[best]:.2f} times that of {best}, the best peer")
    print(f"Winkler score: {tables['winkler'][name].mean():.2f} times the forest's")
    print(f"Coverage: {coverage.mean():.3f}; least {coverage.min():.3f}, on {coverage.idxmin()}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--kinds", nargs="+", choices=KINDS)
    parser.add_argument("--seeds", type=int, default=len(PEER_SEEDS), help="how many per kind")
    parser.add_argument("--learner", default="auto")
    parser.add_argument("--tuning", action="store_true", help="no held-back kind or seed")
    parser.add_argument("--score-peers", action="store_true")
    options = parser.parse_args()

    if options.score_peers:
        scores = pd.concat(score(name, peer, KINDS, PEER_SEEDS) for name, peer in PEERS.items())
        scores.to_csv(PEER_SCORES, index=False, float_format="%.5g")
        return
    kinds = options.kinds or [k for k in KINDS if not (options.tuning and KINDS[k].held_back)]
    seeds = range(options.seeds) if options.tuning else REPORTING_SEEDS[: options.seeds]
    scores = score(options.learner, partial(ours, learner=options.learner), kinds, seeds)
    means = scores.drop(columns=["learner", "seed"]).groupby("kind", sort=False).mean()
    show(
        f"{options.learner}, {len(seeds)} seeds",
        pd.concat([means, means.mean().to_frame("mean").T]),
    )
    if not options.tuning:
        compare_with_peers(scores)


if __name__ == "__main__":
    main()
