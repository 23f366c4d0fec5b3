"""Whether the arms of a history hold the same kinds of customer."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from learners.assignment import Chances
from learners.contract import Trial
from learners.folds import weights

_MOST_LEVELS = 20


def balance_table(trial: Trial, propensity: np.ndarray) -> pd.DataFrame:
    """Each offer against the control, by feature and by level of a category.

    `difference` is the gap in means over the pooled standard deviation, and `adjusted_difference`
    the same after weighting by the propensity. Beyond 0.1 either way is usually called imbalance.
    """
    weight, arm, arms = weights(trial), trial.arm, len(trial.arms)
    adjusted = weight / propensity[np.arange(len(arm)), arm]

    def means(values: np.ndarray, mass: np.ndarray) -> np.ndarray:
        known = np.isfinite(values)
        totals = np.bincount(arm, np.where(known, values, 0) * mass, arms)
        return totals / np.bincount(arm, known * mass, arms)

    rows = []
    with np.errstate(invalid="ignore", divide="ignore"):
        for feature, level, values in _quantities(trial):
            plain, weighted = means(values, weight), means(values, adjusted)
            variance = means(np.square(values - plain[arm]), weight)
            for code, offer in enumerate(trial.arms[1:], 1):
                spread = np.sqrt((variance[code] + variance[0]) / 2)
                gaps = [(by_arm[code] - by_arm[0]) / spread for by_arm in (plain, weighted)]
                rows.append((offer, feature, level, plain[0], plain[code], *gaps))
    names = ["offer", "feature", "level", "control_mean", "offer_mean"]
    return pd.DataFrame(rows, columns=[*names, "difference", "adjusted_difference"])


def _quantities(trial: Trial) -> Iterator[tuple[str, str, np.ndarray]]:
    """Numbers as they are; the commonest levels, and being missing, as indicators."""
    for frame in (trial.features, trial.adjust):
        for name, column in () if frame is None else frame.items():
            if column.nunique(dropna=False) < 2:
                continue
            if isinstance(column.dtype, pd.CategoricalDtype):
                counts = column.value_counts()
                for level in counts[counts > 0].index[:_MOST_LEVELS]:
                    yield name, level, (column == level).to_numpy(float)
            elif column.nunique() > 1:
                yield name, "", column.to_numpy(float)
            if column.hasnans:
                yield name, "(missing)", column.isna().to_numpy(float)


def lacking_overlap(trial: Trial, propensity: np.ndarray) -> np.ndarray:
    """n × A: the row had next to no chance of the arm, by the learners' own threshold."""
    return propensity < Chances(np.bincount(trial.arm, weights(trial)) / len(trial.arm), ()).least


def overlap_table(trial: Trial, propensity: np.ndarray) -> pd.DataFrame:
    """One row per arm. `effective_rows` is what its rows are worth once they are reweighted."""
    arm = trial.arm
    adjusted = weights(trial) / propensity[np.arange(len(arm)), arm]
    least, median, most = np.quantile(propensity, [0, 0.5, 1], axis=0)
    return pd.DataFrame(
        {
            "arm": trial.arms,
            "rows": np.bincount(arm),
            "effective_rows": np.bincount(arm, adjusted) ** 2 / np.bincount(arm, adjusted**2),
            "least_chance": least,
            "median_chance": median,
            "greatest_chance": most,
            "rows_without_overlap": lacking_overlap(trial, propensity).sum(axis=0),
        }
    )
