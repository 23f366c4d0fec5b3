"""Cutting a trial into folds that keep clusters whole and arms and outcomes balanced."""

from dataclasses import replace

import numpy as np

from learners.contract import Trial

FOLDS = 5
_THIN_EVENTS, _RARE = 1000, 0.05


def assign_folds(trial: Trial, seed: int, repeat: int = 0) -> np.ndarray:
    """Each row's fold. It depends on the trial and the seed alone, never on the learner."""
    cluster = clusters(trial)
    count = int(cluster.max()) + 1
    arm = np.zeros(count, int)
    arm[cluster] = trial.arm
    keys: list[np.ndarray] = [np.random.default_rng([seed, repeat]).permutation(count)]
    for outcome in (trial.revenue, trial.conversion):
        if outcome is not None:
            keys.append(np.bincount(cluster, outcome != 0, count) > 0)
    dealt = np.empty(count, np.int8)
    dealt[np.lexsort([*keys, arm])] = np.arange(count) % FOLDS
    return dealt[cluster]


def repeats(trial: Trial) -> int:
    """How often to split. With rare events, one split's luck moves the held-out totals."""
    outcome = trial.revenue if trial.conversion is None else trial.conversion
    assert outcome is not None
    return 3 if np.count_nonzero(outcome) < min(_THIN_EVENTS, _RARE * len(outcome)) else 1


def clusters(trial: Trial) -> np.ndarray:
    """Each row's cluster, which is the row itself where the trial has none."""
    return np.arange(len(trial.arm)) if trial.cluster is None else trial.cluster


def weights(trial: Trial) -> np.ndarray:
    """Sampling weights with mean 1."""
    return np.ones(len(trial.arm)) if trial.weight is None else trial.weight / trial.weight.mean()


def take(trial: Trial, rows: np.ndarray) -> Trial:
    """The trial made of some rows, given as positions or as a mask."""

    def pick(values: np.ndarray | None) -> np.ndarray | None:
        return None if values is None else values[rows]

    cluster = pick(trial.cluster)
    return replace(
        trial,
        features=trial.features.iloc[rows].reset_index(drop=True),
        arm=trial.arm[rows],
        conversion=pick(trial.conversion),
        revenue=pick(trial.revenue),
        weight=pick(trial.weight),
        cluster=None if cluster is None else np.unique(cluster, return_inverse=True)[1],
        propensity=pick(trial.propensity),
        adjust=None if trial.adjust is None else trial.adjust.iloc[rows].reset_index(drop=True),
    )
