"""Direct-marketing classics that neither econml nor causalml has."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from learners.contract import LearningError, Task
from learners.named.bases import booster, effect_model, outcome_model, seeded
from learners.named.meta import t_learner
from learners.named.resampling import Bootstrapped, balancing, bootstrap
from learners.named.residual import SideBySide


def class_transformation(task: Task, base_model: Any = None) -> Bootstrapped:
    """Jaśkowski and Jaroszewicz (2012), for any treated share and any outcome.

    At equal shares and a centre of one half, the target is their class variable, rescaled.
    Centring on the mean outcome instead keeps it usable where conversions are rare.
    """
    model = effect_model(task, base_model)

    def fit_offer(rows: Task, arm: int) -> Any:
        x, treated, y = _against_control(rows, arm)
        share = treated.mean()
        target = (y - y.mean()) * (treated - share) / (share * (1 - share))
        return clone(model).fit(x, target).predict

    return _by_offer(fit_offer, task)


@dataclass(frozen=True)
class _FourClasses:
    classifier: Any

    def __call__(self, x: np.ndarray) -> np.ndarray:
        chances = np.zeros((len(x), 4))
        chances[:, self.classifier.classes_] = self.classifier.predict_proba(x)
        by_arm = chances.reshape(-1, 2, 2)
        rates = by_arm[:, :, 1] / np.maximum(by_arm.sum(axis=2), 1e-12)
        return rates[:, 1] - rates[:, 0]


def four_class(task: Task, base_model: Any = None) -> Bootstrapped:
    """Lai (2006) and Kane et al. (2014): one classifier of treated or not × bought or not."""
    if not task.binary:
        return stand_in_for_amounts(task)
    if base_model is None:
        model = booster(task, leaves=4, trees=40, classify=True)
    elif is_classifier(base_model):
        model = seeded(base_model, task.seed)
    else:
        raise LearningError(
            f"The four-class model needs a classifier, and {type(base_model).__name__} is not one."
        )

    def fit_offer(rows: Task, arm: int) -> _FourClasses:
        x, treated, y = _against_control(rows, arm)
        return _FourClasses(clone(model).fit(x, 2 * treated + y.astype(int)))

    return _by_offer(fit_offer, task)


def stand_in_for_amounts(task: Task) -> Bootstrapped:
    """For learners that are defined on yes or no only."""
    return replace(t_learner(task), interval_kind="bootstrap (a T-learner stands in on amounts)")


@dataclass(frozen=True)
class _Proportional:
    model: Any
    floor: float
    factor: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (self.model.predict(x) - self.floor) * self.factor


def response(task: Task, base_model: Any = None) -> Bootstrapped:
    """The baseline to beat: each offer's average effect, shared out to the likeliest buyers."""
    model = outcome_model(task, base_model)

    def fit_offer(rows: Task, arm: int) -> _Proportional:
        x, treated, y = _against_control(rows, arm)
        fitted = clone(model).fit(x[treated], y[treated])
        levels = fitted.predict(x)
        floor = min(levels.min(), 0)
        average = y[treated].mean() - y[~treated].mean()
        return _Proportional(fitted, floor, average / (levels.mean() - floor or np.inf))

    return _by_offer(fit_offer, task)


def _by_offer(fit_offer: Any, task: Task) -> Bootstrapped:
    def fit(rows: Task) -> SideBySide:
        return SideBySide(tuple(fit_offer(rows, arm) for arm in range(1, rows.arm_count)))

    return bootstrap(fit, task, balancing(task))


def _against_control(rows: Task, arm: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    pair = (rows.arm == arm) | (rows.arm == 0)
    return rows.x[pair], rows.arm[pair] == arm, rows.y[pair]
