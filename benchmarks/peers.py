"""Other libraries' learners, on one thread. Booster sizes are the best found on a tuning seed."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor

from learners.contract import Trial

FOREST_TREES = 1000


@dataclass(frozen=True)
class Guess:
    """Effects on the trial's main outcome, m × K, and their 95% interval if there is one."""

    effect: np.ndarray
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None


Learner = Callable[[Trial, pd.DataFrame, int], Guess]


def boosted(seed: int, classify: bool = False, trees: int = 200, leaves: int = 7):
    return (LGBMClassifier if classify else LGBMRegressor)(
        n_estimators=trees,
        num_leaves=leaves,
        learning_rate=0.03,
        min_child_samples=100,
        reg_lambda=10,
        colsample_bytree=0.8,
        subsample=0.8,
        subsample_freq=1,
        random_state=seed,
        n_jobs=1,
        verbose=-1,
    )


def outcome_of(trial: Trial) -> np.ndarray:
    return trial.revenue if trial.conversion is None else trial.conversion


def matrices(trial: Trial, customers: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Standardized numbers with gaps at the mean, and categories as indicators."""
    past, future = (
        pd.get_dummies(table, dtype=float, drop_first=False)
        for table in (trial.features, customers)
    )
    centre, spread = past.mean(), past.std().replace(0, 1)
    return tuple(((table - centre) / spread).fillna(0).to_numpy() for table in (past, future))


def _double_machine_learning(estimator, trial, customers, seed, **options) -> Guess:
    past, future = matrices(trial, customers)
    model = estimator(
        model_y=boosted(seed),
        model_t=boosted(seed, classify=True, trees=100, leaves=4),
        discrete_treatment=True,
        cv=5,
        random_state=seed,
        **options,
    )
    with warnings.catch_warnings(action="ignore"):
        model.fit(outcome_of(trial), trial.arm, X=past, groups=trial.cluster)
        found = model.const_marginal_effect_inference(future)
    shape = len(future), len(trial.arms) - 1
    return Guess(*(part.reshape(shape) for part in (found.point_estimate, *found.conf_int(0.05))))


def causal_forest(trial, customers, seed, trees: int = FOREST_TREES) -> Guess:
    from econml.dml import CausalForestDML

    return _double_machine_learning(
        CausalForestDML, trial, customers, seed, n_estimators=trees, min_samples_leaf=100, n_jobs=1
    )


def linear_dml(trial, customers, seed) -> Guess:
    from econml.dml import LinearDML

    return _double_machine_learning(LinearDML, trial, customers, seed)


def t_learner(trial, customers, seed, trees: int = 150, leaves: int = 4) -> Guess:
    from econml.metalearners import TLearner

    past, future = matrices(trial, customers)
    model = TLearner(models=boosted(seed, trees=trees, leaves=leaves))
    model.fit(outcome_of(trial), trial.arm, X=past)
    return Guess(model.const_marginal_effect(future).reshape(len(future), -1))


def x_learner(trial, customers, seed, trees: int = 80, leaves: int = 3) -> Guess:
    from causalml.inference.meta import BaseXRegressor

    past, future = matrices(trial, customers)
    assignment = boosted(seed, classify=True, trees=100, leaves=4).fit(past, trial.arm)

    def against_control(features):
        chances = assignment.predict_proba(features)
        offers = range(1, len(trial.arms))
        return {arm: chances[:, arm] / (chances[:, arm] + chances[:, 0]) for arm in offers}

    model = BaseXRegressor(
        learner=boosted(seed),
        control_effect_learner=boosted(seed, trees=trees, leaves=leaves),
        treatment_effect_learner=boosted(seed, trees=trees, leaves=leaves),
    )
    model.fit(past, y=outcome_of(trial), treatment=trial.arm, p=against_control(past))
    return Guess(model.predict(future, p=against_control(future)))


def s_learner(trial, customers, seed, trees: int = 450, leaves: int = 7) -> Guess:
    """One booster, told the arm, whether it is an offer, and any coupon's amount."""
    past, future = matrices(trial, customers)
    amounts = [trial.terms[arm].amount if arm in trial.terms else 0 for arm in trial.arms]
    described = np.column_stack([np.eye(len(trial.arms)), amounts])
    classify = trial.conversion is not None
    model = boosted(seed, classify, trees, leaves)
    model.fit(np.hstack([past, described[trial.arm]]), outcome_of(trial))
    levels = np.column_stack(
        [
            model.booster_.predict(
                np.hstack([future, np.tile(arm, (len(future), 1))]), num_threads=1
            )
            for arm in described
        ]
    )
    return Guess(levels[:, 1:] - levels[:, :1])


PEERS: dict[str, Learner] = {
    "s_learner": s_learner,
    "t_learner": t_learner,
    "x_learner": x_learner,
    "linear_dml": linear_dml,
    "causal_forest": causal_forest,
}
