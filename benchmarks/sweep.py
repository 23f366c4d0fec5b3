"""Time and peak memory of every command and public function, on a small and a large campaign.

python -m benchmarks.sweep [--only NAME ...] [--sizes small large]

Each runs in a new process. A command's time includes start-up. A function's time is that of the
call alone, after one call on a tiny campaign; its memory includes the DataFrames that it is given.
"""

import argparse
import time
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import liftplan
from benchmarks.workloads import measure, write_campaign

KIND = "small_control"  # held back from tuning
SIZES = {"tiny": (2000, 3000), "small": (5000, 5000), "large": (200_000, 1_000_000)}
COMMANDS = {
    "--help": "--help",
    "demo": "demo demo",
    "init": "init history.csv --out draft.toml",
    "check": "check campaign.toml",
    "run": "run campaign.toml --out again",
    "plan": "plan run --min-roi 0.5 --out planned",
    "budget": "budget run",
    "whatif": "whatif run --set economics.margin=0.3,0.5 --set plan.min_roi=0,0.5",
    "explain": "explain run",
    "score": "score run customers.csv --out scores.csv",
    "design": "design campaign.toml --out design",
    "readout": "readout run history.csv",
    "compare": "compare campaign.toml",
    "noise": "noise campaign.toml --rates 0.3 --repeats 2",
}
TRIAL = {"treatment": "offer", "control": "none", "outcome": "bought"}


class Inputs:
    def __init__(self, folder):
        self.folder, self.spec = folder, folder / "campaign.toml"
        self.features = liftplan.read_spec(self.spec).data.features

    @cached_property
    def history(self):
        return pd.read_csv(self.folder / "history.csv")

    @cached_property
    def customers(self):
        return pd.read_csv(self.folder / "customers.csv")

    @property
    def result(self):
        return liftplan.load_run(self.folder / "run")

    @property
    def model(self):
        return liftplan.fit(self.history, **TRIAL, features=self.features)

    @property
    def saved_model(self):
        self.model.save(self.folder / "model.json")
        return self.folder / "model.json"

    @property
    def scores(self):
        return self.model.effects(self.history)

    @property
    def amounts(self):
        value, cost = np.random.default_rng(0).gamma(2, size=(2, len(self.customers), 5))
        return value, cost


# Each gives the function, then its arguments and keywords, so that only the call is timed.
FUNCTIONS = {
    "run": lambda i: (liftplan.run, [i.spec], {}),
    "load_run": lambda i: (liftplan.load_run, [i.folder / "run"], {}),
    "Result.targets": lambda i: (getattr, [i.result, "targets"], {}),
    "Result.effects": lambda i: (getattr, [i.result, "effects"], {}),
    "Result.plan": lambda i: (i.result.plan, [], {"min_roi": 0.5}),
    "Result.whatif": lambda i: (i.result.whatif, [{"economics.margin": [0.3, 0.5]}], {}),
    "Result.budgets": lambda i: (i.result.budgets, [], {}),
    "Result.score": lambda i: (i.result.score, [i.customers], {}),
    "Result.readout": lambda i: (i.result.readout, [i.history], {}),
    "Result.save": lambda i: (i.result.save, [i.folder / "saved"], {}),
    "Result.explanation": lambda i: (i.result.explanation.write, [i.folder], {}),
    "compare": lambda i: (liftplan.compare, [i.spec], {}),
    "noise_check": lambda i: (liftplan.noise_check, [i.spec, [0.3], 2], {}),
    "design": lambda i: (liftplan.design, [i.spec], {}),
    "fit": lambda i: (liftplan.fit, [i.history], TRIAL | {"features": i.features}),
    "load": lambda i: (liftplan.load, [i.saved_model], {}),
    "EffectModel.effects": lambda i: (i.model.effects, [i.customers], {}),
    "allocate": lambda i: (liftplan.allocate, i.amounts, {"budget": len(i.customers) / 5}),
    "frontier": lambda i: (
        liftplan.frontier,
        [*i.amounts, np.linspace(0, len(i.customers), 50)],
        {},
    ),
    "export_ilp": lambda i: (
        liftplan.export_ilp,
        [*(amounts[:20_000] for amounts in i.amounts), i.folder / "problem.lp"],
        {"budget": 100},
    ),
    "average_effects": lambda i: (
        liftplan.average_effects,
        [i.history],
        TRIAL | {"features": i.features},
    ),
    "balance": lambda i: (
        liftplan.balance,
        [i.history],
        TRIAL | {"features": i.features},
    ),
    "ranking": lambda i: (liftplan.ranking, [i.history, i.scores.effect], TRIAL),
    "calibration": lambda i: (liftplan.calibration, [i.history, i.scores.effect], TRIAL),
    "baseline_calibration": lambda i: (
        liftplan.baseline_calibration,
        [i.history, i.scores.baseline],
        TRIAL,
    ),
    "simulate": lambda i: (liftplan.simulate, [KIND, len(i.history), len(i.customers)], {}),
}


def time_function(name, folder):
    for place in (folder.with_name("tiny"), folder):
        function, arguments, keywords = FUNCTIONS[name](Inputs(place))
        start = time.perf_counter()
        function(*arguments, **keywords)
        (folder / "seconds").write_text(str(time.perf_counter() - start))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*COMMANDS, *FUNCTIONS])
    parser.add_argument("--sizes", nargs="+", default=["small", "large"], choices=SIZES)
    parser.add_argument("--call", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.call:
        return time_function(options.call[0], Path(options.call[1]))
    with TemporaryDirectory() as name:
        folders = [Path(name) / size for size in options.sizes]
        for folder in {Path(name) / "tiny", *folders}:
            write_campaign(folder, KIND, *SIZES[folder.name])
            measure(["-m", "liftplan", "run", "campaign.toml"], folder)

        def command(name, folder):
            return measure(["-m", "liftplan", *COMMANDS[name].split()], folder)

        def function(name, folder):
            _, memory = measure(["-m", "benchmarks.sweep", "--call", name, folder])
            return float((folder / "seconds").read_text()), memory

        print("| | " + " | ".join(options.sizes) + " |\n|---|" + "---|" * len(folders))
        for prefix, names, timed in (("liftplan ", COMMANDS, command), ("", FUNCTIONS, function)):
            for name in (name for name in names if name in (options.only or names)):
                cells = ("{:.2f} s, {:.2f} GB".format(*timed(name, folder)) for folder in folders)
                print(f"| `{prefix}{name}` | {' | '.join(cells)} |", flush=True)
    return None


if __name__ == "__main__":
    main()
