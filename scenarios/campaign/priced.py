"""Customers with money put on their predictions, ready for the optimizer."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from learners.contract import Predictions
from optimizer.blocks import FREE, Block
from scenarios.campaign import money
from scenarios.campaign.columns import label_codes, with_columns
from scenarios.campaign.limits import SegmentLabels, access
from scenarios.campaign.lottery import Lottery
from scenarios.campaign.offers import Menu
from scenarios.campaign.rows import Rows
from scenarios.campaign.spec import Campaign, Objective


@dataclass(frozen=True)
class Priced:
    """m customers × the menu's K offers."""

    worth: money.Worth
    face_value: np.ndarray
    caps_face_value: bool
    spend_regardless: np.ndarray  # what the offer would cost if it changed nobody's mind
    likelihood: np.ndarray  # m: the outcome with no offer
    eligible: np.ndarray  # allowed by the spec and supported by the history
    pinned: np.ndarray  # by the spec or by the lottery
    segments: Mapping[str, np.ndarray]
    tie: np.ndarray
    unsupported: np.ndarray  # K counts of customers kept from an offer for lack of history

    def block(self, objective: Objective, weight: np.ndarray | None = None) -> Block:
        return Block(
            value=self.worth.known()[objective],
            cost=self.worth.spend,
            profit=self.worth.profit,
            conversions=self.worth.conversions,
            face_value=self.face_value if self.caps_face_value else None,
            eligible=None if self.eligible.all() else self.eligible,
            pinned=self.pinned if self.pinned.max(initial=FREE) > FREE else None,
            segments=self.segments,
            tie=self.tie,
            weight=weight,
        )


def lottery_of(campaign: Campaign) -> Lottery:
    return Lottery(campaign.plan.holdout, campaign.plan.explore, campaign.model.seed)


def price(
    menu: Menu,
    segment_labels: SegmentLabels,
    rows: Rows,
    predictions: Predictions,
    coupons: money.Coupons,
) -> Priced:
    """`predictions` are for the menu's offers: see `Menu.select`."""
    worth = money.predicted_worth(menu, rows, predictions, coupons)
    regardless = worth.spend
    if predictions.conversion:
        regardless = regardless - coupons.per_buyer * predictions.conversion.effect
    response = predictions.conversion or predictions.revenue
    assert response is not None
    allowed, pinned = access(menu.campaign, menu.labels, rows)
    return Priced(
        worth=worth,
        face_value=coupons.face_value,
        caps_face_value=menu.campaign.plan.max_face_value is not None,
        spend_regardless=regardless.astype(np.float32),
        likelihood=response.baseline.astype(np.float32),
        eligible=allowed & predictions.supported,
        pinned=lottery_of(menu.campaign).pins(rows.id_hash, allowed, pinned),
        segments={
            column: label_codes(rows.labels[column], labels)
            for column, labels in segment_labels.items()
        },
        tie=rows.id_hash,
        unsupported=np.count_nonzero(allowed & ~predictions.supported, axis=0),
    )


def price_by_arm(
    menu: Menu, segment_labels: SegmentLabels, rows: Rows, by_arm: Predictions
) -> Priced:
    rows, predictions = with_columns(rows, menu.campaign), menu.select(by_arm)
    return price(menu, segment_labels, rows, predictions, money.coupons(menu, rows, predictions))


def chosen(values: np.ndarray, choice: np.ndarray) -> np.ndarray:
    """Each customer's entry for the offer that they get, and 0 for no offer."""
    picked = np.take_along_axis(values, np.maximum(choice, 0)[:, None], axis=1)[:, 0]
    return np.where(choice >= 0, picked, 0)
