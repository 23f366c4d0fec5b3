"""What came of each row of a trial, and which rows are complete."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scenarios.campaign.data_spec import Data
from scenarios.campaign.errors import InputError, Problems
from scenarios.campaign.tables.cells import Block, Column
from scenarios.campaign.tables.labels import (
    YES_NO,
    Spellings,
    missing_keys,
    read_answers,
    spellings,
)
from scenarios.campaign.tables.numbers import Numerals, read_numbers
from scenarios.campaign.tables.spelling import label_key, listed, quoted
from scenarios.campaign.trials.arms import arm_spellings

INCOMPLETE_ROW = "no arm or outcome"
_DROP = "or set drop_incomplete = true in [data] to leave such rows out"


@dataclass(frozen=True)
class Outcomes:
    """The complete rows of one table."""

    block: Block
    kept: np.ndarray | slice  # their positions among all of its rows
    arm: Spellings
    conversion: np.ndarray | None
    revenue: np.ndarray | None


def read_outcomes(block: Block, data: Data, offers: Collection[str], threads: int) -> Outcomes:
    jobs: dict[str, Callable[[], Any]] = {
        "arm": lambda: arm_spellings(block[data.treatment], [data.control, *offers])
    }
    if converted := data.conversion:
        jobs["conversion"] = lambda: _conversions(block[converted], data.converted_when)
    if amount := data.revenue:
        jobs["revenue"] = lambda: read_numbers(block[amount])
    problems = Problems()
    read = problems.run(jobs, threads)
    conversion, revenue = read.get("conversion"), read.get("revenue")
    if data.conversion and revenue is not None and (empty := np.isnan(revenue)).any():
        no_sale = empty if conversion is None else empty & (conversion != 1)
        revenue = np.where(no_sale, 0.0, revenue)
    incomplete = np.zeros(len(block), dtype=bool)
    for name, where, remedy in _gaps(data, read.get("arm"), conversion, revenue):
        incomplete |= where
        if where.any() and (where.all() or not data.drop_incomplete):
            problems.add(*block[name].refusal(where, "no value", remedy).problems)
    problems.raise_any()
    if incomplete.all():
        raise InputError(f"{block.source} has no row with an arm and an outcome. Check the export.")
    kept = np.flatnonzero(~incomplete) if incomplete.any() else slice(None)
    return Outcomes(
        block.without(np.flatnonzero(incomplete), INCOMPLETE_ROW),
        kept,
        (read["arm"][0][kept], read["arm"][1]),
        None if conversion is None else conversion[kept],
        None if revenue is None else revenue[kept],
    )


def pooled(files: Sequence[Outcomes], data: Data) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Conversion and revenue, turned so that more is better."""
    conversion = _joined([file.conversion for file in files])
    revenue = _joined([file.revenue for file in files])
    if revenue is not None and data.lower_is_better:
        return conversion, 0 - revenue
    if conversion is None and revenue is not None and _is_sales(revenue):
        return (revenue > 0).astype(float), revenue
    return conversion, revenue


def flat_outcomes(files: Sequence[Outcomes], data: Data, source: str) -> Iterator[str]:
    for key in ("conversion", "revenue"):
        pieces = [values for file in files if (values := getattr(file, key)) is not None]
        if pieces and min(map(np.min, pieces)) == max(map(np.max, pieces)):
            yield (
                f"{source}, column {quoted(getattr(data, key))} is the same in every row, so no "
                "offer can be seen to change it. Check the column, or use a longer history."
            )


def read_discounts(column: Column) -> np.ndarray:
    paid = read_numbers(column)
    column.refuse(paid < 0, "a negative discount", "Write what the coupon cost, with no minus sign")
    return np.nan_to_num(paid)


def _gaps(
    data: Data, arm: Spellings | None, conversion: np.ndarray | None, revenue: np.ndarray | None
) -> Iterator[tuple[str, np.ndarray, str]]:
    """Each column that must have no gaps, where it has them, and the remedy."""
    if arm is not None and label_key(data.control) and "" in arm[1]:
        remedy = 'If these customers got nothing, set control = "" in [data]. Else fill it in'
        yield data.treatment, np.equal(arm[1], "").take(arm[0]), f"{remedy}, {_DROP}"
    if data.conversion and conversion is not None:
        yield data.conversion, np.isnan(conversion), f"Fill it in, {_DROP}"
    if data.revenue and revenue is not None:
        yield data.revenue, np.isnan(revenue), f"Fill it in, with 0 for no sale, {_DROP}"


def _joined(pieces: Sequence[np.ndarray | None]) -> np.ndarray | None:
    found = [piece for piece in pieces if piece is not None]
    return np.concatenate(found) if len(found) > 1 else pieces[0]


def _is_sales(amounts: np.ndarray) -> bool:
    """Mostly zeros, and more sales than refunds."""
    return bool((amounts == 0).mean() > 0.5 and (amounts > 0).sum() > (amounts < 0).sum())


def _conversions(column: Column, converted_when: str | None) -> np.ndarray:
    answers = read_answers(column)
    wanted = 1.0 if converted_when is None else YES_NO.get(label_key(converted_when))
    others = np.isinf(answers)
    if wanted is not None and not others.any():
        return answers if wanted else 1 - answers
    if converted_when is not None:
        return _labelled_conversions(column, converted_when)
    codes, texts = column.distinct
    if len(texts) > 2 and Numerals.of(texts.take(np.unique(codes[others]))).numeric.all():
        remedy = "A conversion is yes or no. If these are amounts, name the column as data.revenue"
    else:
        remedy = (
            "Correct it, or say which label is a conversion with converted_when in [data]. The "
            f"labels are {listed(sorted(texts.to_pylist()))}"
        )
    raise column.refusal(others, "neither yes nor no", remedy)


def _labelled_conversions(column: Column, converted_when: str) -> np.ndarray:
    codes, texts = spellings(column)
    keys, nothing = [label_key(text) for text in texts], missing_keys(column)
    wanted = label_key(converted_when)
    if wanted not in keys:
        raise InputError(
            f"{column.place} never holds {quoted(converted_when)}. Set data.converted_when to one "
            f"of {listed(sorted(texts))}."
        )
    values = np.array([1 if key == wanted else np.nan if key in nothing else 0 for key in keys])
    rest = {key: text for key, text, v in zip(keys, texts, values, strict=True) if v == 0}
    if len(rest) > 1:
        remark = f"with one of {listed(sorted(rest.values()))}, all read as no conversion"
        column.note(remark, (values == 0)[codes].sum())
    return values.astype(float)[codes]
