"""Do the rules find planted segments, and do their intervals cover the truth?

python -m benchmarks.rules [--kinds steps noise] [--seeds 40] [--tuning]
"""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import liftplan
from scenarios.simulate.campaigns import spec_of, true_worth
from scenarios.simulate.draw import simulate
from scenarios.simulate.kinds import REPORTING_SEEDS

BUDGET_SHARE = 0.3  # of what the unlimited plan spends


def judge(kind: str, seed: int, rows: int | None) -> dict[str, float]:
    simulation = simulate(kind, rows=rows, seed=seed, biased=True if kind == "steps" else None)
    unlimited = liftplan.run(spec_of(simulation))
    result = unlimited.plan(budget=BUDGET_SHARE * unlimited.summary["planned"]["spend"])
    explanation = result.explanation
    subject, rules = explanation.subject, explanation.rules
    (part,) = subject.study.parts
    listed = part.load().rows
    worth = true_worth(simulation, subject.menu, listed).known()
    rule = rules.assign(listed.features)
    found = {"rules": rule.max(), "one_rule": rule.max() == 1, "intervals": len(rules.table)}
    for name, quantity in (("effect", subject.quantity), ("profit", "profit")):
        truth = pd.DataFrame(worth[quantity]).groupby(rule).mean().to_numpy().ravel()
        lower, upper = rules.table[f"{name}_lower"], rules.table[f"{name}_upper"]
        found[f"{name}_covered"] = ((lower <= truth) & (truth <= upper)).sum()
    if kind == "steps":
        counts = pd.crosstab(rule, np.asarray(simulation.truth.segment))
        placed = counts.where(counts.eq(counts.max(axis=1), axis=0), 0).sum()
        found["placed"] = placed.sum() / len(rule)
        found |= {f"found {name}": share for name, share in (placed / counts.sum()).items()}
    plan, value = explanation.rule_plan, worth[subject.menu.objective]
    if plan is not None and (full := result.summary["planned"][subject.menu.objective]) > 0:
        by_rules, by_list = (
            np.where(choice >= 0, value[np.arange(len(choice)), choice], 0).sum()
            for choice in (plan.choose(listed), np.concatenate(subject.plan.solution.choices))
        )
        found["given_up_said"] = plan.given_up / full
        found["given_up_truly"] = (by_list - by_rules) / by_list if by_list > 0 else np.nan
        found["budget_used"] = plan.planned["spend"] / result.campaign.plan.budget
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = ["steps", "coupons", "smooth", "biased", "rare", "households", "constant", "noise"]
    parser.add_argument("--kinds", nargs="+", default=kinds)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--rows", type=int, help="of history; each kind's own by default")
    parser.add_argument("--tuning", action="store_true", help="leave the reporting seeds alone")
    asked = parser.parse_args()
    seeds = range(asked.seeds) if asked.tuning else REPORTING_SEEDS[: asked.seeds]
    for kind in asked.kinds:
        found = Parallel(n_jobs=-1)(delayed(judge)(kind, seed, asked.rows) for seed in seeds)
        means = pd.DataFrame(found).astype(float).mean()
        means[["effect_covered", "profit_covered"]] /= means.pop("intervals")
        print(kind, ", ".join(f"{name} {value:.3f}" for name, value in means.items()), flush=True)


if __name__ == "__main__":
    main()
