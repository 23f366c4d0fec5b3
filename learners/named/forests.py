"""econml's causal and orthogonal forests, which bring their own intervals."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
from econml.grf import CausalForest
from econml.orf import DROrthoForest
from sklearn.ensemble import ExtraTreesRegressor

from learners.contract import Task
from learners.named.resampling import drawn, least_error, mean_variances
from learners.named.residual import known_nuisances
from learners.threads import in_order

_KIND = "bootstrap of little bags"
_ANCHORS = 500
_GLOBAL_GENERATOR = Lock()
_BLOCK = 2048  # the forest holds trees × rows × offers² numbers while it predicts


def leaf_size(task: Task) -> int:
    return int(np.clip(len(task.y) / 40, 5, 100))


@dataclass(frozen=True)
class _CausalForest:
    forest: CausalForest
    widening: np.ndarray
    least_error: np.ndarray
    interval_kind: str = _KIND

    def effects(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        blocks = (x[start : start + _BLOCK] for start in range(0, len(x), _BLOCK))
        parts = zip(*in_order(self.forest.predict_and_var, blocks), strict=True)
        effect, covariance = map(np.concatenate, parts)
        error = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2).clip(0))
        return effect, np.fmax(error * self.widening, self.least_error)


def causal_forest(task: Task) -> _CausalForest:
    """Athey, Tibshirani and Wager (2019), on residual outcomes and treatments."""
    forest = CausalForest(
        n_estimators=200, min_samples_leaf=leaf_size(task), random_state=task.seed, n_jobs=-1
    )
    treatments = (np.eye(task.arm_count)[task.arm] - task.propensity)[:, 1:]
    residual = task.y - (task.propensity * task.fitted()).sum(axis=1)
    forest.fit(task.x, treatments, residual, sample_weight=task.weight)
    # Threads would add the trees up in whichever order they finish.
    forest.set_params(n_jobs=1)
    return _CausalForest(forest, cluster_widening(task), least_error(task))


@dataclass(frozen=True)
class _Interpolated:
    surface: Any
    least_error: np.ndarray
    interval_kind: str = _KIND

    def effects(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        effect, error = np.hsplit(self.surface.predict(x), 2)
        return effect, np.maximum(error, self.least_error)


def orthogonal_forest(task: Task) -> _Interpolated:
    """Oprescu, Syrgkanis and Wu (2019).

    It solves a new regression for each customer, which takes hours on a long list. So it is solved
    at some of the history's rows, and trees that pass through those answers fill in the rest.
    """
    rows = drawn(task, task.weight)
    controls, chances, outcomes = known_nuisances(rows)
    spread = rows.x.std(axis=0)
    standard = (rows.x - rows.x.mean(axis=0)) / np.where(spread > 0, spread, 1)
    forest = DROrthoForest(
        n_trees=100,
        min_leaf_size=leaf_size(task),
        max_depth=6,
        subsample_ratio=0.5,
        lambda_reg=3,
        propensity_model=chances,
        model_Y=outcomes,
        n_jobs=1,
        backend="threading",
        verbose=0,
        random_state=task.seed,
    )
    with _global_seed(task.seed):
        forest.fit(rows.y, rows.arm, X=standard, W=controls)
    anchors = np.random.default_rng(task.seed).permutation(len(standard))
    anchors = anchors[: min(_ANCHORS, len(anchors) // 10 + 10)]
    found = forest.const_marginal_effect_inference(standard[anchors])
    answers = np.column_stack([found.point_estimate, found.stderr * cluster_widening(rows)])
    surface = ExtraTreesRegressor(50, random_state=task.seed).fit(rows.x[anchors], answers)
    return _Interpolated(surface, least_error(task))


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """The orthogonal forest draws from NumPy's global generator, whatever its `random_state`."""
    with _GLOBAL_GENERATOR:
        users = np.random.mtrand.get_bit_generator()
        np.random.mtrand.set_bit_generator(np.random.PCG64(seed))
        try:
            yield
        finally:
            np.random.mtrand.set_bit_generator(users)


def cluster_widening(task: Task) -> np.ndarray:
    """By offer, how much clustering widens its average effect's error, which forests ignore."""
    clustered = mean_variances(task, task.cluster)
    plain = mean_variances(task, np.arange(len(task.y)))
    ratio = (clustered[1:] + clustered[0]) / np.maximum(plain[1:] + plain[0], 1e-300)
    return np.sqrt(np.maximum(ratio, 1))
