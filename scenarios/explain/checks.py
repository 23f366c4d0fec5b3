"""Whether the predictions and the history deserve trust."""

from dataclasses import replace

import numpy as np
import pandas as pd

from scenarios.evaluation.balance import balance_table
from scenarios.evaluation.evidence import Evidence
from scenarios.evaluation.ranking import Ranking, rank
from scenarios.explain.subject import Subject

_MOST_ARMS = 3
_POINTS = 20


def held_out_ranking(subject: Subject) -> Ranking:
    """For the tested arms behind the most sent offers."""
    past, items = subject.study.past, subject.menu.items
    by_use = (arm for offer in subject.offers_by_use for arm in items[offer].arms)
    arms = np.array([0, *list(dict.fromkeys(by_use))[:_MOST_ARMS]])
    evidence = Evidence.of(past.trial, past.splits[0], subject.outcome)
    codes = np.full(len(evidence.arms), len(arms))
    codes[arms] = np.arange(len(arms))
    evidence = replace(
        evidence,
        arm=codes[evidence.arm],
        arms=tuple(evidence.arms[arm] for arm in arms),
        fitted=evidence.fitted[:, arms],
    )
    predicted = getattr(past.splits[0].predictions, subject.outcome).effect
    return rank(evidence, predicted[:, arms[1:] - 1], _POINTS)


def worst_balance(subject: Subject) -> pd.DataFrame:
    """By feature, the largest gap between an offer's rows and the control's. Names no label."""
    past = subject.study.past
    table = balance_table(past.trial, past.splits[0].propensity)
    gaps = table[["difference", "adjusted_difference"]].astype(float).abs()
    worst = gaps.replace(np.inf, np.nan).groupby(table["feature"]).max().dropna()
    return worst.sort_values("difference", ascending=False).reset_index()
