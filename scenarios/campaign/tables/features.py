"""Decide what kind each of the history's features is, and read later tables the same way."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.cells import Column, is_text
from scenarios.campaign.tables.dates import (
    are_numbered_dates,
    begin_with_iso_dates,
    day_number,
    is_date_type,
    look_like_dates,
    read_dates,
)
from scenarios.campaign.tables.labels import (
    NULL_KEYS,
    YES_NO,
    categorical,
    merge_spellings,
    missing_keys,
    read_answers,
    recode,
    spellings,
)
from scenarios.campaign.tables.numbers import (
    Numerals,
    empty_texts,
    plain_numbers,
    read_numbers,
    without_codes,
)
from scenarios.campaign.tables.spelling import label_key

type Values = np.ndarray | pd.Categorical
Scale = dict[str, float]
Record = dict[str, Any]  # one feature of a Schema

_SCALE_ROWS = 5_000
_YES_NO_SPELLINGS = 30


@dataclass(frozen=True)
class SendDate:
    """The day that a table's dates count back from."""

    day: date | str | None  # text names a column
    key: str  # the one that sets it in [data]

    @property
    def columns(self) -> dict[str, str]:
        return {self.day: f"data.{self.key}"} if isinstance(self.day, str) else {}


def learn_feature(
    columns: Sequence[Column], kind: str | None, dates: Sequence[SendDate]
) -> tuple[Values, Record]:
    """One feature of every history, end to end. Its kind is found unless it is given."""
    guesses = [(kind, None) if kind else guess_kind(column) for column in columns]
    kinds = {kind for kind, _ in guesses}
    if "category" in kinds and not kinds & {"date", "number"}:
        labels = _categories(columns)
        if len(labels.categories):
            return labels, {"kind": "category", "categories": labels.categories.tolist()}
        return np.full(len(labels), np.nan), {"kind": "empty"}
    if "date" in kinds:
        read = [_days_before(*one) for one in zip(columns, dates, strict=True)]
        pieces, orders = zip(*read, strict=True)
        record = {"kind": "date", "date_order": next(filter(None, orders), None)}
    else:
        pieces = tuple(
            read_measure(column) if values is None else values
            for column, (_, values) in zip(columns, guesses, strict=True)
        )
        record = {"kind": "number"}
    values = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
    scale = _scale_of(values)
    return values, record | {"scale": scale} if scale else {"kind": "empty"}


def apply_feature(column: Column, record: Record, sent: SendDate) -> Values:
    if record["kind"] == "category":
        return _known_categories(column, record["categories"])
    if record["kind"] == "date":
        return _days_before(column, sent, record["date_order"])[0]
    if record["kind"] == "number":
        return read_measure(column)
    return np.full(len(column), np.nan)


def guess_kind(column: Column) -> tuple[str, np.ndarray | None]:
    """number, date, category or empty, with the numbers if finding that out has read them."""
    if is_date_type(column.cells.type) or begin_with_iso_dates(column):
        return "date", None
    if pa.types.is_dictionary(column.cells.type):
        return "category", None
    if (numbers := plain_numbers(column)) is not None:
        numbers = without_codes(column, numbers)
        if np.isnan(numbers[:100]).all() and np.isnan(numbers).all():
            return _kind_without_values(column)
        return ("date", None) if are_numbered_dates(column.name, numbers) else ("number", numbers)
    codes, texts = column.distinct
    filled = ~empty_texts(column, texts, np.ones(len(texts), dtype=bool))
    if not filled.any():
        return _kind_without_values(column)
    if (answers := _yes_no(column)) is not None:
        return "number", answers
    for kind, test in (
        ("number", lambda: Numerals.of(texts).numeric),
        ("date", lambda: look_like_dates(texts)),
    ):
        fits = test() & filled
        if not fits.any():
            continue
        rows = np.bincount(codes, minlength=len(texts)) * filled
        mostly = 2 * rows[fits].sum() >= rows.sum()
        few_words = fits.sum() >= max(10, 5 * (filled & ~fits).sum())
        if mostly or few_words:
            return kind, None
    return "category", None


def loose_values(column: Column) -> Values:
    """A column that the spec says nothing about, typed well enough to compare it with others."""
    kind, numbers = guess_kind(column)
    with suppress(InputError):
        if kind == "number":
            return read_measure(column) if numbers is None else numbers
        if kind == "date":
            return read_dates(column)[0]
    codes, texts = column.distinct
    return pd.Categorical.from_codes(codes, pd.RangeIndex(len(texts)), validate=False)


def read_measure(column: Column) -> np.ndarray:
    """Numbers, or yes and no as 1 and 0."""
    try:
        return read_numbers(column)
    except InputError:
        if (answers := _yes_no(column, one_sided=True)) is None:
            raise
        return answers


def scales_of(features: pd.DataFrame, records: Mapping[str, Record]) -> dict[str, Scale | None]:
    return {n: _scale_of(features[n].to_numpy()) for n in features if "scale" in records[n]}


def _scale_of(values: np.ndarray) -> Scale | None:
    """The usual size and range of some numbers, or None if all are missing."""
    sample = values[:: max(1, len(values) // _SCALE_ROWS)]
    if np.isnan(sample).mean() > 0.9 if len(sample) else True:
        sample = values
    sample = np.sort(sample[~np.isnan(sample)])
    if not len(sample):
        return None
    sizes = np.sort(np.abs(sample[sample != 0]))
    low, middle, high = (float(sample[int(at * (len(sample) - 1))]) for at in (0.05, 0.5, 0.95))
    size = float(sizes[len(sizes) // 2]) if len(sizes) else 0.0
    return {"size": size, "low": low, "middle": middle, "high": high, "sampled": len(sizes)}


def _kind_without_values(column: Column) -> tuple[str, None]:
    # A region called NA in every row is still a label.
    return "category" if is_text(column.cells.type) else "empty", None


def _yes_no(column: Column, one_sided: bool = False) -> np.ndarray | None:
    texts = column.distinct[1]
    if len(texts) > _YES_NO_SPELLINGS:
        return None
    keys = set(map(label_key, texts.to_pylist()))
    if keys - YES_NO.keys() - NULL_KEYS - missing_keys(column):
        return None
    # "F" or "NO" alone is more likely a sex or a country than an answer.
    both = {YES_NO.get(key) for key in keys} >= {0, 1}
    return read_answers(column) if one_sided or both or keys & {"true", "false", "yes"} else None


def _categories(columns: Sequence[Column]) -> pd.Categorical:
    labels = merge_spellings([spellings(column) for column in columns])
    nothing = missing_keys(columns[0])
    is_label = np.array([label_key(name) not in nothing for name in labels.categories], dtype=bool)
    if is_label.all():
        return labels
    codes = recode(labels.codes, np.where(is_label, np.cumsum(is_label) - 1, -1).tolist())
    return categorical(codes, labels.categories[is_label])


def _known_categories(column: Column, categories: Sequence[str]) -> pd.Categorical:
    codes, texts = spellings(column)
    exact = {name: code for code, name in enumerate(categories)}
    new_codes = [exact.get(text, -1) for text in texts]
    if others := [place for place, code in enumerate(new_codes) if code < 0]:
        by_key = {label_key(name): code for name, code in exact.items()}
        nothing, counts = missing_keys(column), np.bincount(codes, minlength=len(texts))
        for place in others:
            new_codes[place] = by_key.get(key := label_key(texts[place]), -1)
            if new_codes[place] < 0 and key not in nothing:
                column.note_unseen(texts[place], counts[place])
    return categorical(recode(codes, new_codes), categories)


def _days_before(
    column: Column, sent: SendDate, usual_order: str | None = None
) -> tuple[np.ndarray, str | None]:
    days, order = read_dates(column, usual_order)
    day, key = sent.day, sent.key
    if day is None or (isinstance(day, str) and day not in column.block):
        raise InputError(
            f"{column.place} holds dates, which are read as days before the campaign. Set "
            f"`{key}` in [data] to the day of sending, such as 2025-03-01, or to a column of them. "
            "If they are labels, list the column under `categorical`."
        )
    if isinstance(day, date):
        before = day_number(day) - days
    else:
        sent_days = read_dates(column.block[day], order or usual_order)[0]
        column.block[day].refuse(np.isnan(sent_days), "no date", "Fill in the day of sending")
        before = sent_days - days
    column.note(
        f"with a date after `{key}`. Check that it was known before sending", (before < 0).sum()
    )
    return before, order
