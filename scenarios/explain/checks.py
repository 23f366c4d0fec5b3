"""Whether the predictions and the history deserve trust."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from scenarios.evaluation.balance import balance_table
from scenarios.evaluation.evidence import Evidence
from scenarios.evaluation.ranking import Ranking, by_offer, equal_shares, rank, top_returns
from scenarios.explain.subject import Subject

_LEADING_ARMS = 3
_POINTS = 20


def leading_ranking(subject: Subject) -> Ranking:
    """For the tested arms behind the most sent offers."""
    items = subject.menu.items
    by_use = dict.fromkeys(arm for offer in subject.offers_by_use for arm in items[offer].arms)
    return _ranking(subject, list(by_use)[:_LEADING_ARMS])


def full_ranking(subject: Subject) -> Ranking:
    """For every tested arm. The curves of those on offer have money, where profit is known."""
    past = subject.study.past
    ranking = _ranking(subject, range(1, len(past.trial.arms)))
    profit = subject.profit_scores
    offers = [label for label in subject.menu.labels if label in past.trial.arms]
    if profit is None or not offers:
        return ranking
    evidence = Evidence.of(past.trial, past.splits[0], subject.outcome)
    spend = subject.by_past_row(lambda fold: fold.scores.worth.spend)
    returns = {
        label: top_returns(
            evidence,
            _predicted(subject)[:, past.trial.arms.index(label) - 1],
            profit[:, subject.offer(label)],
            spend[:, subject.offer(label)],
            equal_shares(_POINTS).tolist(),
        )
        for label in offers
    }
    return replace(ranking, curves=ranking.curves.merge(by_offer(returns), how="left"))


def _ranking(subject: Subject, offered: Iterable[int]) -> Ranking:
    past, arms = subject.study.past, np.array([0, *offered])
    evidence = Evidence.of(past.trial, past.splits[0], subject.outcome)
    codes = np.full(len(evidence.arms), len(arms))
    codes[arms] = np.arange(len(arms))
    evidence = replace(
        evidence,
        arm=codes[evidence.arm],
        arms=tuple(evidence.arms[arm] for arm in arms),
        fitted=evidence.fitted[:, arms],
    )
    return rank(evidence, _predicted(subject)[:, arms[1:] - 1], _POINTS)


def _predicted(subject: Subject) -> np.ndarray:
    return getattr(subject.study.past.splits[0].predictions, subject.outcome).effect


def worst_balance(subject: Subject) -> pd.DataFrame:
    """By feature, the largest gap between an offer's rows and the control's. Names no label."""
    past = subject.study.past
    table = balance_table(past.trial, past.splits[0].propensity)
    gaps = table[["difference", "adjusted_difference"]].astype(float).abs()
    worst = gaps.replace(np.inf, np.nan).groupby(table["feature"]).max().dropna()
    return worst.sort_values("difference", ascending=False).reset_index()
