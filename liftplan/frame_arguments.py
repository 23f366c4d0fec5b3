"""The arguments that the functions over a history DataFrame share."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from learners.contract import Trial
from scenarios.campaign.errors import InputError
from scenarios.campaign.frames import arm_label, trial_from_frame
from scenarios.campaign.rows import Schema

type Column = str | pd.Series | np.ndarray  # a column's name, or one value per row
type Columns = Column | pd.DataFrame | Mapping[Any, Column]  # one for all, or by label


def read_trial(history: pd.DataFrame, **data: Any) -> tuple[Trial, Schema]:
    """`cluster`, `weight` and `propensity` may be values as well as columns' names."""
    added = {}

    def named(given: Any, name: str) -> Any:
        if isinstance(given, pd.DataFrame | Mapping):
            return {str(arm): named(column, f"{name} {arm}") for arm, column in given.items()}
        if np.ndim(given) == 0:
            return given
        added[f"{name}="] = _aligned(history, given, name)
        return f"{name}="

    if isinstance(history, pd.DataFrame):
        data |= {key: named(data.get(key), key) for key in ("cluster", "weight", "propensity")}
    return trial_from_frame(history.assign(**added) if added else history, **data)


def by_label(
    history: pd.DataFrame, given: Columns, arms: Sequence[str], role: str
) -> tuple[list[str], np.ndarray]:
    """The arms that were given values, and a column for every arm: zeros for the others."""
    columns = given if isinstance(given, pd.DataFrame | Mapping) else dict.fromkeys(arms, given)
    found = {}
    for key, column in columns.items():
        if (label := arm_label(key, arms)) is None:
            raise InputError(f"{role}: {key!r} is not one of {list(arms)}. Leave it out.")
        found[label] = numbers(history, column, role)
    return list(found), np.column_stack([found.get(arm, np.zeros(len(history))) for arm in arms])


def numbers(history: pd.DataFrame, column: Column, role: str) -> np.ndarray:
    if isinstance(column, str):
        if column not in history:
            raise InputError(f"{role}: the history has no column {column!r}.")
        column = history[column]
    values = np.asarray(pd.to_numeric(_aligned(history, column, role), errors="coerce"), float)
    if bad := np.count_nonzero(~np.isfinite(values)):
        raise InputError(f"{role} is missing or not a number in {bad:,} rows. Fill or drop them.")
    return values


def check_level(level: float) -> None:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"level is a share between 0 and 1, such as 0.95, not {level!r}.")


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


def _aligned(history: pd.DataFrame, column: Any, role: str) -> np.ndarray:
    if isinstance(column, pd.Series) and not column.index.equals(history.index):
        if not (column.index.is_unique and history.index.isin(column.index).all()):
            raise InputError(f"{role} has another index than the history. Give both the same one.")
        column = column.loc[history.index]
    if np.shape(column) not in ((len(history),), (len(history), 1)):
        raise InputError(
            f"{role} has the shape {np.shape(column)}, and the history {len(history):,} rows. Pass "
            "one value per row, or a DataFrame with a column for each label."
        )
    return np.ravel(column)
