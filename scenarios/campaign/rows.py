"""The user's tables once they are read, typed and checked."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from learners.contract import Trial

ROW_ID = "row"  # what the id column is called where the spec names none

# How the history was read, as JSON values, so that any later list is read the same way.
# "features" maps each name to its "kind" (number, category, date or empty) and to its
# "categories", "date_order" or "scale"; "notation" holds the ways of writing numbers and dates.
Schema = dict[str, Any]


@dataclass(frozen=True)
class Tally:
    """What was noticed while reading some customers. `customers.review` puts it into words."""

    source: str = ""
    rows: int = 0
    dropped: Counter[str] = field(default_factory=Counter)  # by reason
    notes: Counter[tuple[str, str]] = field(default_factory=Counter)  # by column and remark
    unseen: dict[str, Counter[str]] = field(default_factory=dict)  # by column and category
    scales: dict[str, dict[str, float] | None] = field(default_factory=dict)  # None: no values


@dataclass(frozen=True)
class Rows:
    """Some customers. Every frame has a RangeIndex, and columns named as the spec names them."""

    ids: pd.Series  # text, as it came; row numbers from 1 if the spec names no id
    features: pd.DataFrame  # float64 or category columns
    numbers: pd.DataFrame  # float64: `Campaign.number_columns`
    labels: pd.DataFrame  # category: `Campaign.label_columns`; an empty cell is ""
    flags: pd.DataFrame  # bool: `Campaign.flag_columns`
    keep: pd.DataFrame  # as they came
    id_hash: np.ndarray  # uint64, the same for an id in any process and any form of file
    tally: Tally = field(default_factory=Tally)


@dataclass(frozen=True)
class History:
    """The past campaigns, pooled. `rows` has only those of the spec's columns that they have."""

    trial: Trial
    rows: Rows
    discount_paid: np.ndarray | None
    warnings: tuple[str, ...] = ()
    schema: Schema = field(default_factory=dict)
    dropped: dict[str, int] = field(default_factory=dict)  # rows left out, by reason
