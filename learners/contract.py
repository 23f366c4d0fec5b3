"""What goes into a learner and what comes out. Arm 0 is the control; offer k is arm k + 1."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pandas as pd


class LearningError(ValueError):
    """The history can't support the fit that was asked for. Names the cause and the remedy."""


@dataclass(frozen=True)
class Terms:
    """What an offer has in common with others, so that they can share strength."""

    amount: float | None = None
    # Amounts compare only within a kind: 10% off is neither above nor below 5 off.
    kind: str = ""
    # Other dimensions, such as the channel. A ladder is one kind with equal traits.
    traits: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Trial:
    """A past campaign of n rows and A arms, with at least one of the two outcomes."""

    features: pd.DataFrame  # float64 or category (of str) columns; NaN is missing
    arm: np.ndarray  # n codes into `arms`
    arms: tuple[str, ...]
    conversion: np.ndarray | None = None  # n zeros and ones
    revenue: np.ndarray | None = None  # n amounts of either sign
    weight: np.ndarray | None = None  # n sampling weights
    cluster: np.ndarray | None = None  # n dense codes
    propensity: np.ndarray | None = None  # logged: n × A, or n for the arm that the row got
    adjust: pd.DataFrame | None = None  # like `features`, but known only in the history
    terms: Mapping[str, Terms] = field(default_factory=dict)  # by arm label


@dataclass(frozen=True)
class Response:
    """One outcome, for m customers and K = A - 1 offers."""

    baseline: np.ndarray  # m: the outcome with no offer
    effect: np.ndarray  # m × K
    error: np.ndarray  # m × K: the interval is effect ± z × error


@dataclass(frozen=True)
class Predictions:
    """Everything known of m customers, free of money. An outcome the trial lacks is None."""

    conversion: Response | None
    revenue: Response | None
    supported: np.ndarray  # m × K: false where the history can't tell


class Model(Protocol):
    """A fitted learner. Picklable, safe to call from several threads."""

    @property
    def arms(self) -> tuple[str, ...]: ...

    @property
    def interval_kind(self) -> str: ...

    @property
    def order_quantiles(self) -> np.ndarray | None:
        """A × Q equally likely order values of each arm's buyers, as multiples of their mean.

        A customer's mean order under an arm is its revenue ÷ its chance of conversion.
        None unless the trial has both outcomes.
        """

    def predict(self, features: pd.DataFrame) -> Predictions: ...

    def state(self) -> dict[str, Any] | None:
        """The whole model as JSON values, or None if it can't be stored that way."""


@dataclass(frozen=True)
class Split:
    """The history cut into folds, each predicted with none of its own outcomes, at any stage."""

    fold: np.ndarray  # n; a cluster lies in one fold
    predictions: Predictions
    propensity: np.ndarray  # n × A
    # n × A expected outcomes for doubly robust scores; unlike `predictions`, they use `adjust`.
    fitted_conversion: np.ndarray | None
    fitted_revenue: np.ndarray | None


@dataclass(frozen=True)
class Learned:
    model: Model  # calibrated out of fold, so that the effects of a chosen plan add up truly
    splits: tuple[Split, ...]  # more than one where the history is thin
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Task:
    """One outcome of n rows, encoded for a named learner."""

    x: np.ndarray  # n × d, d >= 1, no NaN: categories one-hot, missing values filled and flagged
    adjust: np.ndarray  # n × c, c >= 0: like `x`, but never given to `Scorer.effects`
    arm: np.ndarray  # n codes below `arm_count`
    arm_count: int
    y: np.ndarray  # n
    binary: bool
    weight: np.ndarray  # n, with mean 1
    cluster: np.ndarray  # n dense codes; the row number where there are no clusters
    fold: np.ndarray  # n, for cross-fitting
    propensity: np.ndarray  # n × A, above 0
    fitted: Callable[[], np.ndarray]  # n × A outcomes cross-fitted on `fold`, computed on demand
    seed: int
    with_errors: bool = True  # false in held-out folds, where a rough error will do


class Scorer(Protocol):
    """A named learner's fit to one outcome. Picklable, safe to call from several threads."""

    @property
    def interval_kind(self) -> str: ...

    def effects(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The effects and their standard errors, each m × K."""


Learner = Callable[[Task], Scorer]
Progress = Callable[[int, int], None]  # steps done, steps in all
