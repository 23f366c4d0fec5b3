"""The [data] table of a spec: where the rows are and what their columns mean."""

import codecs
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

type Source = Path | pd.DataFrame


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(
            f'is "{name}", which is not an encoding. Common ones are "utf-8", "cp932", '
            '"gb18030", "cp1252" and "utf-16"'
        ) from None
    return codecs.lookup(name).name


def _as_label(value: Any) -> Any:
    # numpy's scalars and booleans reach here from DataFrames and from TOML's `true`.
    plain = value.item() if hasattr(value, "item") else value
    return str(plain).lower() if isinstance(plain, bool) else plain


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


Label = Annotated[str, BeforeValidator(_as_label)]
Names = Annotated[list[str], BeforeValidator(_as_list)]
CampaignDate = Annotated[date | str, Field(union_mode="left_to_right")]  # text names a column


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        coerce_numbers_to_str=True,
    )


class Data(Section):
    history: Source | list[Source] | None = None
    customers: Source | None = None
    id: str | None = None
    treatment: str = "offer"
    control: Label
    conversion: str | None = None
    revenue: str | None = None
    revenue_is_net: bool = False
    features: Names = []
    categorical: Names = []
    dates: Names = []
    adjust_for: Names = []
    cluster: str | None = None
    weight: str | None = None
    discount_paid: str | None = None
    converted_when: Label | None = None
    lower_is_better: bool = False
    propensity: str | dict[str, str] | None = None
    keep: Names = []
    missing: Names = []
    drop_incomplete: bool = False
    encoding: Annotated[str, AfterValidator(_known_encoding)] = "utf-8"
    sheet: str | None = None
    customers_sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    history_date: CampaignDate | list[CampaignDate] | None = None
    customers_date: CampaignDate | None = None

    @property
    def histories(self) -> list[Source]:
        if self.history is None:
            return []
        return self.history if isinstance(self.history, list) else [self.history]

    @property
    def history_dates(self) -> list[date | str | None]:
        """One for each history."""
        if isinstance(self.history_date, list):
            return list(self.history_date)
        return [self.history_date] * len(self.histories)

    @property
    def propensity_columns(self) -> list[str]:
        named = self.propensity or {}
        return [named] if isinstance(named, str) else list(named.values())

    @model_validator(mode="after")
    def _has_a_date_per_history(self) -> Self:
        if self.histories and len(self.history_dates) != len(self.histories):
            raise ValueError(
                f"has {len(self.history_dates)} in history_date for {len(self.histories)} in "
                "history. Give each history its date, in the same order"
            )
        return self
