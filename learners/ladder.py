"""Ladders: offers of one kind that differ in amount alone, and the amounts between their rungs."""

from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np

from learners.contract import LearningError, Predictions, Response, Terms

_FALSE_FALL = 0.01  # the chance that a flat ladder is taken for a falling one


def ladders(arms: Sequence[str], terms: Mapping[str, Terms]) -> list[dict[int, float]]:
    """Every ladder of two rungs or more, as arm -> amount, from the smallest amount up."""
    found: list[dict[int, float]] = []
    for label in arms[1:]:
        rungs = _rungs(arms, terms, terms[label]) if label in terms else {}
        if len(set(rungs.values())) > 1 and rungs not in found:
            found.append(rungs)
    return found


def neighbours(arms: Sequence[str], terms: Mapping[str, Terms], wanted: Terms) -> dict[int, float]:
    """Linear weights, by arm, on the tested amounts either side of the wanted one."""
    amounts, mixes, amount = _tested_range(arms, terms, wanted)
    weights = np.array([np.interp(amount, amounts, arm) for arm in mixes.T])
    return {int(offer) + 1: float(weights[offer]) for offer in np.flatnonzero(weights)}


def at_amount(
    predictions: Predictions, arms: Sequence[str], terms: Mapping[str, Terms], wanted: Terms
) -> Predictions:
    """Predictions for one amount inside a tested ladder, on each customer's own smooth curve.

    The curve passes through the tested amounts and never overshoots them.
    """
    from scipy.interpolate import PchipInterpolator

    amounts, mixes, amount = _tested_range(arms, terms, wanted)
    near = neighbours(arms, terms, wanted)

    def linear(values: np.ndarray) -> np.ndarray:
        return np.sum([values[:, [arm - 1]] * weight for arm, weight in near.items()], axis=0)

    def between(response: Response | None) -> Response | None:
        if response is None:
            return None
        straight = curved = linear(response.effect)
        if len(amounts) > 2 and amount not in amounts and len(straight):
            rungs = [response.effect[:, mix > 0].mean(axis=1) for mix in mixes]
            curved = PchipInterpolator(amounts, rungs)(amount)[:, None].astype(straight.dtype)
        # No outcome vouches for the bend between two rungs, so it counts as error.
        error = np.hypot(linear(response.error), curved - straight)
        return Response(response.baseline, curved, error)

    supported = np.all([predictions.supported[:, [arm - 1]] for arm in near], axis=0)
    return Predictions(between(predictions.conversion), between(predictions.revenue), supported)


def falls(means: np.ndarray, variances: np.ndarray) -> bool:
    """Whether some rung's mean is below an earlier one's, by more than chance allows."""
    earlier, later = np.triu_indices(len(means), 1)
    plainly = NormalDist().inv_cdf(1 - _FALSE_FALL / len(earlier))
    drops = means[earlier] - means[later]
    return bool((drops > plainly * np.sqrt(variances[earlier] + variances[later])).any())


def never_falling(values: np.ndarray) -> np.ndarray:
    """The nearest values, column by column, that do not fall from one row to the next."""
    falling = np.flatnonzero((values[1:] < values[:-1]).any(axis=0))
    part = values[:, falling].astype(float)
    sums = np.vstack([np.zeros(len(falling)), np.cumsum(part, axis=0)])
    # The isotonic fit at i is the largest, over starts <= i, of the least mean over ends >= i.
    fitted = np.full(part.shape, -np.inf)
    for start in range(len(part)):
        means = (sums[start + 1 :] - sums[start]) / np.arange(1, len(part) - start + 1)[:, None]
        least = np.minimum.accumulate(means[::-1], axis=0)[::-1]
        fitted[start:] = np.maximum(fitted[start:], least)
    result = values.copy()
    result[:, falling] = fitted
    return result


def _rungs(arms: Sequence[str], terms: Mapping[str, Terms], like: Terms) -> dict[int, float]:
    rungs = [
        (own.amount, arm)
        for arm, own in enumerate(map(terms.get, arms))
        if arm and own and own.amount is not None
        if own.kind == like.kind and dict(own.traits) == dict(like.traits)
    ]
    return {arm: float(amount) for amount, arm in sorted(rungs)}


def _tested_range(
    arms: Sequence[str], terms: Mapping[str, Terms], wanted: Terms
) -> tuple[np.ndarray, np.ndarray, float]:
    """The ladder's distinct amounts, each one's weights on the offers, and the wanted amount."""
    rungs = _rungs(arms, terms, wanted)
    if wanted.amount is None or not rungs:
        raise LearningError(
            "The history tested no offer of this kind with the same other terms, so its effect "
            "is unknown. Test it in a campaign first."
        )
    amounts = np.unique(list(rungs.values()))
    if not amounts[0] <= wanted.amount <= amounts[-1]:
        raise LearningError(
            f"The amount {wanted.amount:g} lies outside the tested range, {amounts[0]:g} to "
            f"{amounts[-1]:g}. Choose an amount within it, or test this one in a campaign first."
        )
    mixes = amounts[:, None] == [rungs.get(arm, np.nan) for arm in range(1, len(arms))]
    return amounts, mixes / mixes.sum(axis=1, keepdims=True), wanted.amount
