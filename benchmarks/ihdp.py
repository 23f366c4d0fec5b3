"""liftplan against stochtree's Bayesian causal forest on the IHDP benchmark (Hill, 2011).

    pip install stochtree
    python -m benchmarks.ihdp FOLDER

FOLDER holds ihdp.csv.gz: `rep`, `treatment`, `y_factual`, `mu0`, `mu1` and `x1` to `x25`.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.learners import ours, show
from benchmarks.measures import accuracy
from benchmarks.peers import Guess
from learners.contract import Trial


def bayesian_causal_forest(trial: Trial, customers: pd.DataFrame, seed: int) -> Guess:
    """The library's default priors and propensity, with a longer chain than its default."""
    from stochtree import BCFModel

    model = BCFModel()
    model.sample(
        X_train=trial.features.to_numpy(),
        Z_train=trial.arm.astype(float),
        y_train=trial.revenue,
        num_gfr=10,
        num_mcmc=1000,
        general_params={"random_seed": seed},
    )
    draws = model.tau_hat_train
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=1, keepdims=True)
    return Guess(draws.mean(axis=1, keepdims=True), lower, upper)


def main() -> None:
    learners = {"liftplan": ours, "bcf": bayesian_causal_forest}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=learners)
    options = parser.parse_args()

    rows = []
    for replication, table in pd.read_csv(options.folder / "ihdp.csv.gz").groupby("rep"):
        features = table.filter(regex=r"^x\d+$").astype(float).reset_index(drop=True)
        arm, outcome = table["treatment"].to_numpy(int), table["y_factual"].to_numpy()
        trial = Trial(features, arm, ("control", "treated"), revenue=outcome)
        truth = (table["mu1"] - table["mu0"]).to_numpy()[:, None]
        for name in [options.only] if options.only else learners:
            start = time.process_time()
            found = accuracy(learners[name](trial, features, 0), truth)
            seconds = time.process_time() - start
            rows.append({"learner": name, "rep": replication, **found, "cpu_seconds": seconds})
    scores = pd.DataFrame(rows)
    show(
        "By replication", scores.pivot(index="rep", columns="learner", values=["rmse", "coverage"])
    )
    show("Mean", scores.drop(columns="rep").groupby("learner").mean())


if __name__ == "__main__":
    main()
