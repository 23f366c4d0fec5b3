"""Spend, profit and face value, defined once for predictions, held-out scores and read-outs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from learners.contract import Predictions, Response
from scenarios.campaign.columns import number
from scenarios.campaign.offers import Item, Menu
from scenarios.campaign.rows import Rows
from scenarios.campaign.spec import Campaign, Offer

_ONE_ORDER = np.ones(1)
# Stands for the order where its value is unknown: large enough never to cut a discount short.
_LARGE_ORDER = 1e30


@dataclass(frozen=True)
class Worth:
    """What offers bring and cost over sending nothing, a row per customer. None is unknown."""

    conversions: np.ndarray | None
    revenue: np.ndarray | None
    spend: np.ndarray
    profit: np.ndarray | None

    def known(self) -> dict[str, np.ndarray]:
        return {name: values for name, values in vars(self).items() if values is not None}


@dataclass(frozen=True)
class Coupons:
    """m × K: what an offer pays out, given that the customer converts with it."""

    discount: np.ndarray  # the mean over the customer's orders, if every buyer redeems
    redemption: np.ndarray
    face_value: np.ndarray

    @cached_property
    def per_buyer(self) -> np.ndarray:
        return self.discount * self.redemption


def worth(
    menu: Menu,
    rows: Rows,
    conversions: np.ndarray | None,
    revenue: np.ndarray | None,
    discount_paid: np.ndarray,
) -> Worth:
    """Put money on m × K effects, whether they are predictions or held-out scores."""
    send_costs = [number(item.offer.send_cost, rows) for item in menu.items]
    spend = discount_paid + _by_offer(send_costs, rows)
    revenue = _revenue(menu, rows, conversions, revenue)
    earned = earnings(menu, rows, conversions, revenue)
    return Worth(conversions, revenue, spend, None if earned is None else earned - spend)


def earnings(
    menu: Menu, rows: Rows, conversions: np.ndarray | None, revenue: np.ndarray | None
) -> np.ndarray | None:
    """Profit before the campaign's spend."""
    economics = menu.campaign.economics
    if conversions is not None and economics.conversion_value is not None:
        return conversions * _per_row(economics.conversion_value, rows)
    revenue = _revenue(menu, rows, conversions, revenue)
    if revenue is None or economics.margin is None:
        return None
    return revenue * _per_row(economics.margin, rows)


def predicted_worth(menu: Menu, rows: Rows, predictions: Predictions, terms: Coupons) -> Worth:
    """The discount follows the chance of converting with the offer, not the uplift."""
    conversion, revenue = predictions.conversion, predictions.revenue
    return worth(
        menu,
        rows,
        conversion.effect if conversion else None,
        revenue.effect if revenue else None,
        terms.per_buyer * (np.clip(levels(conversion), 0, 1) if conversion else 1),
    )


def levels(response: Response) -> np.ndarray:
    """m × K expected outcomes with each offer."""
    return response.baseline[:, None] + response.effect


def coupons(menu: Menu, rows: Rows, predictions: Predictions) -> Coupons:
    """Apply each offer's terms to each customer's spread of order values."""
    orders = mean_orders(menu, rows, predictions)
    paid, face_values = [], []
    for column, item in enumerate(menu.items):
        offer, order, spread = item.offer, orders[:, column], _order_spread(menu, item)
        paid.append(discount(offer, rows, order, spread))
        if offer.percent_off is None:
            face_values.append(rate_and_cap(offer, rows)[1])
        elif offer.min_spend:
            unconditional = offer.model_copy(update={"min_spend": None})
            face_values.append(discount(unconditional, rows, order, spread))
        else:
            face_values.append(paid[-1])
    shares = [redemption(menu, item, rows) for item in menu.items]
    return Coupons(*(_by_offer(terms, rows) for terms in (paid, shares, face_values)))


def mean_orders(menu: Menu, rows: Rows, predictions: Predictions) -> np.ndarray:
    """m × K: a buyer's mean order with each offer."""
    conversion, revenue = predictions.conversion, predictions.revenue
    if conversion and revenue:
        return levels(revenue) / np.maximum(levels(conversion), 1e-12)
    known = order_values(menu.campaign, rows, levels(revenue) if revenue else None)
    return np.broadcast_to(known, predictions.supported.shape)


def order_values(campaign: Campaign, rows: Rows, revenue: np.ndarray | None) -> np.ndarray:
    """The orders that discounts apply to, as a column or columns."""
    if revenue is not None and not campaign.data.lower_is_better:
        return revenue
    order_value = campaign.economics.order_value
    return np.broadcast_to(
        _per_row(_LARGE_ORDER if order_value is None else order_value, rows), (len(rows.ids), 1)
    )


def discount(
    offer: Offer, rows: Rows, order: np.ndarray, spread: np.ndarray = _ONE_ORDER
) -> np.ndarray:
    """The mean discount over the orders `order` × `spread`, which is sorted.

    An order below the minimum spend gets none, and none gets more than its own value.
    """
    if not offer.has_discount:
        return np.zeros(len(order))
    rate, cap = rate_and_cap(offer, rows)
    scale = np.maximum(order, 1e-200)
    uncapped = np.maximum(rate * scale, 1e-200)
    first = np.searchsorted(spread, number(offer.min_spend, rows) / scale if offer.min_spend else 0)
    first_capped = np.maximum(first, np.searchsorted(spread, cap / uncapped))
    running = np.concatenate([[0], np.cumsum(spread)])
    below_cap = uncapped * (running[first_capped] - running[first])
    at_cap = cap * (len(spread) - first_capped)
    return np.where(order > 0, (below_cap + at_cap) / len(spread), 0)


def redemption(menu: Menu, item: Item, rows: Rows) -> np.ndarray | float:
    """The spec's share if it gives one, else the share seen in `discount_paid`, else 1."""
    if item.offer.redemption is not None:
        return number(item.offer.redemption, rows)
    tested = menu.tested
    return sum(w * tested.redemption.get(tested.arms[arm], 1.0) for arm, w in item.arms.items())


def discount_due(
    campaign: Campaign,
    offer: Offer,
    rows: Rows,
    conversion: np.ndarray | None,
    revenue: np.ndarray | None,
) -> np.ndarray:
    """What each row's real outcome would cost under the offer, if every buyer redeemed."""
    order = order_values(campaign, rows, None if revenue is None else revenue[:, None])[:, 0]
    return discount(offer, rows, order) * (1 if conversion is None else conversion)


def discounts_due(
    menu: Menu, rows: Rows, conversion: np.ndarray | None, revenue: np.ndarray | None
) -> np.ndarray:
    """m × K: `discount_due` under each offer on the menu."""
    offers = (item.offer for item in menu.items)
    return np.column_stack(
        [discount_due(menu.campaign, o, rows, conversion, revenue) for o in offers]
    )


def rate_and_cap(offer: Offer, rows: Rows) -> tuple[np.ndarray | float, np.ndarray | float]:
    """Every discount is min(rate × order, cap)."""
    cap = _LARGE_ORDER if offer.max_discount is None else number(offer.max_discount, rows)
    if offer.percent_off is not None:
        return number(offer.percent_off, rows) / 100, cap
    return 1.0, np.minimum(number(offer.amount_off or 0.0, rows), cap)


def _order_spread(menu: Menu, item: Item) -> np.ndarray:
    quantiles = menu.tested.order_quantiles
    if quantiles is None or menu.campaign.data.lower_is_better:
        return _ONE_ORDER
    return np.sort(np.array(list(item.arms.values())) @ quantiles[list(item.arms)])


def _revenue(
    menu: Menu, rows: Rows, conversions: np.ndarray | None, revenue: np.ndarray | None
) -> np.ndarray | None:
    order_value = menu.campaign.economics.order_value
    if revenue is None and conversions is not None and order_value is not None:
        return conversions * _per_row(order_value, rows)
    return revenue


def _per_row(term: float | str, rows: Rows) -> np.ndarray:
    return np.reshape(number(term, rows), (-1, 1))


def _by_offer(terms: Sequence[np.ndarray | float], rows: Rows) -> np.ndarray:
    """m × K. Terms that are the same for every customer take no memory."""
    stacked = np.stack(np.broadcast_arrays(*terms), axis=-1, dtype=np.float64)
    return np.broadcast_to(stacked, (len(rows.ids), len(terms)))
