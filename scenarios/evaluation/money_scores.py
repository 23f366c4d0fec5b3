"""Doubly robust scores of what each offer on the menu brings and costs."""

from dataclasses import dataclass

import numpy as np

from learners.contract import Predictions
from scenarios.campaign import money
from scenarios.campaign.offers import Menu
from scenarios.campaign.rows import Rows
from scenarios.evaluation.scores import doubly_robust


@dataclass(frozen=True)
class Observed:
    """What m rows got and did, with their m × A chances and expected outcomes by arm."""

    arm: np.ndarray
    conversion: np.ndarray | None
    revenue: np.ndarray | None
    discount_paid: np.ndarray | None
    propensity: np.ndarray
    fitted_conversion: np.ndarray | None
    fitted_revenue: np.ndarray | None


@dataclass(frozen=True)
class OfferScores:
    """m × K scores, and the surprises from which a campaign's own noise follows."""

    worth: money.Worth
    exposure: np.ndarray  # how many customers given the offer this row stands for
    leverage: np.ndarray  # the weight of this row's own outcome in its score
    paid_surprise: np.ndarray
    earned_surprise: np.ndarray  # m × 1
    redemption_variance: np.ndarray

    def bill_variance(self) -> np.ndarray:
        return self.exposure * (self.paid_surprise**2 + self.redemption_variance)

    def floor_variance(self, min_roi: float) -> np.ndarray:
        """Of profit − min_roi × spend."""
        owed = 1 + min_roi
        surprise = self.earned_surprise - owed * self.paid_surprise
        return self.exposure * (surprise**2 + owed**2 * self.redemption_variance)


def score_offers(
    menu: Menu,
    rows: Rows,
    observed: Observed,
    by_arm: Predictions,
    predictions: Predictions,
    coupons: money.Coupons,
) -> OfferScores:
    """`predictions` and `coupons` are for the menu's offers, `by_arm` for the tested arms."""
    mixing, arm = menu.mixing, observed.arm
    own = np.arange(len(arm)), arm
    effects: dict[str, np.ndarray] = {}
    expected: dict[str, np.ndarray] = {}
    surprises: dict[str, np.ndarray] = {}
    for outcome in ("conversion", "revenue"):
        if (real := getattr(observed, outcome)) is not None:
            fitted = getattr(observed, f"fitted_{outcome}")
            scores = doubly_robust(real, arm, fitted, observed.propensity)
            # Between tested amounts the data gives the straight line, and the model the bend.
            bend = (
                getattr(predictions, outcome).effect - getattr(by_arm, outcome).effect @ mixing[1:]
            )
            effects[outcome] = scores @ mixing - scores[:, :1] + bend
            expected[outcome] = fitted @ mixing + bend
            surprises[outcome] = (real - fitted[own])[:, None]

    due = money.discounts_due(menu, rows, observed.conversion, observed.revenue)
    paid = due * coupons.redemption
    redemption_variance = due * paid * (1 - coupons.redemption)
    if observed.discount_paid is not None:
        for column, item in enumerate(menu.items):
            if item.offer.has_discount and item.offer.redemption is None and not item.model_based:
                got = arm == item.own_arm
                paid[got, column] = observed.discount_paid[got]
                redemption_variance[got, column] = 0
    fitted_conversion = observed.fitted_conversion
    buys = 1.0 if fitted_conversion is None else fitted_conversion[own][:, None]
    paid_surprise = paid - buys * coupons.per_buyer
    exposure = mixing[arm] / observed.propensity[own][:, None]
    paid_score = expected.get("conversion", 1.0) * coupons.per_buyer + exposure * paid_surprise

    earned = money.earnings(menu, rows, surprises.get("conversion"), surprises.get("revenue"))
    return OfferScores(
        worth=money.worth(
            menu, rows, effects.get("conversion"), effects.get("revenue"), paid_score
        ),
        exposure=exposure.astype(np.float32),
        leverage=(exposure - ((arm == 0) / observed.propensity[own])[:, None]).astype(np.float32),
        paid_surprise=paid_surprise.astype(np.float32),
        earned_surprise=np.zeros((len(arm), 1)) if earned is None else earned,
        redemption_variance=redemption_variance.astype(np.float32),
    )
