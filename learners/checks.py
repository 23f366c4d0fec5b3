"""What a history must hold before any fit."""

import numpy as np

from learners.contract import LearningError, Trial
from learners.folds import FOLDS, clusters, weights


def check(trial: Trial) -> None:
    if trial.conversion is None and trial.revenue is None:
        raise LearningError("The history has no outcome. Name a conversion or a revenue column.")
    units = arm_sizes(trial)
    if len(units) < 2:
        raise LearningError(
            f"The history has only the arm {trial.arms[0]!r}. It needs a control and an offer."
        )
    unit = "row" if trial.cluster is None else "cluster"
    for label, count in zip(trial.arms, units, strict=True):
        if count < FOLDS:
            raise LearningError(
                f"The arm {label!r} has {count} {unit}{'' if count == 1 else 's'} in the history, "
                f"too few to tell its effect from chance: it needs at least {FOLDS}. "
                "Add history, or leave out that arm's rows."
            )


def arm_sizes(trial: Trial) -> np.ndarray:
    """By arm, how many clusters (or rows, without any) carry weight."""
    arms, counted = len(trial.arms), weights(trial) > 0
    if trial.cluster is None:
        return np.bincount(trial.arm[counted], minlength=arms)
    pairs = np.unique((clusters(trial).astype(np.int64) * arms + trial.arm)[counted])
    return np.bincount(pairs % arms, minlength=arms)
