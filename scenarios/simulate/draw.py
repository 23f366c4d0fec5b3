"""Draw a past campaign and a customer list whose true effects are known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import ndtr

from learners.contract import Terms, Trial
from scenarios.simulate.kinds import KINDS, Kind
from scenarios.simulate.people import People
from scenarios.simulate.truths import Truth

CONTROL = "none"
ORDER_SPREAD = 0.5  # of the log of a buyer's order
_HOUSEHOLD_CORRELATION = 0.5


@dataclass(frozen=True)
class Simulation:
    """A trial, the customers to plan for, and the truth about both."""

    kind: Kind
    trial: Trial
    history_truth: Truth
    propensity: np.ndarray  # n × A: each history row's true chance of each arm
    customer_features: pd.DataFrame
    truth: Truth

    @property
    def control(self) -> str:
        return CONTROL

    @property
    def features(self) -> list[str]:
        return list(self.kind.features)

    @property
    def amounts(self) -> dict[str, float]:
        return dict(self.kind.amounts)

    @property
    def conversion(self) -> np.ndarray | None:
        return self.truth.conversion

    @property
    def revenue(self) -> np.ndarray | None:
        return self.truth.revenue

    @cached_property
    def history(self) -> pd.DataFrame:
        """The trial as a user would have it. Outcomes that the kind lacks have no column."""
        trial = self.trial
        columns = {
            "household": trial.cluster,
            "offer": pd.array(trial.arms, dtype="str").take(trial.arm),
            "bought": None if trial.conversion is None else trial.conversion.astype(int),
            "order_total": trial.revenue,
        }
        present = {name: values for name, values in columns.items() if values is not None}
        return _with_ids(trial.features, "H").assign(**present)

    @cached_property
    def customers(self) -> pd.DataFrame:
        return _with_ids(self.customer_features, "C")


def simulate(
    kind: str,
    rows: int | None = None,
    customers: int = 20_000,
    seed: int = 0,
    biased: bool | None = None,
) -> Simulation:
    """One campaign of a kind in `KINDS`. `rows` and `biased` default to the kind's own."""
    chosen = KINDS[kind]
    rows = chosen.rows if rows is None else rows
    stream = [seed, *kind.encode()]
    random = np.random.default_rng(stream)
    household = _households(rows, random) if chosen.households else None
    past = People(rows, [*stream, 1], household)
    future = People(customers, [*stream, 2])

    propensity = _propensity(chosen, past, chosen.biased if biased is None else biased)
    luck = random.random(rows)
    if household is not None:
        head = np.searchsorted(household, household)
        propensity, luck = propensity[head], luck[head]
    arm = (luck[:, None] > propensity.cumsum(axis=1)[:, :-1]).sum(axis=1)

    history_truth = chosen.truth(past)
    conversion, revenue = _outcomes(history_truth, arm, household, random)
    trial = Trial(
        features=past.table(chosen.features),
        arm=arm,
        arms=(CONTROL, *chosen.send_costs),
        conversion=conversion,
        revenue=revenue,
        cluster=household,
        terms={label: Terms(amount, "amount_off") for label, amount in chosen.amounts.items()},
    )
    return Simulation(
        chosen,
        trial,
        history_truth,
        propensity,
        future.table(chosen.features),
        chosen.truth(future),
    )


def _households(rows: int, random: np.random.Generator) -> np.ndarray:
    return np.repeat(np.arange(rows), 1 + random.poisson(2, rows))[:rows]


def _propensity(kind: Kind, people: People, biased: bool) -> np.ndarray:
    offers = len(kind.send_costs)
    control = kind.control_share or 1 / (offers + 1)
    chances = np.tile([control, *[(1 - control) / offers] * offers], (people.count, 1))
    if biased:
        # Active, high-spending customers were favoured, the more so for the later offers.
        z = people.standard
        worth = 0.5 * z("orders_last_year") - 0.4 * z("days_since_order") + 0.4 * z("average_order")
        favour = np.linspace(0.8, 1.6, offers + 1)[1:]
        chances[:, 1:] *= np.exp(np.tanh(worth)[:, None] * favour)
        chances /= chances.sum(axis=1, keepdims=True)
    return chances


def _outcomes(
    truth: Truth, arm: np.ndarray, household: np.ndarray | None, random: np.random.Generator
) -> tuple[np.ndarray | None, np.ndarray | None]:
    rows = len(arm)
    got = np.arange(rows), arm
    if truth.conversion is None:
        assert truth.revenue is not None
        spread = 0.2 * truth.revenue[:, 0]
        return None, np.round(truth.revenue[got] + spread * random.standard_t(5, rows), 2)

    # A Gaussian copula makes a household buy alike and leaves each member's own chance exact.
    mood = random.standard_normal(rows)
    if household is not None:
        shared = random.standard_normal(rows)[household]
        mood = np.sqrt(_HOUSEHOLD_CORRELATION) * shared + np.sqrt(1 - _HOUSEHOLD_CORRELATION) * mood
    bought = (ndtr(mood) < truth.conversion[got]).astype(np.float64)
    if truth.revenue is None:
        return bought, None
    size = random.lognormal(-(ORDER_SPREAD**2) / 2, ORDER_SPREAD, rows)
    return bought, np.round(bought * size * truth.revenue[got] / truth.conversion[got], 2)


def _with_ids(features: pd.DataFrame, prefix: str) -> pd.DataFrame:
    numbers = pc.utf8_lpad(pa.array(np.arange(1, len(features) + 1)).cast(pa.string()), 8, "0")
    ids = pc.binary_join_element_wise(prefix, numbers, "")
    table = features.copy(deep=False)
    table.insert(0, "customer_id", pd.array(ids, dtype="str"))
    return table
