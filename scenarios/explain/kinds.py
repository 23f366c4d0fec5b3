"""Persuadables, sure things, lost causes and sleeping dogs: how many, and what each is paid."""

from functools import partial

import numpy as np
import pandas as pd

from scenarios.campaign.columns import number, with_columns
from scenarios.campaign.offers import Menu
from scenarios.campaign.priced import Priced
from scenarios.explain.subject import Subject
from scenarios.planning.scored import Part

KINDS = ("persuadables", "sure things", "lost causes", "sleeping dogs")
_COLUMNS = ["customers", "customers_lower", "customers_upper", "contacted", "spend"]


def four_kinds(subject: Subject) -> pd.DataFrame | None:
    """A row per kind, or None for a campaign with no conversions.

    Customers are counted under the offer that they get, or else under the most sent one. The counts
    assume that among customers who look alike, an offer does not both help some and put others
    off. The bounds assume nothing of the sort.
    """
    if not subject.menu.tested.has_conversion:
        return None
    setting = subject.plan.setting
    count = partial(_count, subject.menu, subject.offer(None))
    parts = subject.study.parts, setting.priced, subject.plan.solution.choices
    table = pd.DataFrame(sum(setting.workers.map(count, *parts)), columns=_COLUMNS)
    table.insert(0, "kind", KINDS)
    return table


def _count(menu: Menu, usual: int, part: Part, priced: Priced, choice: np.ndarray) -> np.ndarray:
    assert priced.worth.conversions is not None
    sent = np.flatnonzero(choice >= 0)
    effect = priced.worth.conversions[:, usual].astype(np.float32)
    effect[sent] = priced.worth.conversions[sent, choice[sent]]
    without = priced.likelihood.clip(0, 1)
    with_offer = (without + effect).clip(0, 1)
    sure = np.minimum(without, with_offer)
    # The chances with and without the offer leave one thing open: how many buy either way.
    most_sure, least_sure = (
        x.sum(dtype=float) for x in (sure, np.maximum(without + with_offer - 1, 0))
    )
    buyers = without.sum(dtype=float), with_offer.sum(dtype=float)
    assumed, opposite = (_kinds(len(choice), *buyers, both) for both in (most_sure, least_sure))

    shares = _kinds(1, without[sent].astype(float), with_offer[sent].astype(float), sure[sent])
    send_cost = _send_costs(menu, part, sent, choice[sent])
    discount = priced.worth.spend[sent, choice[sent]] - send_cost
    spend = shares @ send_cost
    # Only those who buy with the offer redeem it.
    spend[:2] += shares[:2] @ (discount / np.maximum(shares[0] + shares[1], 1e-30))
    bounds = np.minimum(assumed, opposite), np.maximum(assumed, opposite)
    return np.column_stack([assumed, *bounds, shares.sum(axis=1), spend])


def _kinds(
    everyone: float, without: np.ndarray, with_offer: np.ndarray, both: np.ndarray
) -> np.ndarray:
    kinds = [with_offer - both, both, everyone - without - with_offer + both, without - both]
    return np.maximum(kinds, 0)


def _send_costs(menu: Menu, part: Part, rows: np.ndarray, offers: np.ndarray) -> np.ndarray:
    terms = [item.offer.send_cost for item in menu.items]
    if not any(isinstance(term, str) for term in terms):
        return np.array(terms)[offers]
    listed = with_columns(part.load().rows, menu.campaign)
    return np.stack(np.broadcast_arrays(*(number(term, listed) for term in terms)))[offers, rows]
