"""What each offer does on average, by its amount."""

import numpy as np
import pandas as pd

from scenarios.campaign.offers import Item
from scenarios.evaluation.totals import flatten
from scenarios.explain.scales import SMALLEST_GROUP
from scenarios.explain.subject import Subject


def responses(subject: Subject) -> pd.DataFrame:
    """A row per offer. Offers with one `ladder` differ only in `amount`.

    `effect` is held out, over all customers. The last two columns are mean predictions.
    """
    plan, sample = subject.plan, subject.study.sample
    held_out, effects = plan.setting.held_out, subject.response(sample.predictions).effect
    contacted = plan.solution.rule.choose(subject.priced.block(subject.menu.objective)) >= 0

    def mean(values: np.ndarray) -> float:
        return float(values.mean()) if len(values) >= SMALLEST_GROUP else np.nan

    records = [
        {
            "offer": item.label,
            "ladder": _ladder(item),
            "amount": np.nan if item.terms.amount is None else item.terms.amount,
            **flatten({"effect": held_out.total(subject.scores[:, column] / held_out.customers)}),
            "model_based": item.model_based,
            "contacted": mean(effects[contacted, column]),
            "left_alone": mean(effects[~contacted, column]),
        }
        for column, item in enumerate(subject.menu.items)
    ]
    return pd.DataFrame(records)


def _ladder(item: Item) -> str:
    traits = (f"{key} {value}" for key, value in sorted(item.terms.traits.items()))
    return ", ".join([item.terms.kind.replace("_", " "), *traits]) if item.terms.kind else ""
