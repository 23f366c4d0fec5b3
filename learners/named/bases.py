"""The models that named learners are built on."""

from typing import Any, Self

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_classifier

from learners.contract import LearningError, Task


def booster(task: Task, leaves: int, trees: int, classify: bool = False) -> Any:
    return (LGBMClassifier if classify else LGBMRegressor)(
        num_leaves=leaves,
        n_estimators=trees,
        learning_rate=0.08,
        min_child_samples=int(np.clip(len(task.y) / task.arm_count / 20, 5, 100)),
        reg_lambda=10,
        colsample_bytree=0.8,
        max_bin=63,
        random_state=task.seed,
        n_jobs=1,
        force_col_wise=True,
        verbose=-1,
    )


def outcome_model(task: Task, own: Any, leaves: int = 4, trees: int = 60) -> Any:
    """A regressor of the outcome itself. A user's classifier will do where that is yes or no."""
    if own is None:
        return booster(task, leaves, trees)
    if is_classifier(own) and task.binary:
        return Chance(seeded(own, task.seed))
    return effect_model(task, own)


def effect_model(task: Task, own: Any) -> Any:
    """A regressor of noisy guesses at the effect, and so a smaller one."""
    if own is None:
        unusual = np.count_nonzero(task.y != np.median(task.y))
        return booster(task, leaves=3, trees=int(np.clip(0.6 * np.sqrt(unusual), 15, 100)))
    if is_classifier(own):
        raise LearningError(
            f"{type(own).__name__} is a classifier, but here the base model must predict "
            "amounts. Pass a regressor."
        )
    return seeded(own, task.seed)


def seeded(model: Any, seed: int) -> Any:
    """A copy with the run's seed wherever the user left `random_state` unset."""
    unset = [
        name
        for name, value in model.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return clone(model).set_params(**dict.fromkeys(unset, seed))


class Chance(RegressorMixin, BaseEstimator):
    """A classifier that predicts its probability, even where nobody converted."""

    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        self.mean_ = y.mean()
        self.fitted_ = clone(self.classifier).fit(x, y) if np.ptp(y) else None
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        if self.fitted_ is None:
            return np.full(len(x), self.mean_)
        return self.fitted_.predict_proba(x)[:, 1]
