"""A shop's customers: correlated, skewed columns, some with gaps and some that mean nothing."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

CHANNELS = ("web", "app", "store")
REGIONS = ("north", "south", "east", "west", "central", "islands")
TIERS = ("basic", "silver", "gold")
DEVICES = ("android", "ios", "desktop", "tablet")


class People:
    """Columns drawn on first use, each from its own stream, so unused ones cost nothing.

    The truth of a campaign is a function of these columns as a user sees them, gaps included.
    """

    def __init__(self, count: int, seed: Sequence[int], household: np.ndarray | None = None):
        self.count = count
        self._seed = list(seed)
        self._household = household
        self._drawn: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._drawn:
            random = np.random.default_rng([*self._seed, *name.encode()])
            column = _RECIPES[name](self, random)
            if self._household is not None and name in _SHARED_IN_A_HOUSEHOLD:
                column = column[self._household]
            self._drawn[name] = column
        return self._drawn[name]

    def standard(self, name: str) -> np.ndarray:
        """A numeric column at about mean 0 and spread 1, in logs if skewed; a gap is 0."""
        centre, spread, skewed = _SCALES[name]
        values = np.log1p(self[name]) if skewed else self[name]
        return np.nan_to_num((values - centre) / spread, copy=False)

    def has(self, name: str, *labels: str) -> np.ndarray:
        return np.isin(self[name], [_LABELS[name].index(label) for label in labels])

    def table(self, names: Sequence[str]) -> pd.DataFrame:
        return pd.DataFrame({name: self._typed(name) for name in names}, copy=False)

    def _typed(self, name: str) -> pd.Categorical | np.ndarray:
        if name in _LABELS:
            return pd.Categorical.from_codes(self[name], list(_LABELS[name]))
        return self[name].astype(np.float64, copy=False)


def _related(people: People, random: np.random.Generator, trait: str, share: float) -> np.ndarray:
    """A standard normal with this correlation to a hidden trait."""
    return share * people[trait] + np.sqrt(1 - share**2) * random.standard_normal(people.count)


def _lognormal(normal: np.ndarray, median: float, spread: float, digits: int = 0) -> np.ndarray:
    return np.round(median * np.exp(spread * normal), digits)


def _codes(values: np.ndarray, cuts: Sequence[float]) -> np.ndarray:
    return np.searchsorted(cuts, values).astype(np.int8)


def _with_gaps(values: np.ndarray, random: np.random.Generator, share: float) -> np.ndarray:
    values[random.random(len(values)) < share] = np.nan if values.dtype.kind == "f" else -1
    return values


_RECIPES: dict[str, Callable[[People, np.random.Generator], np.ndarray]] = {
    "engagement": lambda p, r: r.standard_normal(p.count),
    "wealth": lambda p, r: r.standard_normal(p.count),
    "days_since_order": lambda p, r: _lognormal(_related(p, r, "engagement", -0.6), 45, 0.9),
    "orders_last_year": lambda p, r: r.poisson(3 * np.exp(0.55 * p["engagement"])),
    "average_order": lambda p, r: _lognormal(_related(p, r, "wealth", 0.7), 55, 0.45, 2),
    "discount_share": lambda p, r: np.round(
        1 / (1 + np.exp(0.7 + 1.2 * _related(p, r, "wealth", 0.4))), 2
    ),
    "email_open_rate": lambda p, r: _with_gaps(
        np.round(1 / (1 + np.exp(0.9 - _related(p, r, "engagement", 0.5))), 2), r, 0.08
    ),
    "age": lambda p, r: _with_gaps(np.round(18 + r.gamma(4, 6, p.count)).clip(max=95), r, 0.1),
    "months_as_customer": lambda p, r: np.ceil(r.gamma(1.6, 18, p.count)),
    "visits_last_month": lambda p, r: r.poisson(
        2 * np.exp(0.8 * _related(p, r, "engagement", 0.7))
    ),
    "km_to_store": lambda p, r: _lognormal(r.standard_normal(p.count), 7, 0.9, 1),
    "support_tickets": lambda p, r: r.poisson(0.4, p.count),
    "birth_month": lambda p, r: r.integers(1, 13, p.count),
    "survey_score": lambda p, r: _with_gaps(r.binomial(10, 0.72, p.count).astype(float), r, 0.6),
    "channel": lambda p, r: _codes(r.random(p.count), [0.45, 0.75]),
    "region": lambda p, r: _codes(r.random(p.count), [0.22, 0.46, 0.64, 0.84, 0.97]),
    "tier": lambda p, r: _codes(_related(p, r, "engagement", 0.7), [0.3, 1.2]),
    "device": lambda p, r: _with_gaps(_codes(r.random(p.count), [0.35, 0.65, 0.93]), r, 0.05),
}
_LABELS = {"channel": CHANNELS, "region": REGIONS, "tier": TIERS, "device": DEVICES}
_SHARED_IN_A_HOUSEHOLD = {"wealth", "region", "km_to_store"}
_SCALES = {
    "days_since_order": (3.84, 0.87, True),
    "orders_last_year": (1.3, 0.65, True),
    "average_order": (4.03, 0.44, True),
    "discount_share": (0.37, 0.22, False),
    "email_open_rate": (0.32, 0.19, False),
    "age": (42.0, 12.0, False),
    "months_as_customer": (3.12, 0.82, True),
    "visits_last_month": (1.05, 0.74, True),
    "km_to_store": (2.13, 0.76, True),
}
