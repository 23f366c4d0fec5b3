"""What each arm really does to each customer, for every kind of simulated campaign."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from scenarios.simulate.people import People

COUPONS = {"three_off": 3.0, "six_off": 6.0, "ten_off": 10.0}
VOUCHERS = {"two_off": 2.0, "four_off": 4.0, "eight_off": 8.0, "twelve_off": 12.0}
CREDITS = {"five_off": 5.0, "ten_off": 10.0}


@dataclass(frozen=True)
class Truth:
    """Expected outcomes, m × A with the control first."""

    conversion: np.ndarray | None = None
    revenue: np.ndarray | None = None
    segment: pd.Categorical | None = None  # the groups that were planted, if any


def _arms(control: np.ndarray, *effects: np.ndarray | float) -> np.ndarray:
    return np.column_stack([control, *(control + effect for effect in effects)])


def _habit(people: People) -> np.ndarray:
    """How readily someone buys unprompted, at about mean 0 and spread 1."""
    z = people.standard
    return 0.6 * z("orders_last_year") - 0.55 * z("days_since_order")


def _with_orders(
    people: People, conversion: np.ndarray, segment: pd.Categorical | None = None
) -> Truth:
    """Buyers spend about 60, and a little more under the later, larger offers."""
    order = 57 * np.exp(0.3 * people.standard("average_order"))
    growth = np.linspace(1, 1.04, conversion.shape[1])
    return Truth(conversion, conversion * order[:, None] * growth, segment)


def _first_match(**groups: np.ndarray) -> pd.Categorical:
    codes = np.select(list(groups.values()), range(len(groups)), len(groups))
    return pd.Categorical.from_codes(codes, [*groups, "others"])


def coupons(people: People) -> Truth:
    """Every customer is a blend of the four classic types; `segment` names the strongest."""
    z = people.standard
    habit = _habit(people)
    pull = np.stack(
        [
            1.5 * z("discount_share") + 0.6 * z("email_open_rate") - 0.5 * habit**2,
            2.2 * habit - 0.6 * z("discount_share") - 1.6,
            0.3 - 1.5 * habit - 0.7 * z("email_open_rate"),
            1.2 * z("months_as_customer") - 1.3 * z("discount_share") - 2.2,
        ],
        axis=1,
    )
    blend = np.exp(1.5 * pull)
    blend /= blend.sum(axis=1, keepdims=True)
    dose = 1 - np.exp(-np.array([0, *COUPONS.values()]) / 6)
    sent = dose > 0
    rates = np.stack(
        [0.05 + 0.3 * dose, 0.42 + 0.01 * dose, 0.015 + 0.005 * dose, 0.24 - 0.1 * sent]
    )
    names = ["persuadable", "sure thing", "lost cause", "sleeping dog"]
    segment = pd.Categorical.from_codes(pull.argmax(axis=1), names)
    return _with_orders(people, blend @ rates, segment)


def smooth(people: People) -> Truth:
    z = people.standard
    base = -2.0 + 0.7 * _habit(people) + 0.25 * np.sin(1.5 * z("age"))
    keenness = np.logaddexp(0, 1.4 * z("discount_share") - 0.8 * z("average_order") - 0.3)
    keenness *= 0.5 + np.exp(-((z("days_since_order") - 0.5) ** 2))
    half_dose = 5 * np.exp(0.4 * z("average_order"))
    lifts = [keenness * amount / (amount + half_dose) for amount in VOUCHERS.values()]
    return _with_orders(people, expit(_arms(base, *lifts)))


def steps(people: People) -> Truth:
    segment = _first_match(
        lapsed_bargain_hunters=(people["days_since_order"] > 60) & (people["discount_share"] > 0.4),
        frequent_app_users=people.has("channel", "app") & (people["orders_last_year"] >= 4),
        gold_members=people.has("tier", "gold"),
    )
    effects = np.array([[0.16, 0.04], [0.02, 0.14], [-0.04, -0.02], [0.01, 0.01]])[segment.codes]
    base = 0.07 + 0.08 * (people["orders_last_year"] >= 3) + 0.1 * (people["days_since_order"] < 21)
    return Truth(_arms(base, *effects.T), segment=segment)


def interactions(people: People) -> Truth:
    z = people.standard
    base = -1.4 + 0.5 * _habit(people) + 0.3 * np.tanh(z("age") * z("average_order"))
    online = np.where(people.has("channel", "store"), -1, 1)
    email = 0.25 + 0.6 * np.tanh(z("email_open_rate") * z("discount_share") + 0.3 * z("age"))
    text = 0.2 - 0.45 * online * np.tanh(z("age"))
    post = 0.1 + 0.9 * expit(-3 * z("km_to_store")) * expit(3 * z("average_order"))
    return Truth(expit(_arms(base, email, text, post)))


def sleeping_dogs(people: People) -> Truth:
    """A renewal reminder that wakes long-standing, idle subscribers up to cancel."""
    z = people.standard
    base = 0.35 + 0.4 * expit(0.8 * z("months_as_customer") + 0.5 * _habit(people))
    idle = expit(2.5 * (z("months_as_customer") - z("visits_last_month") - 0.6))
    return Truth(_arms(base, 0.1 + 0.04 * np.tanh(z("email_open_rate")) - 0.3 * idle))


def constant(people: People) -> Truth:
    return _without_revenue_differences(0.04 + 0.3 * expit(1.2 * _habit(people) - 1), 0.04, 0.06)


def noise(people: People) -> Truth:
    return _without_revenue_differences(expit(-2.1 + 0.7 * _habit(people)), 0.0, 0.0)


def _without_revenue_differences(base: np.ndarray, *effects: float) -> Truth:
    conversion = _arms(base, *effects)
    return Truth(conversion, 60 * conversion)


def rare(people: People) -> Truth:
    z = people.standard
    base = -5.15 + 0.65 * _habit(people) + 0.3 * people.has("channel", "app")
    banner = 0.3 + 0.45 * np.tanh(z("discount_share")) - 0.4 * people.has("tier", "gold")
    email = 0.2 + 0.8 * expit(2 * z("days_since_order")) * people.has("channel", "web", "app")
    return _with_orders(people, expit(_arms(base, banner, email)))


def small_control(people: People) -> Truth:
    z = people.standard
    base = 0.03 + 0.3 * expit(1.3 * _habit(people) - 0.8)
    hinge = np.clip(z("email_open_rate") + 0.3, 0, 2)
    reach = 0.055 * hinge + 0.05 * people.has("region", "north", "islands") - 0.01
    thrift = 0.07 * expit(-2 * z("average_order"))
    return _with_orders(people, _arms(base, reach, 1.2 * reach + thrift))


def biased(people: People) -> Truth:
    z = people.standard
    habit = _habit(people)
    base = -1.6 + 0.9 * habit + 0.3 * z("average_order") + 0.15 * np.abs(z("age"))
    call = 0.35 - 0.4 * np.tanh(habit) + 0.3 * np.tanh(z("age"))
    gift = 0.2 + 0.5 * people.has("channel", "store") + 0.3 * np.tanh(z("discount_share"))
    return _with_orders(people, expit(_arms(base, call, gift)))


def continuous(people: People) -> Truth:
    """A quarter's spending, which nearly everyone has some of."""
    z = people.standard
    base = 110 * np.exp(0.25 * z("average_order") + 0.2 * _habit(people))
    points = 4 + 9 * np.sin(1.3 * z("months_as_customer")) + 7 * people.has("tier", "silver")
    delivery = base * 0.16 * expit(2.5 * z("km_to_store")) - 4 * np.abs(z("age"))
    return Truth(revenue=_arms(base, points, delivery))


def households(people: People) -> Truth:
    z = people.standard
    base = expit(-1.7 + 0.6 * _habit(people) - 0.25 * z("km_to_store"))
    near = np.exp(-people["km_to_store"] / 8)
    moved = 0.26 * near * (1 + 0.5 * np.tanh(z("average_order")))
    return _with_orders(people, _arms(base, moved * (1 - base) - 0.1 * base))
