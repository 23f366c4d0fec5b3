"""Judge a history, or anyone's scores, from a DataFrame.

Each function takes `treatment`, `control` and `outcome` as `fit` does, and any keys of a spec's
[data] table, such as `cluster`, `propensity` and `weight`. With `features`, the chances of each arm
and the expected outcomes are learned and adjusted for. With neither `features` nor `propensity`,
the history is taken to be randomized.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from learners.assignment import learn_assignment
from learners.checks import check
from learners.contract import LearningError, Trial
from learners.nuisance import cross_fit
from liftplan.frame_arguments import (
    Column,
    Columns,
    by_label,
    check_level,
    numbers,
    read_trial,
    warn,
)
from scenarios.campaign.errors import InputError
from scenarios.campaign.frames import arm_label
from scenarios.evaluation import averages
from scenarios.evaluation.balance import balance_table, lacking_overlap, overlap_table
from scenarios.evaluation.calibration import Calibration, calibrate_baseline, calibrate_effects
from scenarios.evaluation.evidence import Evidence, main_outcome
from scenarios.evaluation.ranking import Ranking, rank

_MOST_POINTS = 200


@dataclass(frozen=True)
class Balance:
    features: pd.DataFrame  # standardized differences from the control, before and after weighting
    overlap: pd.DataFrame  # by arm: the range of its chances, and the rows that had next to none


def ranking(
    history: pd.DataFrame,
    score: Columns,
    *,
    fitted: Columns | None = None,
    value: float | None = None,
    cost: float | Mapping[Any, float] | None = None,
    points: int = 100,
    level: float = 0.95,
    **data: Any,
) -> Ranking:
    """Deciles, uplift and Qini curves, and their areas, for scores made without these rows.

    `fitted` is your own expected outcome by arm. With `value`, the profit from one unit of the
    outcome, and `cost`, of one send, the curves also have the ROI of each top share.
    """
    _check_count("points", points, level)
    if (value is None) != (cost is None):
        raise InputError("The ROI needs both value and cost. Pass both, or neither.")
    evidence = _evidence(history, fitted, data)
    offers, scores = by_label(history, score, evidence.arms[1:], "score")
    found = _only(offers, rank(evidence, scores, points, level))
    if value is None or cost is None:
        return found
    costs = cost if isinstance(cost, Mapping) else dict.fromkeys(offers, cost)
    each = found.curves["offer"].map({arm_label(key, offers): c for key, c in costs.items()})
    if not (value > 0 and (each > 0).all()):
        raise InputError(f"The ROI needs a value above 0, and a cost above 0 for each of {offers}.")
    returns = {
        f"roi{end}": found.curves[f"uplift{end}"] * value / each - 1
        for end in ("", "_lower", "_upper")
    }
    return replace(found, curves=found.curves.assign(**returns))


def calibration(
    history: pd.DataFrame,
    effect: Columns,
    *,
    fitted: Columns | None = None,
    bins: int = 10,
    level: float = 0.95,
    **data: Any,
) -> Calibration:
    """Predicted effects beside observed ones, for predictions made without these rows."""
    _check_count("bins", bins, level)
    evidence = _evidence(history, fitted, data)
    offers, effects = by_label(history, effect, evidence.arms[1:], "effect")
    return _only(offers, calibrate_effects(evidence, effects, bins, level))


def baseline_calibration(
    history: pd.DataFrame, baseline: Column, *, bins: int = 10, level: float = 0.95, **data: Any
) -> Calibration:
    """Predicted outcomes with no offer beside the control's observed ones."""
    _check_count("bins", bins, level)
    evidence = _evidence(history, None, data)
    return calibrate_baseline(evidence, numbers(history, baseline, "baseline"), bins, level)


def average_effects(
    history: pd.DataFrame, *, against: Hashable | None = None, level: float = 0.95, **data: Any
) -> pd.DataFrame:
    """Each arm's average effect against the control, or against another arm, by five methods."""
    check_level(level)
    trial, propensity, fitted = _adjusted(history, **data)
    label = trial.arms[0] if against is None else arm_label(against, trial.arms)
    if label is None:
        raise InputError(f"against: {against!r} is not among the arms, {list(trial.arms)}.")
    evidence = Evidence.given(trial, main_outcome(trial), propensity, fitted)
    return averages.average_effects(trial, evidence, propensity, trial.arms.index(label), level)


def balance(history: pd.DataFrame, *, features: Sequence[str], **data: Any) -> Balance:
    """Whether the arms hold the same kinds of customer, and whether each kind got each arm."""
    trial, propensity, _ = _adjusted(history, features=features, **data)
    return Balance(balance_table(trial, propensity), overlap_table(trial, propensity))


def _adjusted(
    history: pd.DataFrame,
    *,
    treatment: str = "offer",
    features: Sequence[str] = (),
    seed: int = 0,
    **data: Any,
) -> tuple[Trial, np.ndarray, np.ndarray | None]:
    """The trial, its n × A propensities, and its fitted outcomes if it has columns to fit on."""
    if absent := [key for key in ("control", "outcome") if key not in data]:
        raise InputError(f"Pass {absent[0]}=, as for liftplan.fit.")
    trial, schema = read_trial(history, treatment=treatment, features=features, **data)
    try:
        check(trial)
    except LearningError as error:
        raise InputError(str(error)) from error
    fitted = None
    if len(features) or trial.adjust is not None:
        warn(schema["warnings"])
        nuisances = cross_fit(trial, seed)
        propensity, fitted = (
            nuisances.propensity,
            getattr(nuisances, f"fitted_{main_outcome(trial)}"),
        )
    else:
        propensity = learn_assignment(trial, seed).propensity
    warn(
        f"Lack of overlap: {count:,} of {len(trial.arm):,} rows had next to no chance of the arm "
        f"{arm!r}, so comparisons with it are partly extrapolations."
        for arm, count in zip(trial.arms, lacking_overlap(trial, propensity).sum(0), strict=True)
        if count
    )
    return trial, propensity, fitted


def _evidence(history: pd.DataFrame, fitted: Columns | None, data: dict[str, Any]) -> Evidence:
    trial, propensity, expected = _adjusted(history, **data)
    if len(trial.arm) != len(history):
        raise InputError("Scores go row by row, so drop the incomplete rows from both beforehand.")
    if fitted is not None:
        labels, expected = by_label(history, fitted, trial.arms, "fitted")
        if len(labels) < len(trial.arms):
            raise InputError(f"fitted needs a column for each of the arms {list(trial.arms)}.")
    return Evidence.given(trial, main_outcome(trial), propensity, expected)


def _only[Tables: (Ranking, Calibration)](offers: list[str], found: Tables) -> Tables:
    tables = (getattr(found, field.name) for field in fields(found))
    return type(found)(*(t[t["offer"].isin(offers)].reset_index(drop=True) for t in tables))


def _check_count(name: str, count: int, level: float) -> None:
    check_level(level)
    if not (isinstance(count, int) and 2 <= count <= _MOST_POINTS):
        raise InputError(f"{name} must be a whole number from 2 to {_MOST_POINTS}, not {count!r}.")
