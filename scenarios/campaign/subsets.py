"""Cut and join records whose arrays and frames all have one row per customer."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd


def take[Record](record: Record, index: np.ndarray) -> Record:
    part: Any = record
    if isinstance(part, np.ndarray):
        part = part[index]
    elif isinstance(part, pd.DataFrame | pd.Series):
        part = part.iloc[index].reset_index(drop=True)
    elif is_dataclass(part) and not isinstance(part, type):
        part = replace(part, **{f.name: take(getattr(part, f.name), index) for f in fields(part)})
    return part


def stack[Record](records: Sequence[Record]) -> Record:
    """One below the other. Categories stay categories even where their labels differ."""
    parts: Any = records
    whole = parts[0]
    if isinstance(whole, np.ndarray):
        whole = np.concatenate(parts)
    elif isinstance(whole, pd.Series):
        whole = pd.concat(parts, ignore_index=True)
    elif isinstance(whole, pd.DataFrame):
        categories = dict.fromkeys(whole.select_dtypes("category"), "category")
        whole = pd.concat(parts, ignore_index=True).astype(categories)
    elif is_dataclass(whole) and not isinstance(whole, type):
        joined = {f.name: stack([getattr(part, f.name) for part in parts]) for f in fields(whole)}
        whole = replace(whole, **joined)
    return whole
