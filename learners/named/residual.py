"""The R and DR learners, from econml, on the cross-fitted nuisances that every learner shares."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from econml.dml import NonParamDML
from econml.dr import DRLearner
from sklearn.base import BaseEstimator
from sklearn.utils.validation import has_fit_parameter

from learners.contract import LearningError, Task
from learners.named.bases import effect_model
from learners.named.meta import Marginal
from learners.named.resampling import Bootstrapped, Predictor, bootstrap


class _Known(BaseEstimator):
    """Hands econml values that ride along in its controls, W, so that it refits nothing."""

    def __init__(self, start: int, count: int) -> None:
        self.start = start
        self.count = count

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        return self

    def _values(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.start : self.start + self.count]


class KnownChances(_Known):
    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return self._values(x)


class KnownOutcomes(_Known):
    """With several values, the last columns flag the offers, and choose among them."""

    def predict(self, x: np.ndarray) -> np.ndarray:
        values = self._values(x)
        offers = x[:, x.shape[1] - self.count + 1 :]
        return values[:, 0] + (offers * (values[:, 1:] - values[:, :1])).sum(axis=1)


def known_nuisances(task: Task) -> tuple[np.ndarray, KnownChances, KnownOutcomes]:
    """The controls to fit on, and the two models that read them."""
    start, arms = task.x.shape[1], task.arm_count
    controls = np.hstack([task.propensity, task.fitted()])
    return controls, KnownChances(start, arms), KnownOutcomes(start + arms, arms)


@dataclass(frozen=True)
class SideBySide:
    """One predictor per offer."""

    parts: tuple[Predictor, ...]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([part(x) for part in self.parts])


def r_learner(task: Task, base_model: Any = None) -> Bootstrapped:
    """Nie and Wager (2021), for each offer on its own rows and the control's."""
    final = effect_model(task, base_model)
    if not has_fit_parameter(final, "sample_weight"):
        raise LearningError(
            f"The R-learner needs a base model that takes sample_weight, and "
            f"{type(final).__name__} does not. Pass another, or use the learner 'dr'."
        )
    task.fitted()  # once, before the threads would each start on it

    def fit_offer(rows: Task, arm: int) -> Marginal:
        pair = (rows.arm == arm) | (rows.arm == 0)
        chances = rows.propensity[pair][:, [0, arm]]
        chances /= chances.sum(axis=1, keepdims=True)
        expected = (chances * rows.fitted()[pair][:, [0, arm]]).sum(axis=1)
        start = rows.x.shape[1]
        estimator = NonParamDML(
            model_y=KnownOutcomes(start + 2, 1),
            model_t=KnownChances(start, 2),
            model_final=final,
            discrete_treatment=True,
            cv=1,
        )
        controls = np.column_stack([chances, expected])
        return Marginal(estimator.fit(rows.y[pair], rows.arm[pair], X=rows.x[pair], W=controls))

    def fit(rows: Task) -> SideBySide:
        return SideBySide(tuple(fit_offer(rows, arm) for arm in range(1, rows.arm_count)))

    return bootstrap(fit, task, task.weight)


def dr_learner(task: Task, base_model: Any = None) -> Bootstrapped:
    """Kennedy (2023): a regression on doubly robust scores."""
    final = effect_model(task, base_model)
    task.fitted()

    def fit(rows: Task) -> Marginal:
        controls, chances, outcomes = known_nuisances(rows)
        estimator = DRLearner(
            model_propensity=chances, model_regression=outcomes, model_final=final, cv=1
        )
        return Marginal(estimator.fit(rows.y, rows.arm, X=rows.x, W=controls))

    return bootstrap(fit, task, task.weight)
