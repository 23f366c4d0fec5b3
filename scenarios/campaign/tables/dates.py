"""Cells as calendar days. Day and month are never told apart by a guess."""

import re
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scenarios.campaign.tables.cells import Column, is_text, marks
from scenarios.campaign.tables.numbers import empty_texts, plain_numbers, without_codes
from scenarios.campaign.tables.raw_text import longest

_EPOCH = date(1970, 1, 1)
_SPREADSHEET_EPOCH = (date(1899, 12, 30) - _EPOCH).days
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_PART = rf"\d{{1,4}}|(?:{'|'.join(_MONTHS)})[a-z]*"
_GAP = r"(?:st|nd|rd|th)?(?:[-/.,年月년월] ?| |\.,? )"
_DATE = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<a>{_PART}){_GAP}(?P<b>{_PART}){_GAP}(?P<c>\d{{1,4}})[日일.]?(?:,?[ t]\d{{1,2}}:\d\d.*)?$"
)
_DATE_NAME = re.compile(
    r"date|datum|fecha|joined|signup|created|(last|first)[ _]?(order|purchase|visit|login|seen)$"
    r"|[ _](at|on)$|日$|日付|日時|日期",
    re.IGNORECASE,
)
_FIRST_SERIAL, _LAST_SERIAL = 29_221, 54_789  # the years 1980 to 2049
_ISO_LENGTH = len("2024-01-31")
_ORDERS = ("ymd", "dmy", "mdy")


def day_number(day: date) -> int:
    return (day - _EPOCH).days


def is_date_type(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_date(kind)


def begin_with_iso_dates(column: Column) -> bool:
    first = column.cells[:100].drop_null().to_pylist() if is_text(column.cells.type) else []
    return bool(first) and all(
        re.fullmatch(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?", text) for text in first
    )


def look_like_dates(texts: pa.Array) -> np.ndarray:
    return np.logical_or.reduce([~np.isnan(days) for days in _readings(texts).values()])


def are_numbered_dates(name: str, numbers: np.ndarray) -> bool:
    """Whether these are all like 20240131, or a spreadsheet's day numbers under a date's name."""
    is_serial = bool(_DATE_NAME.search(name)) and not (numbers[:100] > _LAST_SERIAL).any()
    low, high = (_FIRST_SERIAL, _LAST_SERIAL) if is_serial else (19_000_000, 21_000_000)
    for some in (numbers[:100], numbers):
        filled = some[~np.isnan(some)]
        if not ((filled > low) & (filled < high)).all():
            return False
    return len(filled) > 0 and (is_serial or not np.isnan(_compact(np.unique(filled))).any())


def read_dates(column: Column, usual_order: str | None = None) -> tuple[np.ndarray, str | None]:
    """Days since 1970, with NaN for missing, and the order of day and month if one was needed."""
    cells = column.cells
    if begin_with_iso_dates(column):
        with suppress(pa.ArrowInvalid):
            cells = _iso_days(cells)
    if is_date_type(cells.type):
        if pa.types.is_timestamp(cells.type) and cells.type.tz:
            cells = pc.local_timestamp(cells)
        days = cells.cast(pa.date32(), safe=False).cast(pa.int32())
        numbers = days.cast(pa.float64()).to_numpy()
        if column.notation.missing:
            placeholders = _readings(pa.array(column.notation.missing))["ymd"]
            numbers = np.where(np.isin(numbers, placeholders), np.nan, numbers)
        return numbers, None
    if (numbers := plain_numbers(column)) is not None:
        return _numbered_days(column, without_codes(column, numbers)), None
    return _written_days(column, usual_order)


def _iso_days(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if longest(cells) > _ISO_LENGTH:
        cells = pc.utf8_slice_codeunits(cells, 0, _ISO_LENGTH)
    return cells.cast(pa.date32())


def _numbered_days(column: Column, numbers: np.ndarray) -> np.ndarray:
    is_serial = (numbers > 366) & (numbers < 80_000)
    days = np.where(is_serial, np.floor(numbers) + _SPREADSHEET_EPOCH, _compact(numbers))
    is_year = (numbers >= 1900) & (numbers <= 2100)
    _refuse_others(column, (np.isnan(days) | is_year) & ~np.isnan(numbers))
    return days


def _written_days(column: Column, usual_order: str | None) -> tuple[np.ndarray, str | None]:
    codes, texts = column.distinct
    readings = _readings(texts)
    filled = np.logical_or.reduce([~np.isnan(days) for days in readings.values()])
    filled &= ~marks(pc.is_in(texts, pa.array(column.notation.missing, texts.type)))
    _refuse_others(column, (~filled & ~empty_texts(column, texts, ~filled))[codes])
    readings = {order: np.where(filled, days, np.nan) for order, days in readings.items()}
    unread = {order: filled & np.isnan(days) for order, days in readings.items()}
    declared = column.notation.date_order
    orders = [declared] if declared else list(_ORDERS)
    best = min(orders, key=lambda order: unread[order].sum())
    column.refuse(
        unread[best][codes],
        f'a date that is not in the order "{best}" of '
        + ("`date_order` in [data]" if declared else "the other rows"),
        "Write all of the column's dates one way, best as 2024-01-31",
    )
    fitting = [order for order in orders if not unread[order].any()]
    doubtful = filled & np.any([readings[order] != readings[best] for order in fitting], axis=0)
    if doubtful.any() and usual_order in fitting:
        best = usual_order
        column.note(f'with a date read as "{best}", as in the history', doubtful[codes].sum())
    elif doubtful.any():
        choices = " or ".join(f'"{order}"' for order in fitting)
        raise column.refusal(
            doubtful[codes],
            "a date whose day and month could be swapped",
            f"Set date_order = {choices} in [data], or write dates as 2024-01-31",
        )
    order_matters = declared or len(fitting) < len(_ORDERS)
    return readings[best][codes], best if order_matters else None


def _refuse_others(column: Column, where: np.ndarray) -> None:
    column.refuse(
        where,
        "something other than a date",
        "Write dates as 2024-01-31, or list the text under `missing` in [data]",
    )


def _readings(texts: pa.Array) -> dict[str, np.ndarray]:
    """The days that the texts mean in each order. A text that shows its order keeps it in all."""
    plain = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKC")))
    found = pc.extract_regex(plain, _DATE)
    parts = [pc.struct_field(found, name).fill_null("0") for name in "abc"]
    (a, a_named), (b, b_named), (c, _) = map(_part_numbers, parts)
    a_length, _, c_length = (pc.utf8_length(part).to_numpy() for part in parts)
    year_first = _days(np.where(a_length == 2, _full_year(a), a), b, c)
    year = np.where(c_length == 2, _full_year(c), c)
    day_first, month_first = _days(year, b, a), _days(year, a, b)
    shown = [a_named, a_length == 4, b_named]
    readings = {"ymd": year_first, "dmy": day_first, "mdy": month_first}
    return {
        order: np.select(shown, [month_first, year_first, day_first], days)
        for order, days in readings.items()
    }


def _part_numbers(part: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    month = pc.index_in(pc.utf8_slice_codeunits(part, 0, 3), pa.array(_MONTHS, part.type))
    named = marks(month.is_valid())
    number = pc.if_else(named, "0", part).cast(pa.int64()).to_numpy()
    return np.where(named, month.fill_null(0).to_numpy() + 1, number), named


def _full_year(year: np.ndarray) -> np.ndarray:
    return year + np.where(year < 50, 2000, 1900)


def _compact(numbers: np.ndarray) -> np.ndarray:
    whole = np.where((numbers % 1 == 0) & (np.abs(numbers) < 1e8), numbers, 0).astype(np.int64)
    return _days(whole // 10_000, whole // 100 % 100, whole % 100)


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """NaN where the calendar has no such day."""
    months = (year - 1970) * 12 + month - 1
    first, following = (
        m.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
        for m in (months, months + 1)
    )
    real = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    return np.where(real, first + day - 1, np.nan)
