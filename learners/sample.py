"""A trial in the coded form that the regressions read."""

from dataclasses import dataclass, replace

import numpy as np

from learners.contract import Trial
from learners.features import Column, encode, learn_columns
from learners.folds import weights
from learners.sparse.shapes import Catalogue

MOST_ROWS = 1_000_000


@dataclass(frozen=True)
class Sample:
    columns: tuple[Column, ...]  # the features, then the columns that only the history has
    observed: int  # how many of them are features
    codes: np.ndarray  # columns × rows
    catalogue: Catalogue
    arm: np.ndarray
    weight: np.ndarray
    cluster: np.ndarray | None

    @classmethod
    def of(cls, trial: Trial) -> Sample:
        features, adjust = learn_columns(trial.features), learn_columns(trial.adjust)
        codes = encode(features, trial.features)
        if trial.adjust is not None:
            codes = np.vstack([codes, encode(adjust, trial.adjust)])
        arm = trial.arm.astype(np.intp)
        columns = features + adjust
        catalogue = Catalogue.of(columns, codes)
        cluster = None if trial.cluster is None else trial.cluster.astype(np.intp)
        return cls(columns, len(features), codes, catalogue, arm, weights(trial), cluster)

    def take(self, rows: np.ndarray) -> Sample:
        """Some rows, by position. Cluster codes keep their values, and so may have gaps."""
        return replace(
            self,
            codes=self.codes.take(rows, axis=1),
            arm=self.arm[rows],
            weight=self.weight[rows],
            cluster=None if self.cluster is None else self.cluster[rows],
        )

    def features_only(self) -> Sample:
        columns, codes = self.columns[: self.observed], self.codes[: self.observed]
        return replace(self, columns=columns, codes=codes, catalogue=Catalogue.of(columns, codes))


def draw_rows(arm: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    """At most `most` positions, sorted by arm. The largest arms are thinned first."""
    counts = np.bincount(arm)
    if len(arm) <= most:
        return np.argsort(arm.astype(np.int16), kind="stable")
    ranked = np.sort(counts)
    cap = ((most - np.cumsum(ranked) + ranked) // np.arange(len(ranked), 0, -1)).max()
    return np.concatenate(
        [
            np.sort(random.choice(np.flatnonzero(arm == code), min(count, cap), replace=False))
            for code, count in enumerate(counts)
        ]
    )
