"""The S, T and X learners of Künzel et al. (2019), from econml."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from econml.metalearners import SLearner, TLearner, XLearner
from sklearn.dummy import DummyClassifier

from learners.contract import Task
from learners.named.bases import effect_model, outcome_model
from learners.named.resampling import Bootstrapped, balancing, bootstrap


@dataclass(frozen=True)
class Marginal:
    """A fitted econml estimator as a function of the features."""

    estimator: Any

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.estimator.const_marginal_effect(x).reshape(len(x), -1)


def s_learner(task: Task, base_model: Any = None) -> Bootstrapped:
    model = outcome_model(task, base_model, leaves=7, trees=150)
    return _balanced(SLearner, task, overall_model=model)


def t_learner(task: Task, base_model: Any = None) -> Bootstrapped:
    return _balanced(TLearner, task, models=outcome_model(task, base_model))


def x_learner(task: Task, base_model: Any = None) -> Bootstrapped:
    return _balanced(
        XLearner,
        task,
        models=outcome_model(task, base_model),
        cate_models=effect_model(task, base_model),
        propensity_model=DummyClassifier(),  # balanced rows leave only the arms' shares
    )


def _balanced(estimator: type, task: Task, **models: Any) -> Bootstrapped:
    def fit(rows: Task) -> Marginal:
        return Marginal(estimator(**models).fit(rows.y, rows.arm, X=rows.x))

    return bootstrap(fit, task, balancing(task))
