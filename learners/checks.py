"""What a history must hold before any fit, and what an analyst should be told about it."""

import numpy as np

from learners.assignment import Assignment
from learners.contract import LearningError, Trial
from learners.folds import FOLDS, clusters, weights
from learners.sample import MOST_ROWS, Sample

_THIN_ROWS = 100
_THIN_CONVERSIONS = 10


def check(trial: Trial) -> None:
    if trial.conversion is None and trial.revenue is None:
        raise LearningError("The history has no outcome. Name a conversion or a revenue column.")
    units = _units(trial)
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


def warnings(trial: Trial, sample: Sample, assignment: Assignment) -> list[str]:
    rows = len(trial.arm)
    notes = []
    drivers = [sample.columns[at].name for at in assignment.drivers]
    if trial.propensity is None and any(at < sample.observed for at in assignment.drivers):
        notes.append(
            f"The history's offers were not given at random: they depend on {', '.join(drivers)}. "
            "Effects are adjusted for that, and hold only if nothing outside the listed columns "
            "drove both the offer and the outcome."
        )
    for label, count in zip(trial.arms, assignment.lacking, strict=True):
        if count:
            notes.append(
                f"Lack of overlap: {count:,} of the history's {rows:,} rows had next to no chance "
                f"of the arm {label!r}. For customers like them, any comparison with that arm is "
                "an extrapolation. Give it to a random few of them in the next campaign."
            )
    notes += _thin_arms(trial)
    if rows > MOST_ROWS:
        notes.append(
            f"The model was fitted on a sample of {MOST_ROWS:,} of the history's {rows:,} rows. "
            "The held-out check uses every row."
        )
    return notes


def _thin_arms(trial: Trial) -> list[str]:
    notes = []
    for arm, (label, units) in enumerate(zip(trial.arms, _units(trial), strict=True)):
        held = f"{units} {'rows' if trial.cluster is None else 'clusters'}"
        thin = units < _THIN_ROWS
        if not thin and trial.conversion is not None:
            conversions = int(trial.conversion[trial.arm == arm].sum())
            held, thin = f"{conversions} conversions", conversions < _THIN_CONVERSIONS
        if thin:
            notes.append(
                f"The arm {label!r} has only {held} in the history, so the effects that rest on "
                "it have wide intervals. More history would narrow them."
            )
    return notes


def _units(trial: Trial) -> np.ndarray:
    """By arm, how many clusters (or rows, without any) carry weight."""
    arms, counted = len(trial.arms), weights(trial) > 0
    if trial.cluster is None:
        return np.bincount(trial.arm[counted], minlength=arms)
    pairs = np.unique((clusters(trial).astype(np.int64) * arms + trial.arm)[counted])
    return np.bincount(pairs % arms, minlength=arms)
