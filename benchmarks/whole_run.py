"""From files to a target list, beside a plain script on econml; and how a run scales.

python -m benchmarks.whole_run [--skip econml whatif scaling]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.workloads import BUDGET_PER_CUSTOMER, measure, write_campaign

RUN = ["-m", "liftplan", "run", "campaign.toml", "--out", "run"]
WHATIF = [
    *("-m", "liftplan", "whatif", "run"),
    *("--set", "plan.budget=1e5,2e5,3e5,4e5,5e5"),
    *("--set", "economics.margin=0.3,0.35,0.45,0.5"),
]
HISTORY, CUSTOMERS = 100_000, 1_000_000


def true_result(simulation, targets):
    """What a target list truly brings and costs."""
    arm = pd.Index(simulation.trial.arms).get_indexer(pd.read_csv(targets)["offer"])
    level = simulation.conversion[np.arange(len(arm)), arm]
    labels = simulation.trial.arms[1:]
    amount = np.array([0, *map(simulation.amounts.get, labels)])[arm]
    send = np.array([0, *map(simulation.kind.send_costs.get, labels)])[arm]
    gain, spend = (level - simulation.conversion[:, 0]).sum(), (send + amount * level).sum()
    return f"truly {gain:,.0f} extra conversions for {spend:,.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skip", nargs="+", default=[], choices=["econml", "whatif", "scaling"])
    skip = parser.parse_args().skip
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_campaign(folder / "warm", "smooth", 5000, 5000)
        measure(RUN, folder / "warm")
        simulation = write_campaign(folder, "smooth", HISTORY, CUSTOMERS)
        seconds, memory = measure(RUN, folder)
        result = true_result(simulation, folder / "run" / "targets.csv")
        print(f"Budget: {BUDGET_PER_CUSTOMER * CUSTOMERS:,.0f}")
        print(f"liftplan run, 1M: {seconds:.1f} s, {memory:.2f} GB, {result}", flush=True)
        if "whatif" not in skip:
            tried, _ = measure(WHATIF, folder)
            print(f"20 what-ifs: {tried:.1f} s, {tried / seconds:.2f} of the run", flush=True)
        if "econml" not in skip:
            plain, memory = measure([Path(__file__).with_name("plain_econml.py").resolve()], folder)
            result = true_result(simulation, folder / "plain.csv")
            print(
                f"econml: {plain:.1f} s ({plain / seconds:.1f}×), {memory:.2f} GB, {result}",
                flush=True,
            )
        if "scaling" not in skip:
            write_campaign(folder, "smooth", HISTORY, 10 * CUSTOMERS)
            large, memory = measure([*RUN[:-1], "large"], folder)
            print(f"liftplan run, 10M: {large:.1f} s ({large / seconds:.1f}×), {memory:.2f} GB")
            write_campaign(folder, "smooth", 5_000_000, CUSTOMERS)
            long, memory = measure([*RUN[:-1], "long"], folder)
            print(f"liftplan run, 1M from a history of 5M: {long:.1f} s, {memory:.2f} GB")


if __name__ == "__main__":
    main()
