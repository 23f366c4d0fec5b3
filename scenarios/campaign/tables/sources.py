"""Opens whatever the spec names as a table."""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from scenarios.campaign.data_spec import Data, Source
from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.cells import Notation
from scenarios.campaign.tables.delimited import Delimited
from scenarios.campaign.tables.frame import Frame
from scenarios.campaign.tables.numbers import decimal_marks_shown
from scenarios.campaign.tables.parquet import Parquet
from scenarios.campaign.tables.spelling import suggestion
from scenarios.campaign.tables.table import Table
from scenarios.campaign.tables.workbook import Sheet

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq", ".parq"}
_UNREADABLE = {".zip", ".7z", ".xz", ".json", ".jsonl", ".pkl", ".feather", ".numbers", ".pdf"}


def open_table(source: Source, data: Data, role: str, wanted: Collection[str] = ()) -> Table:
    """`role` is "history", "customers" or "results". The wanted names help to find the header."""
    if isinstance(source, pd.DataFrame):
        return Frame(source, f"the {role} DataFrame", has_footer=role == "customers")
    if not source.exists():
        beside = [file.name for file in source.parent.glob("*")]
        raise InputError(
            f"{source} does not exist. Correct the path of the {role}."
            + suggestion(source.name, beside)
        )
    suffix = source.suffix.lower()
    if source.is_dir() or suffix in _PARQUET:
        return Parquet(source)
    if suffix in _WORKBOOKS and role == "customers":
        return Sheet(source, data.customers_sheet or _shared_sheet(data), "customers_sheet", wanted)
    if suffix in _WORKBOOKS:
        return Sheet(source, data.sheet if role == "history" else None, "sheet", wanted)
    if suffix in _UNREADABLE:
        raise InputError(f"{source} is a {suffix} file. Save its table as CSV, Parquet or xlsx.")
    return Delimited(source, data.encoding, wanted)


def notation_of(table: Table, data: Data, history: Mapping[str, Any] | None = None) -> Notation:
    """`history` is the schema's record of how the history wrote its numbers."""
    likely = data.decimal or _likely_decimal(table, history or {})
    return Notation(tuple(data.missing), data.decimal, data.date_order, likely, table.usual_decimal)


def _likely_decimal(table: Table, history: Mapping[str, Any]) -> str | None:
    """How to read 1,234 and 1.234. None where the signs are lacking or disagree."""
    usual, shown = table.usual_decimal, decimal_marks_shown(table.first_texts())
    if not shown and history.get("likely_decimal"):
        is_same_kind = history["usual_decimal"] == usual
        shown = {history["likely_decimal"]} if usual or is_same_kind else shown
    signs = shown | ({usual} if usual else set())
    return signs.pop() if len(signs) == 1 else None


def _shared_sheet(data: Data) -> str | None:
    """`sheet` serves the customer list where the history has no use for it."""
    is_workbook = [
        not isinstance(history, pd.DataFrame) and history.suffix.lower() in _WORKBOOKS
        for history in data.histories
    ]
    return None if any(is_workbook) else data.sheet
