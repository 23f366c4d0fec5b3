"""The average effect of each offer, by five estimators side by side."""

from dataclasses import replace

import numpy as np
import pandas as pd

from learners.contract import Trial
from learners.features import OneHot
from scenarios.evaluation.balance import lacking_overlap
from scenarios.evaluation.evidence import Evidence, segment_effects
from scenarios.evaluation.totals import Estimate, estimate_mean


def average_effects(
    trial: Trial, evidence: Evidence, propensity: np.ndarray, against: int = 0, level: float = 0.95
) -> pd.DataFrame:
    """One row per other arm and estimator, for the whole history's mix of customers.

    `overlap` is the share of rows that had a real chance (`propensity`, n × A) of both arms.
    """
    unfitted = replace(evidence, fitted=np.zeros_like(evidence.fitted))
    weighings = {
        "difference_in_means": replace(unfitted, propensity=np.ones(len(evidence.arm))),
        "matching": replace(unfitted, propensity=1 / _times_matched(evidence, propensity)),
        "ipw": unfitted,
        "doubly_robust": evidence,
    }
    regression = _regression(trial, evidence, against, level)
    everyone = np.zeros(len(evidence.arm), int)
    lacking = lacking_overlap(trial, propensity)
    rows = []
    for arm, intervals in regression.items():
        found = {
            name: segment_effects(weighed, everyone, arm, against, level).iloc[0].tolist()
            for name, weighed in weighings.items()
        } | {"regression": intervals}
        overlap = 1 - np.average(lacking[:, arm] | lacking[:, against], weights=evidence.weight)
        for name in ("difference_in_means", "regression", "matching", "ipw", "doubly_robust"):
            rows.append((trial.arms[arm], trial.arms[against], name, *found[name], overlap))
    return pd.DataFrame(
        rows, columns=["offer", "against", "method", "estimate", "lower", "upper", "overlap"]
    )


def _times_matched(evidence: Evidence, propensity: np.ndarray) -> np.ndarray:
    """How many customers each row stands in for, as the nearest of its arm by that arm's chance.

    Ties share their matches, so in a randomized trial this is the difference in means.
    """
    times = np.ones(len(evidence.arm))
    for arm, chance in enumerate(propensity.T):
        rows = np.flatnonzero((evidence.arm == arm) & (evidence.weight > 0))
        values, tie = np.unique(chance[rows], return_inverse=True)
        nearest = np.searchsorted((values[1:] + values[:-1]) / 2, chance)
        matched = np.bincount(nearest, evidence.weight, len(values))
        times[rows] = (matched / np.bincount(tie, evidence.weight[rows]))[tie]
    return times


def _regression(
    trial: Trial, evidence: Evidence, against: int, level: float
) -> dict[int, list[float]]:
    """Least squares on the arms and every column, with cluster-robust intervals."""
    others = [arm for arm in range(len(trial.arms)) if arm != against]
    frames = [frame for frame in (trial.features, trial.adjust) if frame is not None]
    design = np.hstack(
        [evidence.arm[:, None] == others, *(OneHot.learn(f).matrix(f) for f in frames)], dtype=float
    )
    weight = evidence.weight / evidence.weight.sum()
    design -= weight @ design
    spread = np.sqrt(np.einsum("i,ij,ij->j", weight, design, design))
    spread[np.ptp(design, axis=0) == 0] = np.inf
    design /= spread
    inverse = np.linalg.pinv(design.T @ (design * weight[:, None]), rcond=1e-10, hermitian=True)
    centred = evidence.observed - weight @ evidence.observed
    coefficients = inverse @ (design.T @ (weight * centred))
    # Fitting takes up degrees of freedom, which shrinks the residuals.
    spare = max(len(weight) - np.linalg.matrix_rank(inverse, hermitian=True), 1)
    residual = (centred - design @ coefficients) * np.sqrt(len(weight) / spare)
    clusters = np.bincount(evidence.arm, evidence.part_of_cluster)
    found = {}
    for column, arm in enumerate(others):
        scores = (coefficients[column] + design @ inverse[column] * residual) / spread[column]
        estimate = estimate_mean(scores, weight, evidence.cluster, level)
        # Residuals vanish in an arm with no buyers, which is no reason to be sure.
        least = np.sqrt(evidence.typical_square * np.sum(clusters[[arm, against]] ** -2.0))
        if estimate.error < least:
            estimate = Estimate.around(estimate.estimate, least, int(clusters.sum()), level)
        found[arm] = list(estimate.record().values())
    return found
