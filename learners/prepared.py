"""A checked and coded trial, ready for any number of fits to its rows."""

from dataclasses import dataclass

import numpy as np

from learners.assignment import Assignment, learn_assignment
from learners.checks import check
from learners.contract import Trial
from learners.ladder import falls, ladders
from learners.model import AutoModel
from learners.outcomes import fit_outcomes, order_quantiles
from learners.sample import Sample
from learners.sparse.profiles import Profiles
from learners.sparse.regression import Setup

# A fold's model predicts a fifth of the rows, so its sampling noise averages out in any total.
_CHAINS, _FOLD_CHAINS = 6, 2


@dataclass(frozen=True)
class Prepared:
    trial: Trial
    seed: int
    sample: Sample
    assignment: Assignment

    @classmethod
    def of(cls, trial: Trial, seed: int) -> Prepared:
        check(trial)
        sample = Sample.of(trial)
        return cls(trial, seed, sample, learn_assignment(trial, seed, sample))

    def auto(self, rows: np.ndarray) -> AutoModel:
        """The default learner, fitted to some rows. The outcomes of the others are never read."""
        trial, sample = self.trial, self.sample
        whole = len(rows) == len(trial.arm)
        profiles = Profiles.of(trial.arms, trial.terms)
        chains = _CHAINS if whole else _FOLD_CHAINS
        setup = Setup(profiles, self.seed, chains, self.assignment.confounders)
        rising = tuple(ladder for ladder, fell in self.ladders(rows).items() if not fell)
        outcomes = fit_outcomes(trial, sample, rows, setup, rising)
        quantiles = order_quantiles(trial, sample, outcomes) if whole else None
        columns = sample.columns[: sample.observed]
        return AutoModel(trial.arms, columns, outcomes, self.assignment.chances, quantiles)

    def ladders(self, rows: np.ndarray) -> dict[tuple[int, ...], bool]:
        """Each ladder's arms, and whether conversion plainly falls along it in these rows."""
        found = [tuple(ladder) for ladder in ladders(self.trial.arms, self.trial.terms)]
        if self.trial.conversion is None or not found:
            return {}
        arm, converted = self.sample.arm[rows], self.trial.conversion[rows]
        weight = self.sample.weight[rows] / self.assignment.propensity[rows, arm]
        count = len(self.trial.arms)
        total = np.bincount(arm, weight, count)
        means = np.bincount(arm, weight * converted, count) / total
        parts = weight * (converted - means[arm]) / total[arm]
        if self.sample.cluster is not None:
            cells, cell = np.unique(self.sample.cluster[rows] * count + arm, return_inverse=True)
            arm, parts = cells % count, np.bincount(cell, parts)
        variances = np.bincount(arm, parts**2, count)
        return {ladder: falls(means[list(ladder)], variances[list(ladder)]) for ladder in found}
