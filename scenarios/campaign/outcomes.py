"""Which arm each row of a trial got, and what came of it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scenarios.campaign.data_spec import Data
from scenarios.campaign.errors import InputError, Problems
from scenarios.campaign.tables.bounds import MAX_OFFERS
from scenarios.campaign.tables.cells import Block, Column
from scenarios.campaign.tables.labels import (
    YES_NO,
    merge_spellings,
    missing_keys,
    read_answers,
    spellings,
)
from scenarios.campaign.tables.numbers import Numerals, read_numbers
from scenarios.campaign.tables.spelling import label_key, listed, quoted, suggestion

INCOMPLETE_ROW = "no arm or outcome"
_DROP = "or set drop_incomplete = true in [data] to leave such rows out"


@dataclass(frozen=True)
class Outcomes:
    """The complete rows of one table."""

    block: Block
    kept: np.ndarray | slice  # their positions among all of its rows
    arm: tuple[np.ndarray, list[str]]  # codes, and each code's spelling
    conversion: np.ndarray | None
    revenue: np.ndarray | None


def read_outcomes(block: Block, data: Data, offers: Collection[str], threads: int) -> Outcomes:
    problems = Problems()
    jobs = {"arm": lambda: _arm_spellings(block[data.treatment], [data.control, *offers])}
    if converted := data.conversion:
        jobs["conversion"] = lambda: _conversions(block[converted], data.converted_when)
    if amount := data.revenue:
        jobs["revenue"] = lambda: read_numbers(block[amount])
    read = problems.run(jobs, threads)
    conversion, revenue = read.get("conversion"), read.get("revenue")
    gaps = []
    if "arm" in read and label_key(data.control):
        codes, texts = read["arm"]
        remedy = (
            f'If these customers got nothing, set control = "" in [data]. Else fill it in, {_DROP}'
        )
        gaps.append((data.treatment, np.array([not text for text in texts]).take(codes), remedy))
    if converted and conversion is not None:
        gaps.append((converted, np.isnan(conversion), f"Fill it in, {_DROP}"))
    if amount and revenue is not None and (conversion is not None or not converted):
        empty = np.isnan(revenue)
        if conversion is not None and empty.any():
            revenue = np.where(empty & (conversion != 1), 0.0, revenue)
            empty &= conversion == 1
        gaps.append((amount, empty, f"Fill it in, with 0 for no sale, {_DROP}"))
    for name, where, remedy in [] if data.drop_incomplete else gaps:
        if where.any():
            problems.add(*block[name].refusal(where, "no value", remedy).problems)
    problems.raise_any()
    incomplete = np.logical_or.reduce([np.zeros(len(block), dtype=bool), *(g[1] for g in gaps)])
    kept = np.flatnonzero(~incomplete) if incomplete.any() else slice(None)
    return Outcomes(
        block.without(np.flatnonzero(incomplete), INCOMPLETE_ROW),
        kept,
        (read["arm"][0][kept], read["arm"][1]),
        None if conversion is None else conversion[kept],
        None if revenue is None else revenue[kept],
    )


def find_arms(
    tables: Sequence[Outcomes], data: Data, offers: Collection[str], place: str
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Codes and labels. The control is first, and the rest go by name, with 5 before 10."""
    labels = merge_spellings([table.arm for table in tables], [*offers, data.control])
    names = labels.categories.tolist()
    if data.control not in names or len(names) < 2:
        counts = np.bincount(labels.codes, minlength=len(names))
        found = ", ".join(f"{quoted(n)} ({c:,})" for n, c in zip(names[:20], counts, strict=False))
        if len(names) < 2:
            raise InputError(
                f"{place} has one arm only: {found}. Effects come from comparing an offer with a "
                "control, so the history needs rows of both."
            )
        raise InputError(
            f"{place} has no arm {quoted(data.control)}. Set data.control to the label of those "
            f"who got no offer. The labels and their rows: {found}."
            + suggestion(data.control, names)
        )
    arms = (data.control, *sorted(set(names) - {data.control}, key=_natural_order))
    return _codes(labels, arms), arms


def match_arms(table: Outcomes, data: Data, arms: Sequence[str]) -> np.ndarray:
    """Codes into arms that are already known."""
    labels = merge_spellings([table.arm], arms)
    unknown = ~labels.categories.isin(arms)
    if unknown.any():
        raise table.block[data.treatment].refusal(
            unknown[labels.codes], "an offer that the run does not know", f"Use {listed(arms)}"
        )
    return _codes(labels, arms)


def _codes(labels: pd.Categorical, arms: Sequence[str]) -> np.ndarray:
    return np.array([arms.index(name) for name in labels.categories], np.intp).take(labels.codes)


def _natural_order(label: str) -> list[tuple[float, str]]:
    pieces = re.findall(r"(\d+(?:\.\d+)?)|(\D+)", key := label_key(label))
    return [(float(number or "inf"), word) for number, word in pieces] + [(-1, key)]


def _arm_spellings(column: Column, declared: Collection[str]) -> tuple[np.ndarray, list[str]]:
    """A missing arm is spelled ""."""
    distinct = column.distinct()[1]
    spelled = 10 * (MAX_OFFERS + 1)
    if len(distinct) > spelled or len(set(map(label_key, distinct.to_pylist()))) > MAX_OFFERS + 1:
        raise InputError(
            f"{column.place} has {len(distinct):,} different values, and the limit is "
            f"{MAX_OFFERS} offers and a control. Check data.treatment, or group the offers."
        )
    codes, texts = spellings(column)
    nothing = missing_keys(column) - set(map(label_key, declared)) | {""}
    return codes, ["" if label_key(text) in nothing else text for text in texts]


def _conversions(column: Column, converted_when: str | None) -> np.ndarray:
    answers = read_answers(column)
    wanted = 1.0 if converted_when is None else YES_NO.get(label_key(converted_when))
    others = np.isinf(answers)
    if wanted is not None and not others.any():
        return answers if wanted else 1 - answers
    if converted_when is not None:
        return _labelled_conversions(column, converted_when)
    codes, texts = column.distinct()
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
