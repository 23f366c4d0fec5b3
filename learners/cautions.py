"""What an analyst should be told about a history, in plain words."""

import numpy as np

from learners.checks import arm_sizes
from learners.contract import Trial
from learners.prepared import Prepared
from learners.sample import MOST_ROWS

_THIN_ROWS = 100
_THIN_CONVERSIONS = 10


def cautions(prepared: Prepared) -> tuple[str, ...]:
    trial, sample, assignment = prepared.trial, prepared.sample, prepared.assignment
    rows = len(trial.arm)
    notes = []
    drivers = [sample.columns[at].name for at in assignment.drivers]
    if trial.propensity is None and assignment.beyond_doubt:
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
    for ladder, fell in prepared.ladders(np.arange(rows)).items():
        if fell:
            offers = ", ".join(repr(trial.arms[arm]) for arm in ladder)
            notes.append(
                f"Along the offers {offers}, a larger amount plainly converted less than a smaller "
                "one. The effects follow the data: check that the amounts are right."
            )
    if rows > MOST_ROWS:
        notes.append(
            f"The model was fitted on a sample of {MOST_ROWS:,} of the history's {rows:,} rows. "
            "The held-out check uses every row."
        )
    return tuple(notes)


def _thin_arms(trial: Trial) -> list[str]:
    """One warning for all of them, or none."""
    thin = {}
    for arm, (label, units) in enumerate(zip(trial.arms, arm_sizes(trial), strict=True)):
        if units < _THIN_ROWS:
            thin[label] = f"only {units} {'rows' if trial.cluster is None else 'clusters'}"
        elif trial.conversion is not None:
            conversions = int(trial.conversion[trial.arm == arm].sum())
            if conversions < _THIN_CONVERSIONS:
                few = f"only {conversions}" if conversions else "no"
                thin[label] = f"{few} conversion{'' if conversions == 1 else 's'}"
    if not thin:
        return []
    listed = ", ".join(f"{label!r} has {held}" for label, held in thin.items())
    arms, them = ("One arm is", "it") if len(thin) == 1 else (f"{len(thin)} arms are", "them")
    return [
        f"{arms} thin in the history: {listed}. The effects that rest on {them} have wide "
        "intervals. More history would narrow those."
    ]
