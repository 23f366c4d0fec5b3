"""Do forecasts come true? Whole runs on simulated campaigns, against the truth.

python -m benchmarks.forecasts [--seeds N] [--kinds NAME ...] [--reach X] [--tuning] [--no-peers]
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import liftplan
from benchmarks.peers import PEERS
from scenarios.campaign.subsets import stack, take
from scenarios.simulate.campaigns import MARGIN, ORDER_VALUE, spec_of, true_worth
from scenarios.simulate.draw import ORDER_SPREAD, simulate
from scenarios.simulate.kinds import KINDS, REPORTING_SEEDS

CUSTOMERS = 20_000
NO_TARGETING = ("noise", "constant")
# "shifted" is the coupons campaign, planned for a list that leans to lapsed customers.
NAMES = [name for name in KINDS if name != "continuous"] + ["shifted"]
OVERSTATING = ("t_learner", "x_learner")


def draw(name, seed):
    if name != "shifted":
        return simulate(name, customers=CUSTOMERS, seed=seed)
    simulation = simulate("coupons", customers=2 * CUSTOMERS, seed=seed)
    lapsed = simulation.customer_features["days_since_order"].rank(pct=True)
    kept = np.flatnonzero(np.random.default_rng(seed).random(len(lapsed)) < lapsed)
    features, truth = take(simulation.customer_features, kept), take(simulation.truth, kept)
    return replace(simulation, customer_features=features, truth=truth)


def one_campaign(name, seed, peers, reach):
    simulation = draw(name, seed)
    first = liftplan.run(spec_of(simulation, seed, budget=0))
    menu = first._decision.menu
    truth = true_worth(simulation, menu, stack([part.load().rows for part in first._study.parts]))
    budget = reach * truth.spend.mean(axis=1).sum()

    def outcome(prefix, **limits):
        result = first.plan(**limits)
        choice = pd.Index(menu.labels).get_indexer(result.targets["offer"])
        sent = np.flatnonzero(choice >= 0)
        true = {q: values[sent, choice[sent]].sum() for q, values in truth.known().items()}
        summary = result.summary
        bill, earned = send(simulation, menu, choice, seed)
        record = {f"true_{q}": value for q, value in true.items()} | {
            "bill": bill,
            "real_profit": earned - bill,
            "bill_covered": summary["bill"]["lower"] - 1e-6
            <= bill
            <= summary["bill"]["upper"] + 1e-6,
            "claimed": summary["targeting"]["gain_shown"],
            "lead": summary["targeting"]["over"]["random"]["estimate"],
            "lead_upper": summary["targeting"]["over"]["random"]["upper"],
        }
        for q in ("conversions", "spend", "profit"):
            expected = summary["expected"][q]
            record |= {f"planned_{q}": summary["planned"][q], f"expected_{q}": expected["estimate"]}
            record[f"upper_{q}"] = expected["upper"]
            record[f"covered_{q}"] = expected["lower"] - 1e-6 <= true[q] <= expected["upper"] + 1e-6
        return {f"{prefix}.{key}": value for key, value in record.items()}

    record = {"kind": name, "seed": seed, "budget": budget} | outcome("budget", budget=budget)
    if name not in NO_TARGETING:
        floor = binding_floor(truth, budget)
        record |= {"floor": floor} | outcome("floor", budget=None, min_roi=floor)
        record |= outcome("sure_budget", budget=budget, confidence=0.9)
        record |= outcome("sure_floor", budget=None, min_roi=floor, confidence=0.9)
        columns = [simulation.trial.arms.index(label) - 1 for label in menu.labels]
        for peer in peers:
            effect = PEERS[peer](simulation.trial, simulation.customer_features, seed).effect
            promise = liftplan.allocate(effect[:, columns], truth.spend, budget=budget)
            sent = np.flatnonzero(promise.choice >= 0)
            record[f"{peer}.promised"] = promise.value
            record[f"{peer}.true"] = truth.conversions[sent, promise.choice[sent]].sum()
    return record


def binding_floor(truth, budget):
    """Halfway between the ROI of the best plan with no limit and the best within the budget."""
    plans = (
        liftplan.allocate(truth.conversions, truth.spend, profit=truth.profit, budget=limit)
        for limit in (None, budget)
    )
    return float(np.mean([plan.profit / plan.spend for plan in plans]))


def send(simulation, menu, choice, seed):
    """Run the campaign once: its real bill, and its real margin over what was due anyway."""
    random = np.random.default_rng([seed, 7])
    sent = np.flatnonzero(choice >= 0)
    labels = np.array(menu.labels)[choice[sent]]
    arm = pd.Index(simulation.trial.arms).get_indexer(labels)
    conversion = simulation.conversion
    revenue = conversion * ORDER_VALUE if simulation.revenue is None else simulation.revenue
    bought = random.random(len(sent)) < conversion[sent, arm]
    order = bought * revenue[sent, arm] / conversion[sent, arm]
    if simulation.revenue is not None:
        order *= random.lognormal(-(ORDER_SPREAD**2) / 2, ORDER_SPREAD, len(sent))
    amount = np.array([simulation.amounts.get(label, 0) for label in labels])
    bill = np.minimum(amount, order).sum() + sum(map(simulation.kind.send_costs.get, labels))
    return bill, MARGIN * (order.sum() - revenue[sent, 0].sum())


def ratio(top, bottom):
    """Of the totals over campaigns, with its simulation standard error."""
    value = top.sum() / bottom.sum()
    return f"{value:.3f} ± {(top - value * bottom).sem() / bottom.mean():.3f}"


def share(flags):
    flags = flags.dropna().astype(float)
    return f"{flags.mean():.3f} ± {flags.sem():.3f}"


def accuracy(runs, plan, peers=()):
    found = {
        f"{source} ÷ true {q}": ratio(runs[f"{plan}.{source}_{q}"], runs[f"{plan}.true_{q}"])
        for source, q in [
            ("planned", "conversions"),
            ("expected", "conversions"),
            ("planned", "spend"),
        ]
    }
    found["covered"] = share(runs[f"{plan}.covered_conversions"])
    found |= {peer: ratio(runs[f"{peer}.promised"], runs[f"{peer}.true"]) for peer in peers}
    if plan == "floor":
        spend = runs["floor.true_spend"]
        found["return ÷ demanded"] = ratio(
            runs["floor.true_profit"] + spend, (1 + runs["floor"]) * spend
        )
    return pd.Series(found)


def report(runs, peers):
    real = runs[~runs["kind"].isin(NO_TARGETING)]
    for plan, shown in (("budget", peers), ("floor", ())):
        rows = {
            kind: accuracy(part, plan, shown) for kind, part in real.groupby("kind", sort=False)
        }
        if plan == "budget" and (runs["kind"] == "constant").any():
            rows["constant"] = accuracy(runs[runs["kind"] == "constant"], plan)
        rows["all"] = accuracy(real, plan, shown)
        print(f"\nA binding {plan}\n{pd.DataFrame(rows).T.to_string(na_rep='')}")

    print(f"\n{len(runs)} campaigns")
    for q in ("conversions", "spend", "profit"):
        print(
            f"The interval of expected {q} covers the truth: {share(runs[f'budget.covered_{q}'])}"
        )
    varies = real[real["budget.upper_spend"] > real["budget.expected_spend"] + 1e-6]
    print(f"The real bill of coupons falls in its range: {share(varies['budget.bill_covered'])}")
    sent = real[real["floor.true_spend"] > 0]
    returned = (1 + sent["floor.true_profit"] / sent["floor.true_spend"]) / (1 + sent["floor"])
    print(f"Return ÷ what the floor demands, mean of {len(sent)} plans: {share(returned)}")
    held = varies["sure_budget.bill"] <= varies["budget"]
    print(f"With confidence 0.9, the real bill of coupons is within the budget: {share(held)}")
    sent = real[real["sure_floor.bill"] > 0]
    held = sent["sure_floor.real_profit"] >= sent["floor"] * sent["sure_floor.bill"]
    print(f"With confidence 0.9, the real ROI meets the floor ({len(sent)} plans): {share(held)}")
    for kind, part in runs.groupby("kind", sort=False):
        print(f"A gain from targeting is claimed, {kind}: {share(part['budget.claimed'])}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--kinds", nargs="+", default=NAMES, choices=NAMES)
    reach = "the budget ÷ what the average offer would cost for everyone"
    parser.add_argument("--reach", type=float, default=0.25, help=reach)
    parser.add_argument("--tuning", action="store_true", help="seeds that are not for reporting")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--out", help="write a row for each campaign to this CSV")
    options = parser.parse_args()
    seeds = range(options.seeds) if options.tuning else REPORTING_SEEDS[: options.seeds]
    peers = () if options.no_peers else OVERSTATING
    jobs = (
        delayed(one_campaign)(kind, seed, peers, options.reach)
        for kind in options.kinds
        for seed in seeds
    )
    runs = pd.DataFrame(Parallel(n_jobs=-1)(jobs))
    if options.out:
        runs.to_csv(options.out, index=False)
    report(runs, peers)


if __name__ == "__main__":
    main()
