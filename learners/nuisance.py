"""Cross-fitted outcomes and propensities, for doubly robust scores."""

from dataclasses import dataclass

import numpy as np

from learners.contract import Trial
from learners.folds import FOLDS, assign_folds
from learners.model import AutoModel
from learners.prepared import Prepared
from learners.threads import in_order, one_blas_thread


@dataclass(frozen=True)
class Nuisances:
    fold: np.ndarray  # n
    propensity: np.ndarray  # n × A
    fitted_conversion: np.ndarray | None  # n × A
    fitted_revenue: np.ndarray | None

    @classmethod
    def blank(cls, prepared: Prepared, repeat: int = 0) -> Nuisances:
        trial, propensity = prepared.trial, prepared.assignment.propensity
        outcomes = (trial.conversion, trial.revenue)
        fitted = (None if y is None else np.empty(propensity.shape) for y in outcomes)
        return cls(assign_folds(trial, prepared.seed, repeat), propensity, *fitted)

    def fill(self, prepared: Prepared, number: int) -> AutoModel:
        """Fill in one fold from the others. Returns the model that did it."""
        model = prepared.auto(np.flatnonzero(self.fold != number))
        for rows in self.blocks(number):
            parts = model.outcomes.fitted(prepared.sample.codes.take(rows, axis=1))
            for whole, part in zip(
                (self.fitted_conversion, self.fitted_revenue), parts, strict=True
            ):
                if whole is not None:
                    whole[rows] = part
        return model

    def blocks(self, number: int) -> list[np.ndarray]:
        """A fold's rows, in pieces that bound the memory of a prediction."""
        rows = np.flatnonzero(self.fold == number)
        return np.array_split(rows, len(rows) // 100_000 + 1)


def cross_fit(trial: Trial, seed: int = 0) -> Nuisances:
    with one_blas_thread():
        prepared = Prepared.of(trial, seed)
        nuisances = Nuisances.blank(prepared)
        list(in_order(lambda number: nuisances.fill(prepared, number), range(FOLDS)))
    return nuisances
