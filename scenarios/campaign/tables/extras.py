"""The columns that money terms, limits and `keep` name."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from scenarios.campaign.spec import Campaign
from scenarios.campaign.tables.cells import Block, Column, is_text
from scenarios.campaign.tables.ids import unescaped
from scenarios.campaign.tables.labels import read_flags, read_labels
from scenarios.campaign.tables.numbers import read_numbers

ROLES = ("numbers", "labels", "flags", "keep")
_SHARE = (1, "Write a share between 0 and 1, such as 0.35, or add a percent sign")
_RANGES = {
    "margin": _SHARE,
    "redemption": _SHARE,
    "percent_off": (100, "Write a percentage between 0 and 100"),
}


def extra_columns(campaign: Campaign) -> dict[str, str]:
    """Each column, with the part of the spec that names it."""
    limits = [*campaign.number_columns, *campaign.label_columns, *campaign.flag_columns]
    return (
        dict.fromkeys(campaign.data.keep, "data.keep")
        | dict.fromkeys(limits, "a limit or a condition")
        | {column: key for key, column in campaign.money_columns.items()}
    )


def extra_jobs(
    campaign: Campaign, blocks: Sequence[Block]
) -> dict[tuple[str, str], Callable[[], Any]]:
    """By role and name, a job to read each such column that all the blocks have."""
    readers: dict[str, tuple[list[str], Callable[[list[Column]], Any]]] = {
        "numbers": (campaign.number_columns, partial(_numbers, campaign)),
        "labels": (campaign.label_columns, read_labels),
        "flags": (
            campaign.flag_columns,
            lambda columns: np.concatenate([*map(read_flags, columns)]),
        ),
        "keep": (campaign.data.keep, _as_they_came),
    }

    def job(role: str, name: str) -> Any:
        return readers[role][1]([block[name] for block in blocks])

    return {
        (role, name): partial(job, role, name)
        for role, (names, _) in readers.items()
        for name in names
        if all(name in block for block in blocks)
    }


def frame_of(results: dict[tuple[str, str], Any], role: str, rows: int) -> pd.DataFrame:
    columns = {name: values for (kind, name), values in results.items() if kind == role}
    return pd.DataFrame(columns, index=pd.RangeIndex(rows), copy=False)


def text_series(texts: Sequence[pa.ChunkedArray]) -> pd.Series:
    chunks = [chunk for text in texts for chunk in text.cast(pa.large_string()).chunks]
    return pd.Series(pd.array(pa.chunked_array(chunks, pa.large_string()), dtype="str"), copy=False)


def _numbers(campaign: Campaign, columns: Sequence[Column]) -> np.ndarray:
    keys = [key for key, name in campaign.money_columns.items() if name == columns[0].name]
    terms = {key.rpartition(".")[2]: key for key in keys}
    pieces = []
    for column in columns:
        values = read_numbers(column, percent_as_share="percent_off" not in terms)
        for term, key in terms.items():
            most, remedy = _RANGES.get(term, (np.inf, "Write an amount of 0 or more"))
            column.refuse(np.isnan(values), f"no value for {key}", "Fill it in, with 0 for none")
            column.refuse((values < 0) | (values > most), f"a value out of range for {key}", remedy)
        if "percent_off" in terms and 0 < values.max(initial=0) < 1:
            column.note("with under 1% off. For 10% off, write 10", int((values > 0).sum()))
        pieces.append(values)
    return np.concatenate(pieces)


def _as_they_came(columns: Sequence[Column]) -> Any:
    kind = columns[0].cells.type
    is_plain = not (is_text(kind) or pa.types.is_dictionary(kind) or pa.types.is_null(kind))
    if not is_plain or any(column.cells.type != kind for column in columns):
        return text_series([unescaped(column, column.text()) for column in columns])
    chunks = [chunk for column in columns for chunk in column.cells.chunks]
    return pd.arrays.ArrowExtensionArray(pa.chunked_array(chunks, kind))
