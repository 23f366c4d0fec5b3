"""The [data] table of a spec: where the rows are and what their columns mean."""

from pathlib import Path

import pandas as pd
from pydantic import BaseModel, ConfigDict

Source = Path | pd.DataFrame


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
    control: str
    conversion: str | None = None
    revenue: str | None = None
    revenue_is_net: bool = False
    features: list[str] = []
    categorical: list[str] = []
    adjust_for: list[str] = []
    cluster: str | None = None
    weight: str | None = None
    discount_paid: str | None = None
    converted_when: str | None = None
    lower_is_better: bool = False
    propensity: str | dict[str, str] | None = None
    keep: list[str] = []
    missing: list[str] = []
    drop_incomplete: bool = False
    encoding: str = "utf-8"
