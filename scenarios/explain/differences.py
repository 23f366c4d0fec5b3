"""Whether held-out outcomes bear out the differences that a model predicts inside a group."""

from dataclasses import dataclass

import numpy as np

from scenarios.evaluation.evidence import Outcome
from scenarios.evaluation.past import Past
from scenarios.evaluation.totals import estimate_mean


@dataclass(frozen=True)
class Differences:
    """What is left of each past row's outcome and arm once its features have had their say."""

    outcome: np.ndarray  # n
    arms: np.ndarray  # n × tested offers: whether the row got it, less its chance
    predicted: np.ndarray  # n: what those arms should have done to the outcome, out of fold
    weight: np.ndarray
    cluster: np.ndarray | None

    @classmethod
    def of(cls, past: Past, outcome: Outcome) -> Differences:
        trial, count = past.trial, len(past.splits)
        chances = sum(split.propensity for split in past.splits) / count
        fitted = sum(getattr(split, f"fitted_{outcome}") for split in past.splits) / count
        arms = (np.eye(len(trial.arms))[trial.arm] - chances)[:, 1:]
        predicted = np.zeros(len(trial.arm))
        for split in past.splits:
            effect = getattr(split.predictions, outcome).effect
            # A fold's level moves against its own outcomes, having been learned from the others.
            sums = np.column_stack([np.bincount(split.fold, column) for column in effect.T])
            levels = sums / np.maximum(np.bincount(split.fold), 1)[:, None]
            predicted += np.einsum("ik,ik->i", arms, effect - levels[split.fold]) / count
        left = getattr(trial, outcome) - np.einsum("ia,ia->i", chances, fitted)
        return cls(left, arms, predicted, past.weight, trial.cluster)

    def strength(self, rows: np.ndarray) -> float:
        """In standard errors: how well predictions explain what one effect per offer does not."""
        arms, weight = self.arms[rows], self.weight[rows]
        both = np.column_stack([self.outcome[rows], self.predicted[rows]])
        weighted = (arms * weight[:, None]).T
        both -= arms @ np.linalg.lstsq(weighted @ arms, weighted @ both)[0]
        cluster = None if self.cluster is None else self.cluster[rows]
        found = estimate_mean(both[:, 0] * both[:, 1], weight, cluster)
        return found.estimate / found.error if found.error > 0 else 0.0
