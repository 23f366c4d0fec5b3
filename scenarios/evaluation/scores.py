"""Doubly robust scores: per row, an unbiased guess at the outcome under every arm."""

import numpy as np


def doubly_robust(
    observed: np.ndarray, arm: np.ndarray, fitted: np.ndarray, propensity: np.ndarray
) -> np.ndarray:
    """n × A scores. Only each row's own arm needs a propensity above zero."""
    own = np.arange(len(arm)), arm
    scores = fitted.astype(np.float64)
    scores[own] += (observed - scores[own]) / propensity[own]
    return scores
