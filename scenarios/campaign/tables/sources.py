"""Opens whatever the spec names as a table."""

from collections.abc import Collection

import pandas as pd

from scenarios.campaign.data_spec import Data, Source
from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.cells import Notation
from scenarios.campaign.tables.delimited import Delimited
from scenarios.campaign.tables.frame import Frame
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
        return Frame(source, f"the {role} DataFrame")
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


def notation_of(table: Table, data: Data, history_mark: str | None = None) -> Notation:
    """What the table shows of its decimal mark comes first, then what the history used."""
    shown = table.marks_shown
    likely = next(iter(shown)) if len(shown) == 1 else history_mark or table.usual_mark
    return Notation(tuple(data.missing), data.decimal, data.date_order, likely)


def _shared_sheet(data: Data) -> str | None:
    """`sheet` serves the customer list where the history has no use for it."""
    is_workbook = [
        not isinstance(history, pd.DataFrame) and history.suffix.lower() in _WORKBOOKS
        for history in data.histories
    ]
    return None if any(is_workbook) else data.sheet
