"""Cross-fitted outcomes and propensities, for doubly robust scores."""

from dataclasses import dataclass

import numpy as np

from learners.assignment import learn_assignment
from learners.checks import check
from learners.contract import Trial
from learners.folds import FOLDS, assign_folds
from learners.outcomes import fit_outcomes
from learners.sample import Sample
from learners.sparse.profiles import Profiles
from learners.sparse.regression import Setup
from learners.threads import in_order, one_blas_thread


@dataclass(frozen=True)
class Nuisances:
    fold: np.ndarray  # n
    propensity: np.ndarray  # n × A
    fitted_conversion: np.ndarray | None  # n × A
    fitted_revenue: np.ndarray | None


def cross_fit(trial: Trial, seed: int = 0) -> Nuisances:
    check(trial)
    sample = Sample.of(trial)
    assignment = learn_assignment(trial, seed, sample)
    fold = assign_folds(trial, seed)
    shape = assignment.propensity.shape
    fitted = [None if y is None else np.empty(shape) for y in (trial.conversion, trial.revenue)]

    def hold_out(number: int) -> None:
        outcomes = fit_outcomes(
            trial,
            sample,
            np.flatnonzero(fold != number),
            Setup(Profiles.of(trial.arms, trial.terms), seed, assignment.confounders, 1),
        )
        rows = np.flatnonzero(fold == number)
        for whole, part in zip(
            fitted, outcomes.fitted(sample.codes.take(rows, axis=1)), strict=True
        ):
            if whole is not None:
                whole[rows] = part

    with one_blas_thread():
        list(in_order(hold_out, range(FOLDS)))
    return Nuisances(fold, assignment.propensity, *fitted)
