"""How the customer list differs from the history, and weights that make up for it."""

import numpy as np
import pandas as pd

from learners.assignment import learn_assignment
from learners.contract import Trial
from scenarios.campaign.subsets import stack

_LARGEST_WEIGHT = 30  # times the mean: beyond it a few rows would decide every total
_NOTABLE_SHIFT = 0.25  # standard deviations
_THIN_SHARE = 0.1


def list_weights(trial: Trial, listed: pd.DataFrame, seed: int) -> np.ndarray:
    """Relative weights under which the history has the list's mix of features.

    They stay equal unless the features really tell the two apart.
    """
    rows = len(trial.arm)
    if listed.columns.empty or len(listed) < 50:
        return np.ones(rows)
    cluster = trial.cluster
    if cluster is not None:
        cluster = np.concatenate([cluster, cluster.max() + 1 + np.arange(len(listed))])
    side = np.repeat([0, 1], [rows, len(listed)])
    weight = trial.weight
    if weight is not None:
        weight = np.concatenate([weight / weight.mean(), np.ones(len(listed))])
    pooled = Trial(
        stack([trial.features, listed]),
        side,
        ("history", "list"),
        conversion=np.zeros(len(side)),
        weight=weight,
        cluster=cluster,
    )
    chances = learn_assignment(pooled, seed).propensity[:rows]
    odds = chances[:, 1] / chances[:, 0]
    return np.minimum(odds / odds.mean(), _LARGEST_WEIGHT)


def shift_table(history: pd.DataFrame, listed: pd.DataFrame) -> pd.DataFrame:
    """By feature, largest first: both means, and their distance in standard deviations.

    A category feature is shown by the label whose share moved most.
    """
    records = []
    for name in history.columns:
        then, now, label = history[name], listed[name], None
        if isinstance(then.dtype, pd.CategoricalDtype):
            moved = now.value_counts(normalize=True).sub(
                then.value_counts(normalize=True), fill_value=0
            )
            if moved.isna().all():
                continue
            label = moved.abs().idxmax()
            then, now = then == label, now == label
        spread = np.sqrt((then.var(ddof=0) + now.var(ddof=0)) / 2)
        shift = (now.mean() - then.mean()) / spread if spread > 0 else 0.0
        records.append((name, label, then.mean(), now.mean(), shift))
    table = pd.DataFrame(records, columns=["feature", "label", "history", "customers", "shift"])
    return table.sort_values("shift", key=abs, ascending=False, ignore_index=True)


def shift_warnings(table: pd.DataFrame, weights: np.ndarray) -> list[str]:
    if np.ptp(weights) < 0.1:
        return []
    found = []
    if not (notable := table[table["shift"].abs() > _NOTABLE_SHIFT]).empty:
        found.append(
            f"The customer list differs from the history in {', '.join(notable['feature'][:5])}. "
            "The held-out check is weighted to the list's mix."
        )
    if (share := weights.mean() ** 2 / np.mean(weights**2)) < _THIN_SHARE:
        found.append(
            f"Only about {share:.0%} of the history resembles the customer list, so the ranges "
            "are wide. Check that the features are measured alike in both, or test on this list."
        )
    return found
