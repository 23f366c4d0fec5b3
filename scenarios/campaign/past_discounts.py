"""The discounts that past campaigns really paid."""

from dataclasses import replace

import numpy as np

from scenarios.campaign.columns import number
from scenarios.campaign.errors import InputError
from scenarios.campaign.money import discount, discount_due, rate_and_cap
from scenarios.campaign.rows import History
from scenarios.campaign.spec import Campaign


def seen_redemption(campaign: Campaign, history: History) -> dict[str, float]:
    """By arm: the discounts really paid, as a share of those due."""
    trial, seen = history.trial, dict[str, float]()
    if history.discount_paid is None:
        return seen
    _require_terms(campaign, history, "data.discount_paid")
    for label, offer in campaign.offers.items():
        if label in trial.arms:
            due = discount_due(campaign, offer, history.rows, trial.conversion, trial.revenue)
            weight = (trial.arm == trial.arms.index(label)) * (
                1.0 if trial.weight is None else trial.weight
            )
            if due @ weight > 0:
                seen[label] = float(history.discount_paid @ weight / (due @ weight))
    return seen


def with_gross_revenue(campaign: Campaign, history: History) -> History:
    """Add the discount back to net revenue, so that it is counted once."""
    trial = history.trial
    if not campaign.data.revenue_is_net or trial.revenue is None:
        return history
    if history.discount_paid is not None:
        return replace(history, trial=replace(trial, revenue=trial.revenue + history.discount_paid))
    _require_terms(campaign, history, "data.revenue_is_net")
    gross = trial.revenue.copy()
    bought = trial.revenue >= 0 if trial.conversion is None else trial.conversion > 0
    for label, offer in campaign.offers.items():
        if label in trial.arms and offer.has_discount:
            rate, cap = rate_and_cap(offer, history.rows)
            used = 1.0 if offer.redemption is None else number(offer.redemption, history.rows)
            # The order that the net amount came from, were the coupon used on it.
            order = np.minimum(
                np.maximum(trial.revenue, 1e-9) / np.maximum(1 - rate, 1e-30), trial.revenue + cap
            )
            # Of all buyers, redeemers' net amounts are the lower, so they need less than `used`.
            share = np.where(order < trial.revenue + cap, used * (1 - rate), used)
            share /= np.where(order < trial.revenue + cap, np.maximum(1 - used * rate, 1e-30), 1)
            got = bought & (trial.arm == trial.arms.index(label))
            gross[got] += (share * discount(offer, history.rows, order))[got]
    return replace(history, trial=replace(trial, revenue=gross))


def _require_terms(campaign: Campaign, history: History, purpose: str) -> None:
    for key, column in campaign.money_columns.items():
        if (
            not key.endswith(("send_cost", "margin", "conversion_value"))
            and column not in history.rows.numbers
        ):
            raise InputError(
                f"{purpose} needs each past row's terms, but the history has no complete column "
                f"{column!r} for {key}. Add it to the history."
            )
