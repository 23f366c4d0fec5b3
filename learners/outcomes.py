"""Conversion and revenue as regressions. Revenue is the chance of an order times its size."""

from dataclasses import dataclass

import numpy as np

from learners.calibration import LEAST_RATE, Calibration
from learners.contract import Response, Trial
from learners.ladder import never_falling
from learners.sample import Sample
from learners.sparse.regression import Setup, regress
from learners.sparse.surface import Surface
from learners.threads import in_order

_MOSTLY_ZERO = 0.2  # with this share of exact zeros, zero is an event of its own
_QUANTILES = 64


@dataclass(frozen=True)
class Outcomes:
    conversion: Surface | None
    amount: Surface | None  # the size of an order, or all of revenue where nothing gates it
    gate: Surface | None  # the chance of any revenue, where conversion does not tell it
    gated_by_conversion: bool
    rising: tuple[tuple[int, ...], ...]  # ladders, as arms, along which conversion never falls
    calibration: Calibration | None = None  # of conversion; a run has one, and a bare fit none

    def predict(self, codes: np.ndarray) -> tuple[Response | None, Response | None]:
        conversion = revenue = gate = None
        if self.conversion is not None:
            levels, variance = self.conversion.predict(codes)
            if self.calibration is not None:
                effects = self.calibration((levels[1:] - levels[0]).T).T
                levels[1:] = np.clip(levels[0] + effects, LEAST_RATE, 1 - LEAST_RATE)
            conversion = self._rising(levels, variance)
        if self.amount is not None:
            revenue = self.amount.predict(codes)
            gate = (
                conversion if self.gated_by_conversion else self.gate and self.gate.predict(codes)
            )
        if revenue and gate:
            (size, size_variance), (chance, chance_variance) = revenue, gate
            variance = size[1:] ** 2 * chance_variance + chance[1:] ** 2 * size_variance
            revenue = chance * size, variance
        return conversion and _response(*conversion), revenue and _response(*revenue)

    def fitted(self, codes: np.ndarray) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Rows × arms of expected conversion and revenue, given every column of the history."""
        conversion = None if self.conversion is None else self.conversion.levels(codes).T
        if self.amount is None:
            return conversion, None
        revenue = self.amount.levels(codes).T
        if self.gated_by_conversion:
            return conversion, revenue * conversion
        return conversion, revenue * self.gate.levels(codes).T if self.gate else revenue

    def _rising(self, levels: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        for ladder in self.rising:
            arms = np.array(ladder)
            shaped = never_falling(levels[arms])
            variance[arms - 1] += 2 * (shaped - levels[arms]) ** 2
            levels[arms] = shaped
        return levels, variance


def fit_outcomes(
    trial: Trial,
    sample: Sample,
    rows: np.ndarray,
    setup: Setup,
    rising: tuple[tuple[int, ...], ...],
) -> Outcomes:
    """Fit on some rows of the trial. The outcomes of the others are never read."""
    rows = rows[sample.weight[rows] > 0]
    conversion, revenue = trial.conversion, trial.revenue
    chance = (
        None if conversion is None else regress(sample, rows, conversion, "logit", setup).surface
    )
    if revenue is None:
        return Outcomes(chance, None, None, False, rising)
    ordered = revenue[rows] != 0
    if conversion is not None and ordered.any() and not ordered[conversion[rows] == 0].any():
        size = _order_size(sample, rows[conversion[rows] == 1], revenue, setup)
        return Outcomes(chance, size, None, True, rising)
    if not 0 < ordered.mean() <= 1 - _MOSTLY_ZERO:
        links = ["identity", "log"] if _positive(revenue[rows]) else ["identity"]
        fits = in_order(lambda link: regress(sample, rows, revenue, link, setup), links)
        return Outcomes(chance, min(fits, key=lambda fit: fit.loss).surface, None, False, rising)
    gate = regress(sample, rows, revenue != 0, "logit", setup).surface
    return Outcomes(chance, _order_size(sample, rows[ordered], revenue, setup), gate, False, rising)


def _order_size(sample: Sample, rows: np.ndarray, revenue: np.ndarray, setup: Setup) -> Surface:
    return regress(
        sample, rows, revenue, "log" if _positive(revenue[rows]) else "identity", setup
    ).surface


def _positive(amounts: np.ndarray) -> bool:
    """Negative amounts are few and small enough for every expected amount to be above zero."""
    return bool(np.minimum(amounts, 0).sum() > -0.2 * amounts.sum())


def order_quantiles(trial: Trial, sample: Sample, outcomes: Outcomes) -> np.ndarray | None:
    """Arms × equally likely orders, as multiples of a customer's own mean order."""
    if trial.conversion is None or trial.revenue is None:
        return None
    buyers = np.flatnonzero((trial.conversion == 1) & (sample.weight > 0))
    conversion, revenue = outcomes.fitted(sample.codes.take(buyers, axis=1))
    assert conversion is not None and revenue is not None
    arm, weight = sample.arm[buyers], sample.weight[buyers]
    usual = (revenue / conversion)[np.arange(len(buyers)), arm]
    ratio = trial.revenue[buyers] / np.where(usual > 0, usual, np.inf)
    if ratio @ weight <= 0:
        return np.ones((len(trial.arms), _QUANTILES))
    order = np.argsort(ratio)
    ratio, arm, weight = ratio[order], arm[order], weight[order]
    # Every arm borrows the worth of 30 buyers from all arms, which only a thin one will notice.
    borrowed = 30 / len(ratio)
    return np.array(
        [
            _slice_means(ratio, weight * (borrowed + (arm == code)))
            for code in range(len(trial.arms))
        ]
    )


def _slice_means(ascending: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The mean of each equally likely slice, which keeps the tail's weight, over their mean."""
    mass, total = np.r_[0, np.cumsum(weight)], np.r_[0, np.cumsum(weight * ascending)]
    if total[-1] <= 0:
        return np.ones(_QUANTILES)
    slices = np.diff(np.interp(np.linspace(0, mass[-1], _QUANTILES + 1), mass, total))
    return slices / slices.mean()


def _response(levels: np.ndarray, variance: np.ndarray) -> Response:
    effect = np.subtract(levels[1:].T, levels[0][:, None], order="C")
    return Response(levels[0].copy(), effect, np.sqrt(variance.T, order="C"))
