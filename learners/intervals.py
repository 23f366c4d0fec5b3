"""Intervals around effects."""

from statistics import NormalDist

import numpy as np

from learners.contract import Response


def interval(response: Response, is_rate: bool, level: float = 0.95) -> tuple[np.ndarray, ...]:
    """The lower and upper ends. An effect on a rate lies within -1 and 1."""
    reach = NormalDist().inv_cdf((1 + level) / 2) * response.error
    limit = 1 if is_rate else np.inf
    return np.maximum(response.effect - reach, -limit), np.minimum(response.effect + reach, limit)
