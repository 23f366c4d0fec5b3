"""Weights and intervals for learners that have none of their own, both by drawing rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from learners.contract import Task
from learners.threads import in_order

REPLICATES = 20
# So few replicates leave the error itself uncertain: Student's t over the normal, at 95%.
_FEW_REPLICATES = 2.093 / 1.960

Predictor = Callable[[np.ndarray], np.ndarray]  # features to m × K effects


@dataclass(frozen=True)
class Bootstrapped:
    whole: Predictor
    replicates: tuple[Predictor, ...]
    least_error: np.ndarray
    interval_kind: str = "bootstrap"

    def effects(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        effect = self.whole(x)
        error = np.zeros_like(effect)
        if self.replicates:
            draws = list(in_order(lambda replicate: replicate(x), self.replicates))
            error = _FEW_REPLICATES * np.std(draws, axis=0, ddof=1)
        return effect, np.maximum(error, self.least_error)


def bootstrap(fit: Callable[[Task], Predictor], task: Task, weight: np.ndarray) -> Bootstrapped:
    """Fit rows drawn by `weight`, and then again for each redraw of the clusters."""

    def fit_draw(number: int) -> Predictor:
        times = _redrawn(task, number) if number else 1
        return fit(drawn(task, weight * times))

    whole, *replicates = in_order(fit_draw, range(1 + REPLICATES * task.with_errors))
    return Bootstrapped(whole, tuple(replicates), least_error(task))


def balancing(task: Task) -> np.ndarray:
    """Weights under which the history looks randomized; 1 where it was, with no weights."""
    weight = task.weight / task.propensity[np.arange(len(task.arm)), task.arm]
    return weight * (np.bincount(task.arm) / np.bincount(task.arm, weight))[task.arm]


def drawn(task: Task, weight: np.ndarray) -> Task:
    """Each row repeated as often as its weight, rounded up or down at random."""
    random = np.random.default_rng(task.seed)
    order = np.lexsort([random.random(len(weight)), task.arm])
    ends = np.floor(np.cumsum(weight[order]) + random.uniform(0.01, 0.99)).astype(int)
    rows = np.sort(np.repeat(order, np.diff(ends, prepend=0)))
    columns = ("x", "adjust", "arm", "y", "cluster", "fold", "propensity")
    taken = {name: getattr(task, name)[rows] for name in columns}
    return replace(task, **taken, weight=np.ones(len(rows)), fitted=lambda: task.fitted()[rows])


def least_error(task: Task) -> np.ndarray:
    """No customer's effect is surer than the offer's average, with one more unusual outcome."""
    clusters = [len(np.unique(task.cluster[task.arm == arm])) for arm in range(task.arm_count)]
    variance = mean_variances(task, task.cluster) + typical_square(task.y) / np.square(clusters)
    return np.sqrt(variance[1:] + variance[0])


def typical_square(outcome: np.ndarray) -> float:
    """The squared size of an outcome that is not the usual one: 1 for a conversion."""
    departures = outcome - np.quantile(outcome, 0.5, method="lower")
    return float(np.square(departures).sum() / max(np.count_nonzero(departures), 1)) or 1.0


def mean_variances(task: Task, cluster: np.ndarray) -> np.ndarray:
    """By arm, the variance of its mean outcome if these clusters are independent."""
    variances = []
    for arm in range(task.arm_count):
        share = (task.arm == arm) * task.weight
        share /= share.sum()
        variances.append(np.square(np.bincount(cluster, share * (task.y - share @ task.y))).sum())
    return np.array(variances)


def _redrawn(task: Task, number: int) -> np.ndarray:
    clusters = int(task.cluster.max()) + 1
    picks = np.random.default_rng([task.seed, number]).integers(clusters, size=clusters)
    times = np.bincount(picks, minlength=clusters)[task.cluster]
    # A tiny arm that the draw all but missed stays as it was, so that every fit has every arm.
    missed = np.bincount(task.arm, times * (task.weight > 0)) < 4
    return np.where(missed[task.arm], 1, times)
