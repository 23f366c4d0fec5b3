"""The offers on sale now, matched to the arms that the history tested."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from learners import ladder
from learners.contract import LearningError, Predictions, Response, Terms
from scenarios.campaign.errors import InputError
from scenarios.campaign.rows import History
from scenarios.campaign.spec import Campaign, Objective, Offer


@dataclass(frozen=True)
class Tested:
    """What the history tried and recorded."""

    arms: tuple[str, ...]
    offers: Mapping[str, Offer]  # by arm, on the terms that they had then
    has_conversion: bool
    has_revenue: bool
    order_quantiles: np.ndarray | None = None
    redemption: Mapping[str, float] = field(default_factory=dict)  # seen in `discount_paid`

    @classmethod
    def of(cls, campaign: Campaign, history: History) -> Tested:
        trial = history.trial
        offers = {label: offer for label, offer in campaign.offers.items() if label in trial.arms}
        return cls(trial.arms, offers, trial.conversion is not None, trial.revenue is not None)

    @property
    def terms(self) -> dict[str, Terms]:
        return {label: offer.terms for label, offer in self.offers.items()}

    @property
    def has_orders(self) -> bool:
        return self.has_conversion and self.has_revenue


@dataclass(frozen=True)
class Item:
    """One offer on the menu."""

    label: str
    offer: Offer
    terms: Terms
    arms: Mapping[int, float]  # the tested arms that stand in for it, with their weights
    model_based: bool  # its amount or another of its terms was never tested

    @property
    def own_arm(self) -> int | None:
        return next(iter(self.arms)) if len(self.arms) == 1 else None


@dataclass(frozen=True)
class Menu:
    """The offers that a plan may use, in an order that does not depend on the spec's."""

    campaign: Campaign
    tested: Tested
    items: tuple[Item, ...]

    @classmethod
    def of(cls, campaign: Campaign, tested: Tested) -> Menu:
        problems = _money_problems(campaign, tested)
        items = []
        for label, offer in campaign.offers.items():
            if offer.available:
                try:
                    items.append(_match(label, offer, tested))
                except InputError as error:
                    problems += error.problems
        if not items and not problems:
            problems.append("offers: every offer has available = false. Leave at least one on.")
        if problems:
            raise InputError(*problems)
        items.sort(key=lambda item: (item.terms.kind, item.terms.amount or 0, item.label))
        return cls(campaign, tested, tuple(items))

    @property
    def labels(self) -> list[str]:
        return [item.label for item in self.items]

    @property
    def control(self) -> str:
        return self.tested.arms[0]

    @property
    def objective(self) -> Objective:
        default: Objective = "conversions" if self.tested.has_conversion else "revenue"
        return self.campaign.plan.maximize or default

    @property
    def mixing(self) -> np.ndarray:
        """A × K: each offer's outcome as a weighted sum of the tested arms' outcomes."""
        scale = self.campaign.plan.effect_scale
        mixing = np.zeros((len(self.tested.arms), len(self.items)))
        for column, item in enumerate(self.items):
            mixing[list(item.arms), column] = list(item.arms.values())
        mixing *= scale
        mixing[0] += 1 - scale
        return mixing

    def select(self, by_arm: Predictions) -> Predictions:
        """Turn predictions for the tested arms into predictions for this menu."""
        picks = [
            (by_arm, item.own_arm - 1)
            if item.own_arm
            else (ladder.at_amount(by_arm, self.tested.arms, self.tested.terms, item.terms), 0)
            for item in self.items
        ]

        def response(outcome: str) -> Response | None:
            if (whole := getattr(by_arm, outcome)) is None:
                return None
            effect, error = (
                np.stack(
                    [getattr(getattr(source, outcome), part)[:, k] for source, k in picks],
                    axis=1,
                    dtype=np.float64,
                )
                for part in ("effect", "error")
            )
            effect *= self.campaign.plan.effect_scale
            error *= self.campaign.plan.effect_scale
            return Response(whole.baseline.astype(np.float64), effect, error)

        supported = np.stack([source.supported[:, k] for source, k in picks], axis=1)
        return Predictions(response("conversion"), response("revenue"), supported)

    def warnings(self) -> list[str]:
        economics, found = self.campaign.economics, []
        if unlisted := [arm for arm in self.tested.arms[1:] if arm not in self.campaign.offers]:
            found.append(
                f"The history's {', '.join(map(repr, unlisted))} is learned from but not offered, "
                "because the spec does not list it under [offers]."
            )
        found += [
            f"offers.{item.label} has no send_cost, unlike the tested amounts beside it."
            for item in self.items
            if item.label not in self.tested.arms and "send_cost" not in item.offer.model_fields_set
            if any(self.tested.offers[self.tested.arms[arm]].send_cost for arm in item.arms)
        ]
        if economics.order_value is not None and self.tested.has_revenue:
            found.append("economics.order_value is not used, because the history has revenue.")
        if economics.margin is not None and economics.conversion_value is not None:
            found.append("economics.margin is not used, because conversion_value is set.")
        return found


def check_offers(campaign: Campaign, history: History) -> list[str]:
    """Refuse offers and money terms that this history can't back. Returns warnings."""
    return Menu.of(campaign, Tested.of(campaign, history)).warnings()


def _match(label: str, offer: Offer, tested: Tested) -> Item:
    if label == tested.arms[0]:
        raise InputError(f"offers.{label}: {label!r} is the control. Remove it from [offers].")
    terms = offer.terms
    if label in tested.arms:
        then = tested.offers.get(label, offer)
        if (terms.kind, terms.amount) == (then.terms.kind, then.terms.amount):
            same = terms == then.terms and offer.discount_terms == then.discount_terms
            return Item(label, offer, terms, {tested.arms.index(label): 1.0}, not same)
        terms = replace(terms, traits=then.terms.traits)
    if terms.amount is None:
        raise InputError(
            f"offers.{label}: the history never tested {label!r} on these terms. Its arms are "
            f"{', '.join(map(repr, tested.arms))}. Spell the offer as the treatment column does, "
            "or give it an amount between two tested ones."
        )
    try:
        arms = ladder.neighbours(tested.arms, tested.terms, terms)
    except LearningError as error:
        known = "" if label in tested.arms else f"the history has no arm {label!r}. "
        raise InputError(f"offers.{label}: {known}{error}") from None
    return Item(label, offer, terms, {arm: w for arm, w in arms.items() if w > 0}, True)


def _money_problems(campaign: Campaign, tested: Tested) -> list[str]:
    economics, plan = campaign.economics, campaign.plan
    knows_revenue = tested.has_revenue or economics.order_value is not None
    knows_profit = economics.conversion_value is not None or (
        knows_revenue and economics.margin is not None
    )
    needs_conversion = "needs conversions. Name their column in data.conversion."
    needs_revenue = "needs order values. Set data.revenue, or economics.order_value."
    needs_orders = "needs past orders. Set data.conversion and data.revenue, or remove it."
    needs_profit = (
        "needs to know what a sale earns. Set economics.margin (with data.revenue or "
        "economics.order_value), or economics.conversion_value."
    )
    # (key, whether it is in use, whether what it needs is there, the remedy)
    needs = [
        ("plan.maximize", plan.maximize == "conversions", tested.has_conversion, needs_conversion),
        ("plan.maximize", plan.maximize == "revenue", knows_revenue, needs_revenue),
        ("plan.maximize", plan.maximize == "profit", knows_profit, needs_profit),
        ("plan.min_roi", plan.min_roi is not None, knows_profit, needs_profit),
        (
            "plan.max_cost_per_conversion",
            plan.max_cost_per_conversion is not None,
            tested.has_conversion,
            needs_conversion,
        ),
        (
            "economics.conversion_value",
            economics.conversion_value is not None,
            tested.has_conversion,
            needs_conversion,
        ),
    ]
    for label, offer in campaign.offers.items():
        key = f"offers.{label}"
        needs += [
            (f"{key}.percent_off", offer.percent_off is not None, knows_revenue, needs_revenue),
            (f"{key}.min_spend", bool(offer.min_spend), tested.has_orders, needs_orders),
            (f"{key}.max_discount", bool(offer.max_discount), tested.has_orders, needs_orders),
        ]
    return [f"{key} {remedy}" for key, used, met, remedy in needs if used and not met]
