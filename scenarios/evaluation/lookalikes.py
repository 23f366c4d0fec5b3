"""Give history rows the money and limit columns that only the customer list has."""

from dataclasses import replace

import numpy as np

from learners.contract import Predictions
from scenarios.campaign.columns import with_columns
from scenarios.campaign.rows import Rows
from scenarios.campaign.spec import Campaign
from scenarios.campaign.subsets import take

_ROLES = ("numbers", "labels", "flags")


def lacking(history: Rows, campaign: Campaign) -> list[str]:
    """The spec's columns that the history has in no form."""
    named = [*campaign.number_columns, *campaign.label_columns, *campaign.flag_columns]
    frames = (history.numbers, history.labels, history.flags, history.features)
    return [name for name in dict.fromkeys(named) if not any(name in frame for frame in frames)]


def borrow_columns(
    history: Rows, held_out: Predictions, listed: Rows, predicted: Predictions, campaign: Campaign
) -> Rows:
    """Each row takes what it lacks from the listed customer with the nearest predictions."""
    history = with_columns(history, campaign, required=False)
    listed = with_columns(listed, campaign)
    missing = {
        role: getattr(listed, role).columns.difference(getattr(history, role).columns)
        for role in _ROLES
    }
    if not any(len(names) for names in missing.values()):
        return history
    from scipy.spatial import KDTree

    random = np.random.default_rng(campaign.model.seed)
    nearest = KDTree(_profile(predicted, random)).query(_profile(held_out, random), eps=0.5)[1]
    donors = {role: take(getattr(listed, role)[names], nearest) for role, names in missing.items()}
    return replace(history, **{role: getattr(history, role).join(donors[role]) for role in _ROLES})


def _profile(predictions: Predictions, random: np.random.Generator) -> np.ndarray:
    responses = [r for r in (predictions.conversion, predictions.revenue) if r]
    # Effects are measured against the baseline's size, so that flat ones decide nothing.
    columns = [
        values / (np.abs(response.baseline).mean() or 1)
        for response in responses
        for values in (response.baseline, response.effect.mean(axis=1))
    ]
    # Among customers who look the same, pick at random.
    return np.column_stack([*columns, 0.2 * random.random(len(columns[0]))])
