"""A user's own econml estimator."""

from copy import deepcopy
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np

from learners.contract import LearningError, Scorer, Task
from learners.named.forests import cluster_widening
from learners.named.resampling import balancing, bootstrap, drawn, least_error


@dataclass(frozen=True)
class _Fitted:
    estimator: Any
    offers: range

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([self.estimator.effect(x, T0=0, T1=arm) for arm in self.offers])

    def errors(self, x: np.ndarray) -> np.ndarray:
        results = (self.estimator.effect_inference(x, T0=0, T1=arm) for arm in self.offers)
        return np.column_stack([result.stderr for result in results])

    def has_errors(self, x: np.ndarray) -> bool:
        try:
            return self.estimator.effect_inference(x, T0=0, T1=1).stderr is not None
        except AttributeError:  # econml's way of saying that the estimator has no inference
            return False


@dataclass(frozen=True)
class _OwnErrors:
    fitted: _Fitted
    widening: np.ndarray
    least_error: np.ndarray
    interval_kind: str = "the estimator's own"

    def effects(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.fitted(x), np.fmax(self.fitted.errors(x) * self.widening, self.least_error)


def econml_estimator(task: Task, estimator: Any) -> Scorer:
    """Fit a copy. Its own intervals are used if it has any, and the bootstrap otherwise."""
    if not getattr(estimator, "discrete_treatment", True):
        raise LearningError(
            f"{type(estimator).__name__} would take the arms for amounts of one treatment. "
            "Create it with discrete_treatment=True."
        )
    accepted = signature(estimator.fit).parameters
    # It can't be told the propensity, so that goes among its controls, or else into the rows.
    weight = task.weight if "W" in accepted else balancing(task)
    varies = np.ptp(task.propensity, axis=0) > 0

    def fit(rows: Task) -> _Fitted:
        copy = deepcopy(estimator)
        if getattr(copy, "random_state", 0) is None:
            copy.random_state = rows.seed
        controls = np.hstack([rows.adjust, np.log(rows.propensity[:, varies])])
        extras = {}
        if "W" in accepted and controls.size:
            extras["W"] = controls
        if "groups" in accepted and np.bincount(rows.cluster).max() > 1:
            extras["groups"] = rows.cluster
        copy.fit(rows.y, rows.arm, X=rows.x, **extras)
        return _Fitted(copy, range(1, rows.arm_count))

    rows = drawn(task, weight)
    whole = fit(rows)
    if whole.has_errors(task.x[:2]):
        return _OwnErrors(whole, cluster_widening(rows), least_error(task))
    return bootstrap(fit, task, weight)
