"""campaign.toml as models."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictStr, model_validator

from learners.contract import Terms
from scenarios.campaign.data_spec import Data, Section
from scenarios.campaign.errors import InputError


def _check_share(share: float) -> float:
    if 1 < share <= 100:
        raise ValueError(f"is a share between 0 and 1. For {share:g}%, write {share / 100:g}")
    if not 0 <= share <= 1:
        raise ValueError(f"is a share between 0 and 1, not {share:g}")
    return share


def _check_percent(percent: float) -> float:
    if 0 < percent < 1:
        raise ValueError(
            f"is in percent, so {percent:g} takes {percent:g}% off. Did you mean "
            f"{percent * 100:g}? For one that really is under 1%, name a column that holds it"
        )
    if not 0 <= percent <= 100:
        raise ValueError(f"is a percentage between 0 and 100, not {percent:g}")
    return percent


Column = StrictStr  # so that a number out of range is refused, not taken for a column's name
Share = Annotated[float, AfterValidator(_check_share)]
Percent = Annotated[float, AfterValidator(_check_percent)]
Amount = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=0)]
Objective = Literal["conversions", "revenue", "profit"]


class Condition(Section):
    """A test on one column. Every part given must hold."""

    column: Column
    one_of: list[str] | None = None
    none_of: list[str] | None = None
    at_least: float | None = None
    at_most: float | None = None

    @property
    def tests_labels(self) -> bool:
        return self.one_of is not None or self.none_of is not None

    @property
    def tests_numbers(self) -> bool:
        return self.at_least is not None or self.at_most is not None

    @model_validator(mode="after")
    def _has_a_test(self) -> Self:
        if not (self.tests_labels or self.tests_numbers):
            raise ValueError("needs one_of, none_of, at_least or at_most")
        return self


class Economics(Section):
    margin: Share | Column | None = None
    order_value: Amount | Column | None = None
    conversion_value: Amount | Column | None = None


class Offer(Section):
    amount_off: Amount | Column | None = None
    percent_off: Percent | Column | None = None
    max_discount: Amount | Column | None = None
    min_spend: Amount | Column | None = None
    send_cost: Amount | Column = 0.0
    redemption: Share | Column | None = None
    stock: Count | None = None
    eligible: Column | Condition | None = None
    available: bool = True
    level: float | None = None
    traits: dict[str, str] = {}

    @model_validator(mode="after")
    def _has_one_kind_of_discount(self) -> Self:
        if self.amount_off is not None and self.percent_off is not None:
            raise ValueError("has both amount_off and percent_off. Keep one")
        return self

    @property
    def has_discount(self) -> bool:
        return self.amount_off is not None or self.percent_off is not None

    @property
    def discount_terms(self) -> tuple[float | Column | None, ...]:
        return self.amount_off, self.percent_off, self.max_discount, self.min_spend

    @property
    def terms(self) -> Terms:
        fine_print = {"max_discount": self.max_discount, "min_spend": self.min_spend}
        traits = self.traits | {key: str(term) for key, term in fine_print.items() if term}
        for kind in ("level", "amount_off", "percent_off"):
            if isinstance(amount := getattr(self, kind), float):
                return Terms(amount, kind, traits)
        return Terms(traits=traits)


class Segment(Section):
    column: Column | None = None
    value: str | None = None
    offer: str | None = None
    budget: Amount | None = None
    min_count: Count | None = None
    max_count: Count | None = None
    min_share: Share | None = None
    max_share: Share | None = None

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if self.value is not None and self.column is None:
            raise ValueError("has a value but no column. Name the column that holds it")
        if not self.model_dump(exclude={"column", "value", "offer"}, exclude_none=True):
            raise ValueError("needs budget, min_count, max_count, min_share or max_share")
        return self


class Plan(Section):
    maximize: Objective | None = None
    budget: Amount | None = None
    min_roi: float | None = None
    confidence: Annotated[Share, Field(ge=0.5, lt=1)] | None = None
    max_contacts: Count | None = None
    max_face_value: Amount | None = None
    max_cost_per_conversion: Amount | None = None
    target: Amount | None = None
    segments: list[Segment] = []
    do_not_contact: Column | Condition | None = None
    pinned: Column | None = None
    holdout: Share = 0.0
    explore: Share = 0.0
    effect_scale: Amount = 1.0
    time_limit: Annotated[float, Field(gt=0)] | None = None

    @model_validator(mode="after")
    def _leaves_room_for_the_plan(self) -> Self:
        if self.holdout + self.explore >= 1:
            raise ValueError("holdout and explore must add up to less than 1")
        return self


class Learner(Section):
    learner: Any = "auto"  # a name or, from Python, an estimator
    seed: Count = 0


class Design(Section):
    """Guesses for a first campaign, which has no history to learn them from."""

    baseline_rate: Annotated[Share, Field(gt=0, lt=1)] | None = None
    effect: Annotated[Share, Field(gt=0, lt=1)] | None = None
    power: Annotated[Share, Field(ge=0.5, lt=1)] = 0.8


class Output(Section):
    targets: list[Literal["parquet", "xlsx", "per_offer"]] = []


class Campaign(Section):
    data: Data
    economics: Economics = Economics()
    offers: Annotated[dict[str, Offer], Field(min_length=1)]
    plan: Plan = Plan()
    model: Learner = Learner()
    design: Design = Design()
    output: Output = Output()
    scenarios: dict[str, dict[str, Any]] = {}

    def scenario(self, name: str) -> dict[str, Any]:
        if name not in self.scenarios:
            known = ", ".join(self.scenarios) or "none"
            raise InputError(f"There is no scenario {name!r}. The run's spec has: {known}.")
        return self.scenarios[name]

    @property
    def money_columns(self) -> dict[str, Column]:
        """The columns that stand for a money term, by the key that names them."""
        sections: dict[str, Section] = {"economics": self.economics}
        sections |= {f"offers.{label}": offer for label, offer in self.offers.items()}
        return {
            f"{prefix}.{key}": term
            for prefix, section in sections.items()
            for key, term in section
            if isinstance(term, str) and key != "eligible"
        }

    @property
    def number_columns(self) -> list[Column]:
        tested = [c.column for c in self._conditions if not isinstance(c, str) and c.tests_numbers]
        return _distinct([*self.money_columns.values(), *tested])

    @property
    def label_columns(self) -> list[Column]:
        tested = [c.column for c in self._conditions if not isinstance(c, str) and c.tests_labels]
        return _distinct([*(s.column for s in self.plan.segments), self.plan.pinned, *tested])

    @property
    def flag_columns(self) -> list[Column]:
        return _distinct([c for c in self._conditions if isinstance(c, str)])

    @property
    def _conditions(self) -> list[Column | Condition]:
        conditions = [self.plan.do_not_contact, *(o.eligible for o in self.offers.values())]
        return [condition for condition in conditions if condition is not None]


def _distinct(columns: list[Column | None] | list[Column]) -> list[Column]:
    return [column for column in dict.fromkeys(columns) if column is not None]
