"""The catalogue of simulated campaigns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from scenarios.simulate import truths
from scenarios.simulate.people import People

# Tune on seeds below these, and on kinds that are not held back.
REPORTING_SEEDS = range(1000, 2000)

_FEW = (
    "days_since_order",
    "orders_last_year",
    "average_order",
    "discount_share",
    "channel",
    "tier",
    "birth_month",
)
_USUAL = (*_FEW, "email_open_rate", "age", "months_as_customer", "region")
_MANY = (*_USUAL, "visits_last_month", "km_to_store", "support_tickets", "survey_score", "device")


@dataclass(frozen=True)
class Kind:
    description: str
    truth: Callable[[People], truths.Truth]
    rows: int
    features: tuple[str, ...]
    send_costs: Mapping[str, float]  # by offer, in the order of the truth's columns
    amounts: Mapping[str, float] = field(default_factory=dict)
    control_share: float | None = None  # as large as each offer's if left out
    biased: bool = False
    households: bool = False
    held_back: bool = False


KINDS = {
    "coupons": Kind(
        "A coupon ladder over persuadables, sure things, lost causes and sleeping dogs",
        truths.coupons,
        20_000,
        _USUAL,
        dict.fromkeys(truths.COUPONS, 0.05),
        truths.COUPONS,
    ),
    "smooth": Kind(
        "Four coupons with a smooth, saturating response on the logit scale",
        truths.smooth,
        20_000,
        _USUAL,
        dict.fromkeys(truths.VOUCHERS, 0.05),
        truths.VOUCHERS,
    ),
    "steps": Kind(
        "Effects that jump between four planted segments",
        truths.steps,
        15_000,
        _USUAL,
        {"win_back": 0.5, "app_reward": 0.4},
    ),
    "interactions": Kind(
        "Three channels whose effects depend on pairs of features",
        truths.interactions,
        24_000,
        (*_USUAL, "km_to_store"),
        {"email": 0.3, "text": 0.35, "post": 0.5},
        held_back=True,
    ),
    "sleeping_dogs": Kind(
        "A reminder that helps most and drives the rest away",
        truths.sleeping_dogs,
        8_000,
        _MANY,
        {"reminder": 0.2},
    ),
    "constant": Kind(
        "One effect for everyone, at equal costs",
        truths.constant,
        10_000,
        _USUAL,
        {"postcard": 0.5, "catalogue": 0.5},
    ),
    "noise": Kind(
        "Offers that do nothing",
        truths.noise,
        5_000,
        _USUAL,
        {"postcard": 0.5, "catalogue": 0.5},
    ),
    "rare": Kind(
        "Conversions near 1%",
        truths.rare,
        100_000,
        _FEW,
        {"banner": 0.02, "email": 0.03},
    ),
    "small_control": Kind(
        "Two coupons against a control of 10%",
        truths.small_control,
        16_000,
        _USUAL,
        dict.fromkeys(truths.CREDITS, 0.1),
        truths.CREDITS,
        control_share=0.1,
        held_back=True,
    ),
    "biased": Kind(
        "Offers that went mostly to the best customers, with no record of the chances",
        truths.biased,
        15_000,
        _USUAL,
        {"call": 1.0, "gift": 1.2},
        biased=True,
    ),
    "continuous": Kind(
        "A continuous outcome with heavy-tailed noise",
        truths.continuous,
        5_000,
        _MANY,
        {"points": 2.0, "free_delivery": 2.5},
    ),
    "households": Kind(
        "A leaflet randomized by household, whose members buy alike",
        truths.households,
        12_000,
        (*_FEW, "km_to_store", "region"),
        {"leaflet": 0.4},
        households=True,
        held_back=True,
    ),
}
