"""A randomized first campaign, for a user with no history."""

from dataclasses import dataclass
from operator import call
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import ndtri

from learners.contract import Predictions, Response
from optimizer.blocks import Threads
from scenarios.campaign import customers
from scenarios.campaign.changes import with_changes
from scenarios.campaign.errors import InputError
from scenarios.campaign.lottery import uniform
from scenarios.campaign.offers import Menu, Tested
from scenarios.campaign.priced import Priced, chosen, price_by_arm
from scenarios.campaign.rows import Rows
from scenarios.campaign.spec import Campaign, Plan
from scenarios.campaign.subsets import stack
from scenarios.planning.summary import Summary, json_values
from scenarios.planning.targets import as_frame, check_column_names, list_table, lottery_columns

_USUAL_RATES = (0.01, 0.05, 0.2)  # shown where the spec has no guess
_LIMITS = {"budget", "max_contacts", "max_face_value", "do_not_contact"}


@dataclass(frozen=True)
class Experiment:
    campaign: Campaign
    table: pa.Table
    summary: Summary

    @property
    def targets(self) -> pd.DataFrame:
        return as_frame([self.table])


def design_experiment(campaign: Campaign) -> Experiment:
    """Give each offer the same chance, as high as the limits allow. The rest are the control."""
    check_column_names(campaign)
    menu, guess = _menu(campaign), campaign.design
    rows, unit, warnings = _read(campaign)
    shape = len(rows.ids), len(menu.items)
    # With no guess at the rate, the budget has to cover every coupon being used.
    rate = min((guess.baseline_rate or 1) + (guess.effect or 0), 1)
    response = Response(np.full(shape[0], rate), np.zeros(shape), np.zeros(shape))
    priced = price_by_arm(menu, {}, rows, Predictions(response, None, np.ones(shape, bool)))
    choice, chance = _draw(menu, priced, unit)
    if not (choice >= 0).any():
        raise InputError("The limits leave room for no customer at all. Raise plan.budget.")
    if guess.baseline_rate is None and any(item.offer.has_discount for item in menu.items):
        warnings.append(
            "The budget covers every coupon being used. Set design.baseline_rate to the share of "
            "customers who buy anyway, and the same money tests many more."
        )
    if ignored := sorted(campaign.plan.model_fields_set & {"segments", "pinned"}):
        warnings.append(f"A randomized campaign does not apply plan.{' or plan.'.join(ignored)}.")

    labels = [menu.control, *menu.labels]
    chances = np.column_stack([1 - priced.eligible @ chance, priced.eligible * chance])
    columns = lottery_columns(labels, choice + 1, chances.round(12))
    # A cluster counts once, as if its members all acted alike.
    sizes = [
        (
            len(np.unique(unit[choice == k])),
            len(np.unique(unit[(choice < 0) & priced.eligible[:, k]])),
        )
        for k in range(shape[1])
    ]
    summary: dict[str, Any] = {
        "customers": shape[0],
        "control": menu.control,
        "offers": dict(zip(labels, np.bincount(choice + 1, minlength=len(labels)), strict=True)),
        "spend": chosen(priced.worth.spend, choice).sum(),
        "power": guess.power,
        "detectable": [
            {"offer": label, "baseline_rate": base, "effect": detectable(base, *size, guess.power)}
            for label, size in zip(menu.labels, sizes, strict=True)
            for base in ([guess.baseline_rate] if guess.baseline_rate else _USUAL_RATES)
        ],
        "needed": None,
        "warnings": warnings,
    }
    if guess.baseline_rate and guess.effect:
        size = size_needed(guess.baseline_rate, guess.effect, guess.power)
        spend = size * priced.worth.spend.mean(axis=0).sum() * shape[0] / len(np.unique(unit))
        summary["needed"] = {"effect": guess.effect, "per_arm": size, "spend": spend}
    return Experiment(campaign, list_table(menu, rows, choice, columns), json_values(summary))


def detectable(rate: float, treated: int, control: int, power: float = 0.8) -> float:
    """The smallest lift in the rate that a two-sided test at 5% finds with that power."""
    if not treated or not control:
        return np.nan
    # effect² = z² × (rate × (1 − rate) ÷ control + lifted × (1 − lifted) ÷ treated), a quadratic.
    reach = float(ndtri(0.975) + ndtri(power)) ** 2
    variance = rate * (1 - rate) * (1 / control + 1 / treated)
    effect = np.roots([1 + reach / treated, -reach * (1 - 2 * rate) / treated, -reach * variance])
    return float(effect.max()) if rate + effect.max() <= 1 else np.nan


def size_needed(rate: float, effect: float, power: float = 0.8) -> int:
    """Customers in each arm, the control too, for the same test."""
    lifted = min(rate + effect, 1)
    variance = rate * (1 - rate) + lifted * (1 - lifted)
    return int(np.ceil(variance * ((ndtri(0.975) + ndtri(power)) / effect) ** 2))


def _menu(campaign: Campaign) -> Menu:
    """Without past orders, caps and minimum spends are left out, which can only overstate cost."""
    changes: dict[str, Any] = dict.fromkeys(Plan.model_fields.keys() - _LIMITS)
    for label in campaign.offers:
        changes[f"offers.{label}"] = {"min_spend": None, "max_discount": None}
    simple = with_changes(campaign, changes)
    offers = {label: offer for label, offer in simple.offers.items() if offer.available}
    return Menu.of(simple, Tested((campaign.data.control, *offers), offers, True, False))


def _read(campaign: Campaign) -> tuple[Rows, np.ndarray, list[str]]:
    """The list, a hash of each row's unit of randomization, and warnings."""
    data = campaign.data
    if data.customers is None:
        raise InputError("data.customers is missing. Name the list to draw the campaign from.")
    keep = list(dict.fromkeys([*data.keep, *filter(None, [data.cluster])]))
    wanted = campaign.model_copy(update={"data": data.model_copy(update={"keep": keep})})
    parts = Threads().map(call, list(customers.customer_parts(wanted, None)))
    customers.check_distinct(wanted, [part.id_hash for part in parts])
    rows = stack(parts)
    unit = rows.id_hash
    if data.cluster:
        cluster = rows.keep[data.cluster].astype("str").fillna("")
        unit = np.where(cluster == "", unit, pd.util.hash_array(cluster.to_numpy(object)))
    return rows, unit, customers.review(None, [part.tally for part in parts])


def _draw(menu: Menu, priced: Priced, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Queue the customers at random, each for one offer, and serve them until a limit binds."""
    plan, seed, offers = menu.campaign.plan, menu.campaign.model.seed, len(menu.items)
    lane = (uniform(unit, seed, stream=3) * offers).astype(int)
    lane[~chosen(priced.eligible, lane).astype(bool)] = -1
    place = uniform(unit, seed, stream=4)
    order = np.argsort(place)

    def stop(amounts: np.ndarray, limit: float | None) -> float:
        over = np.cumsum(amounts[order]) > (np.inf if limit is None else limit)
        return float(place[order][over.argmax()]) if over.any() else 1.0

    stops = np.array([stop(lane == k, item.offer.stock) for k, item in enumerate(menu.items)])
    lane[place >= stops[lane]] = -1
    shared = min(
        # A control √K times each offer's size gives the most precise comparisons.
        offers / (offers + np.sqrt(offers)),
        stop(chosen(priced.worth.spend, lane), plan.budget),
        stop(chosen(priced.face_value, lane), plan.max_face_value),
        stop(lane >= 0, plan.max_contacts),
    )
    return np.where(place < shared, lane, -1), np.minimum(stops, shared) / offers
