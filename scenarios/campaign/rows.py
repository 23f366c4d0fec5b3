"""The user's tables once they are read, typed and checked."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from learners.contract import Trial


@dataclass(frozen=True)
class Rows:
    """Some customers. Every frame has a RangeIndex, and columns named as the spec names them."""

    ids: pd.Series  # text, as it came; row numbers from 1 if the spec names no id
    features: pd.DataFrame  # float64 or category columns
    numbers: pd.DataFrame  # float64: `Campaign.number_columns`
    labels: pd.DataFrame  # category: `Campaign.label_columns`; an empty cell is ""
    flags: pd.DataFrame  # bool: `Campaign.flag_columns`
    keep: pd.DataFrame  # as they came


@dataclass(frozen=True)
class History:
    """The past campaigns, pooled. `rows` has only those of the spec's columns that they have."""

    trial: Trial
    rows: Rows
    discount_paid: np.ndarray | None
    warnings: tuple[str, ...] = ()
