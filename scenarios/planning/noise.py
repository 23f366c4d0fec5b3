"""What would happen to the plan if some buyers had been recorded as non-buyers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from learners import folds
from learners.contract import Split
from learners.fit import learn
from scenarios.campaign.errors import InputError
from scenarios.campaign.spec import Campaign
from scenarios.campaign.subsets import take
from scenarios.evaluation.calibration import calibrate_baseline, calibrate_effects
from scenarios.evaluation.evidence import Evidence, group_effects
from scenarios.evaluation.past import Past
from scenarios.evaluation.ranking import cut
from scenarios.planning.plan import Plan, make_plan
from scenarios.planning.scored import score
from scenarios.planning.setting import Setting
from scenarios.planning.study import Progress, study

NOISES = ("look_alike", "hidden", "random")
DEFAULT_RATES = (0.1, 0.3, 0.5)


def noise_table(
    campaign: Campaign, rates: Sequence[float], repeats: int, progress: Progress
) -> pd.DataFrame:
    """Learn from spoiled copies of the history, and judge on its real, held-out outcomes.

    One row per kind of noise and rate, averaged over the repeats. The first row has no noise, and
    shows how much a change of seed alone moves things.
    """
    if campaign.data.conversion is None:
        raise InputError("The noise check hides conversions. Name their column in data.conversion.")
    if not all(0 < rate < 1 for rate in rates):
        raise InputError("Each rate is a share of the buyers, between 0 and 1, such as 0.1.")
    if repeats < 2:
        raise InputError("A spread needs at least 2 repeats.")
    base = make_plan(Setting.of(study(campaign, progress=progress), campaign))
    cases = list(product([("none", 0.0), *product(NOISES, rates)], range(1, repeats + 1)))
    rows: list[dict[str, object]] = []
    for (noise, rate), repeat in cases:
        progress("Learning from noisy histories", len(rows), len(cases))
        seed = campaign.model.seed + repeat
        noisy = spoil(base.setting.study.past, noise, rate, seed)
        rows.append({"noise": noise, "rate": rate, **_consequences(base, noisy, seed)})
    progress("Learning from noisy histories", len(rows), len(cases))
    runs = pd.DataFrame(rows).groupby(["noise", "rate"], sort=False)
    table = runs.mean()
    table.insert(table.columns.get_loc("lift") + 1, "lift_spread", runs["lift"].std())
    return table.reset_index().assign(objective=base.setting.menu.objective)


def spoil(past: Past, noise: str, rate: float, seed: int) -> Past:
    """Spoil `rate` × as many rows as there are buyers. The real rows come first, in order.

    `hidden` erases buyers' purchases. `look_alike` adds a non-buying twin of each such buyer, as a
    second account would, and `random` adds as many non-buying twins of anyone.
    """
    trial = past.trial
    assert trial.conversion is not None
    everyone, buyers = np.arange(len(trial.arm)), np.flatnonzero(trial.conversion)
    pool = everyone if noise == "random" else buyers
    chosen = np.random.default_rng(seed).choice(pool, round(rate * len(buyers)), replace=False)
    source, erased = everyone, chosen
    if noise in ("look_alike", "random"):
        source, erased = np.append(everyone, chosen), len(everyone) + np.arange(len(chosen))
        # A twin shares its original's fold, or it would leak into that row's prediction.
        trial = replace(trial, cluster=folds.clusters(trial))
    kept = np.ones(len(source))
    kept[erased] = 0

    def spoiled(values: np.ndarray | None) -> np.ndarray | None:
        return None if values is None else values[source] * kept

    conversion, revenue = spoiled(trial.conversion), spoiled(trial.revenue)
    weight = past.weight[source]
    return replace(
        past,
        trial=replace(folds.take(trial, source), conversion=conversion, revenue=revenue),
        rows=take(past.rows, source),
        discount_paid=spoiled(past.discount_paid),
        weight=weight * (past.weight.sum() / weight.sum()),
    )


def _consequences(base: Plan, noisy: Past, seed: int) -> dict[str, float]:
    campaign, known = base.setting.campaign, base.setting.study
    learned = learn(noisy.trial, campaign.model.learner, seed)
    misled = replace(
        known,
        past=replace(noisy, splits=learned.splits),
        parts=tuple(score(learned.model, part.load().rows) for part in known.parts),
        sample=score(learned.model, known.sample.rows),
    )
    plan = make_plan(Setting.of(misled, campaign))

    real_rows = np.arange(len(known.past.weight))
    splits = tuple(
        replace(
            known.past.splits[0],
            fold=split.fold[real_rows],
            predictions=take(split.predictions, real_rows),
        )
        for split in learned.splits
    )
    judge = Setting.of(replace(misled, past=replace(known.past, splits=splits)), campaign)
    real = Plan(judge, plan.limits, plan.solution).expected
    now, before = (np.concatenate(list(each.solution.choices)) for each in (plan, base))
    objective = judge.menu.objective
    return _accuracy(known.past, splits[0]) | {
        "list_changed": np.sum(now != before) / (np.sum((now >= 0) | (before >= 0)) or 1),
        "planned": plan.planned[objective],
        "expected": plan.expected[objective].estimate,
        "real": real[objective].estimate,
        "planned_spend": plan.planned["spend"],
        "real_spend": real["spend"].estimate,
    }


def _accuracy(past: Past, split: Split) -> dict[str, float]:
    """Of conversions. Measures of effects are averaged over the offers."""
    from sklearn.metrics import roc_auc_score

    evidence, response = Evidence.of(past.trial, split, "conversion"), split.predictions.conversion
    assert response is not None
    effects = np.column_stack([np.zeros(len(evidence.arm)), response.effect])
    chance = response.baseline + effects[np.arange(len(effects)), evidence.arm]
    lifts = []
    for arm in range(1, len(evidence.arms)):
        top = cut(effects[:, arm], evidence.weight, [0.1])
        lifts.append(group_effects(evidence, top.cell, top.top, arm).effect[0])
    return {
        "auc": roc_auc_score(evidence.observed, chance, sample_weight=evidence.weight),
        "baseline_ece": calibrate_baseline(evidence, response.baseline).summary["ece"].mean(),
        "effect_ece": calibrate_effects(evidence, response.effect).summary["ece"].mean(),
        "lift": float(np.mean(lifts)),
    }
