"""The Gaussian posterior of the terms in the model, kept current as they come and go.

Each candidate outside the model carries what it would add, so that weighing it takes one step.
The updates are those of Tipping and Faul's fast marginal likelihood algorithm.
"""

from typing import NamedTuple

import numpy as np
from numba import njit


class Pool(NamedTuple):
    """The candidates of one sweep. A candidate is a column of the Gram matrix times a profile."""

    column: np.ndarray
    profile: np.ndarray
    precision: np.ndarray  # of its coefficient's prior
    odds: np.ndarray  # prior; 0 while it is in the model
    information: np.ndarray  # what the data knows of it, beyond the model's terms
    score: np.ndarray  # its product with the model's residual


class Active(NamedTuple):
    """The terms in the model, which fill the first slots of each array."""

    member: np.ndarray  # a position in the pool
    mean: np.ndarray
    covariance: np.ndarray
    loading: np.ndarray  # slots × pool: each candidate, regressed on the model's terms


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def add(
    gram: np.ndarray,
    profiles: np.ndarray,
    pool: Pool,
    size: int,
    active: Active,
    count: int,
    chosen: int,
) -> None:
    """Put a candidate into slot `count`. `size` is the length of the pool in use."""
    member, mean, covariance, loading = active
    column, profile, precision, _, information, score = pool
    products, own, new = gram[column[chosen]], profiles[profile[chosen]], loading[count]
    for other in range(size):
        total = 0.0
        for arm in range(len(own)):
            total += own[arm] * profiles[profile[other], arm] * products[column[other], arm]
        new[other] = total
    for slot in range(count):
        covariance[count, slot] = new[member[slot]]
    for slot in range(count):
        overlap, row = covariance[count, slot], loading[slot]
        for other in range(size):
            new[other] -= overlap * row[other]
    variance = 1 / (max(information[chosen], 0.0) + precision[chosen])
    value = variance * score[chosen]
    for slot in range(count):
        share = loading[slot, chosen]
        mean[slot] -= share * value
        covariance[count, slot] = covariance[slot, count] = -share * variance
        for second in range(count):
            covariance[slot, second] += share * variance * loading[second, chosen]
    for slot in range(count):
        change, row = covariance[count, slot], loading[slot]
        for other in range(size):
            row[other] += change * new[other]
    for other in range(size):
        information[other] -= variance * new[other] ** 2
        score[other] -= value * new[other]
        new[other] *= variance
    member[count], mean[count], covariance[count, count] = chosen, value, variance


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def remove(pool: Pool, size: int, active: Active, count: int, gone: int) -> None:
    """Empty a slot, and move the last of the `count` terms into it."""
    member, mean, covariance, loading = active
    information, score = pool.information, pool.score
    inverse, old, last = 1 / covariance[gone, gone], loading[gone], count - 1
    value = mean[gone] * inverse
    for other in range(size):
        information[other] += inverse * old[other] ** 2
        score[other] += value * old[other]
    for slot in range(count):
        if slot != gone:
            share, row = covariance[slot, gone] * inverse, loading[slot]
            mean[slot] -= share * mean[gone]
            for other in range(size):
                row[other] -= share * old[other]
            for second in range(count):
                covariance[slot, second] -= share * covariance[gone, second]
    member[gone], mean[gone] = member[last], mean[last]
    for other in range(size):
        old[other] = loading[last, other]
    for slot in range(count):
        covariance[gone, slot] = covariance[last, slot]
    for slot in range(count):
        covariance[slot, gone] = covariance[slot, last]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def weigh(
    pool: Pool, size: int, active: Active, without: int, weights: np.ndarray
) -> tuple[float, float]:
    """Each candidate's posterior odds of joining, were slot `without` empty (-1 for none).

    Returns their sum and the unit that all are given in, which keeps them from overflowing.
    """
    _, _, precision, odds, information, score = pool
    inverse = 0.0 if without < 0 else 1 / active.covariance[without, without]
    old = active.loading[max(without, 0)]
    value = active.mean[max(without, 0)] * inverse
    exponents, factors = weights[0], weights[1]
    for other in range(size):
        variance = 1 / (max(information[other] + inverse * old[other] ** 2, 0.0) + precision[other])
        exponents[other] = 0.5 * variance * (score[other] + value * old[other]) ** 2
        factors[other] = odds[other] * np.sqrt(precision[other] * variance)
    top = total = 0.0
    for other in range(size):
        if odds[other] > 0:
            top = max(top, exponents[other])
    for other in range(size):
        gap = exponents[other] - top
        weight = factors[other] * np.exp(gap) if gap > -40 and odds[other] > 0 else 0.0
        exponents[other] = weight
        total += weight
    return total, np.exp(-min(top, 700.0))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def cholesky(matrix: np.ndarray, size: int) -> None:
    """Overwrite the lower triangle of the leading block with its Cholesky factor."""
    for row in range(size):
        for column in range(row + 1):
            total = matrix[row, column]
            for inner in range(column):
                total -= matrix[row, inner] * matrix[column, inner]
            if column < row:
                matrix[row, column] = total / matrix[column, column]
            else:
                matrix[row, row] = np.sqrt(max(total, 1e-10 * abs(matrix[row, row]) + 1e-300))
