"""A leaderboard of learners, judged on the same held-out rows and at the same spend."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from learners.contract import Split
from learners.fit import contest
from learners.named import WithoutBootstrap, lookup, name_of
from scenarios.campaign.spec import Campaign
from scenarios.evaluation.evidence import main_outcome
from scenarios.evaluation.past import Past
from scenarios.evaluation.totals import Estimate, flatten
from scenarios.planning.budgets import next_unit_return
from scenarios.planning.plan import Plan, make_plan
from scenarios.planning.setting import Setting
from scenarios.planning.study import Progress, study

DEFAULT_RIVALS = ("auto", "s", "t", "x", "r", "dr", "response")


@dataclass(frozen=True)
class Leaderboard:
    """`table` has one row per learner, the best plan first. Changes are from the first one named.

    The intervals of the changes hold together with 95% confidence, so adding learners does not
    make a chance win likelier.
    """

    table: pd.DataFrame
    reference: str
    objective: str
    spend: float
    warnings: tuple[str, ...]

    @property
    def verdict(self) -> str:
        table, reference = self.table.set_index("learner"), self.reference
        findings = {
            f"Plans better than {reference}'s": table["value_change_lower"] > 0,
            f"Plans worse than {reference}'s": table["value_change_upper"] < 0,
            f"Effects closer to the outcomes than {reference}'s": table["r_loss_change_upper"] < 0,
            f"Effects further from the outcomes than {reference}'s": table["r_loss_change_lower"]
            > 0,
        }
        lines = [f"{say}: {', '.join(table.index[f])}." for say, f in findings.items() if f.any()]
        tied = table.index[~np.any(list(findings.values()), axis=0)].drop(reference)
        if len(tied):
            lines.append(f"The data can't tell {reference} apart from {', '.join(tied)}.")
        if not (table["value_change_lower"] > 0).any():
            lines.append(f"No plan is clearly better, so there is no reason to leave {reference}.")
        return "\n".join(lines)


def leaderboard(campaign: Campaign, learners: Sequence[Any], progress: Progress) -> Leaderboard:
    """The spec's own learner sets the spend, and each of `learners` is compared with it."""
    entrants = _entrants([campaign.model.learner, *learners])
    reference = next(iter(entrants))
    model = campaign.model.model_copy(update={"learner": entrants[reference]})
    campaign = campaign.model_copy(update={"model": model})
    base = make_plan(Setting.of(study(campaign, progress=progress), campaign))
    past, held_out = base.setting.study.past, base.setting.held_out
    price = max(float(np.nan_to_num(next_unit_return(base).estimate)), 0)

    report = partial(progress, "Comparing learners")
    results = contest(past.trial, list(entrants.values()), campaign.model.seed, report)
    values, losses, seconds = {}, {}, {}
    for name, result in zip(entrants, results, strict=True):
        values[name] = _value_scores(base, result.splits, price)
        losses[name] = r_loss(past, result.splits) / held_out.customers
        seconds[name] = result.seconds

    together = ndtri(1 - 0.025 / max(len(entrants) - 1, 1)) / ndtri(0.975)

    def change(scores: dict[str, np.ndarray], name: str) -> Estimate:
        return held_out.difference(scores[name], scores[reference]).widened(together)

    rows = [
        {
            "learner": name,
            **flatten(
                {"value": held_out.total(values[name]), "value_change": change(values, name)}
            ),
            "r_loss": held_out.total(losses[name]).estimate,
            **flatten({"r_loss_change": change(losses, name)}),
            "fit_seconds": seconds[name],
        }
        for name in entrants
    ]
    table = pd.DataFrame(rows).sort_values(
        ["value", "r_loss"], ascending=[False, True], ignore_index=True
    )
    warnings = base.setting.study.warnings
    if not np.any(base.solution.counts):
        warnings += (f"{reference}'s plan sends nothing, so only the R-loss tells learners apart.",)
    return Leaderboard(table, reference, base.setting.menu.objective, base.solution.spend, warnings)


def r_loss(past: Past, splits: Sequence[Split]) -> np.ndarray:
    """Per row, the squared error of the effects on the residual outcome (Nie and Wager, 2021)."""
    trial, outcome = past.trial, main_outcome(past.trial)
    losses = []
    for judge, split in zip(past.splits, splits, strict=True):
        expected = (judge.propensity * getattr(judge, f"fitted_{outcome}")).sum(axis=1)
        surprise = (np.eye(len(trial.arms))[trial.arm] - judge.propensity)[:, 1:]
        explained = (surprise * getattr(split.predictions, outcome).effect).sum(axis=1)
        losses.append(np.square(getattr(trial, outcome) - expected - explained))
    return np.mean(losses, axis=0)


def _entrants(learners: Sequence[Any]) -> dict[str, Any]:
    """By name. Each is looked up now, so that a misspelt one is refused before any fit."""
    entrants: dict[str, Any] = {}
    for position, learner in enumerate(learners):
        if learner in learners[:position]:
            continue
        name = name_of(learner)
        if name != "auto":
            lookup(learner)
            learner = WithoutBootstrap(learner)
        entrants[f"{name} {position}" if name in entrants else name] = learner
    return entrants


def _value_scores(base: Plan, splits: Sequence[Split], price: float) -> np.ndarray:
    """Plan each fold from these predictions, and charge any spend beyond the base plan's."""
    known = base.setting.study
    rival = replace(known, past=replace(known.past, splits=tuple(splits)))
    setting = Setting.of(rival, base.setting.campaign)
    scores = Plan(setting, base.limits, base.solution).row_scores
    excess = scores["spend"] - base.solution.spend / setting.held_out.customers
    return scores[setting.menu.objective] - price * excess
