"""Look up the per-customer columns that a spec names, also after the run that read them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from scenarios.campaign.errors import InputError
from scenarios.campaign.rows import Rows
from scenarios.campaign.spec import Campaign, Condition
from scenarios.campaign.tables.spelling import label_key


def number(term: float | str, rows: Rows) -> np.ndarray | float:
    """A money term: the number itself, or the column that it names."""
    return rows.numbers[term].to_numpy() if isinstance(term, str) else term


def holds(condition: str | Condition, rows: Rows) -> np.ndarray:
    """Which rows meet a condition. A missing number meets no bound."""
    if isinstance(condition, str):
        return rows.flags[condition].to_numpy()
    met = np.ones(len(rows.ids), bool)
    if condition.one_of is not None:
        met &= label_codes(rows.labels[condition.column], condition.one_of) >= 0
    if condition.none_of is not None:
        met &= label_codes(rows.labels[condition.column], condition.none_of) < 0
    if condition.at_least is not None:
        met &= number(condition.column, rows) >= condition.at_least
    if condition.at_most is not None:
        met &= number(condition.column, rows) <= condition.at_most
    return met


def label_codes(column: pd.Series, labels: Sequence[str]) -> np.ndarray:
    """Each cell's position among `labels`, however it is spelled; -1 if it is none of them."""
    position = {label_key(label): code for code, label in enumerate(labels)}
    codes = [position.get(label_key(label), -1) for label in column.cat.categories]
    return np.array([*codes, position.get("", -1)], np.int32)[column.cat.codes.to_numpy()]


def with_columns(rows: Rows, campaign: Campaign, required: bool = True) -> Rows:
    """Add the columns that a changed spec names, from among the features and kept columns."""
    money = campaign.money_columns.values()

    def as_number(column: pd.Series) -> pd.Series | None:
        if column.dtype != np.float64 or (column.name in money and not (column >= 0).all()):
            return None
        return column

    def as_label(column: pd.Series) -> pd.Series:
        labels = column.astype("category")
        return labels.cat.rename_categories(lambda label: str(label).removesuffix(".0"))

    def as_flag(column: pd.Series) -> pd.Series | None:
        return column == 1 if column.isin([0, 1]).all() else None

    wanted = {
        "numbers": (campaign.number_columns, as_number),
        "labels": (campaign.label_columns, as_label),
        "flags": (campaign.flag_columns, as_flag),
    }
    for role, (names, convert) in wanted.items():
        for name in names:
            if name in (frame := getattr(rows, role)):
                continue
            spares = (rows.numbers, rows.labels, rows.features, rows.keep)
            column = next((convert(spare[name]) for spare in spares if name in spare), None)
            if column is not None:
                rows = replace(rows, **{role: frame.assign(**{name: column})})
            elif required:
                raise InputError(
                    f"The run did not store the column {name!r} in the form that this needs. "
                    "Put the change in the spec and run again."
                )
    return rows
