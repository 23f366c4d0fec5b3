"""Cells as numbers, however they are written."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scenarios.campaign.tables.cells import Column, is_number, is_text, marks
from scenarios.campaign.tables.labels import NULL_KEYS, NULL_WORDS
from scenarios.campaign.tables.raw_text import holds_any
from scenarios.campaign.tables.spelling import label_key

_CURRENCY = (
    r"(?:US|AU|CA|NZ|HK|NT|[ACRS])?\p{Sc}|[円元원]|zł|Kč|kr\.?|Ft|Rs\.?"
    r"|USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|SEK|NOK|DKK|PLN|INR|KRW|BRL"
)
# Excel on Japanese Windows saves the yen sign as the byte that others read as a backslash.
_SIGNS = rf"(?P<unit>{_CURRENCY}|^-?\\)"
_PERCENT = r"^% ?([^eE]+)$|^([^eE%]*[^eE% ]) ?%(\)?)$"
_SIGNED = r"^(?:'?[-+▲△] ?(.*)|\((.*)\)|(.*\d)-)$"
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_WITH_MARK = {
    mark: rf"^(?:(?:\d+|[1-9]\d{{0,2}}(?:{groups}))(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}$"
    for mark, groups in {
        ".": r"(?:,\d\d)*(?:,\d{3})+|(?:[ '’]\d{3})+",  # the pairs are India's lakh and crore
        ",": r"(?:\.\d{3})+|(?:[ '’]\d{3})+",
    }.items()
}
_OTHER_MARK = {".": ",", ",": "."}
_MARK_NAME = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class Numerals:
    """Texts taken apart as numbers, before the decimal mark is settled."""

    digits: pa.Array  # without sign, currency or percent
    negative: np.ndarray
    percent: np.ndarray
    currency: pa.Array
    fits: dict[str, np.ndarray]  # by decimal mark

    @classmethod
    def of(cls, texts: pa.Array) -> Numerals:
        text = pc.utf8_trim_whitespace(texts)
        if not pc.all(pc.string_is_ascii(text)).as_py():
            text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), "[−–]", "-")
        currency = pa.nulls(len(text), text.type)
        if marks(pc.match_substring_regex(text, _SIGNS)).any():
            currency = pc.struct_field(pc.extract_regex(text, _SIGNS), "unit")
            sign = rf"^(-?)\\| ?(?:{_CURRENCY}) ?"
            text = pc.replace_substring_regex(text, sign, r"\1", max_replacements=1)
        if (percent := marks(pc.match_substring(text, "%"))).any():
            text = pc.replace_substring_regex(text, _PERCENT, r"\1\2\3")
        negative = marks(pc.match_substring_regex(text, r"^[-▲△]|^\(.*\)$|\d-$"))
        signed = marks(pc.match_substring_regex(text, _SIGNED))
        unsigned = pc.replace_substring_regex(text.filter(signed), _SIGNED, r"\1\2\3")
        digits = pc.replace_with_mask(text, signed, unsigned)
        fits = {m: marks(pc.match_substring_regex(digits, _WITH_MARK[m])) for m in _WITH_MARK}
        return cls(digits, negative, percent, currency, fits)

    @property
    def numeric(self) -> np.ndarray:
        return self.fits["."] | self.fits[","]

    def only_with(self, mark: str) -> np.ndarray:
        return self.fits[mark] & ~self.fits[_OTHER_MARK[mark]]

    @property
    def ambiguous(self) -> np.ndarray:
        marked = marks(pc.match_substring_regex(self.digits, "[.,]"))
        return self.fits["."] & self.fits[","] & marked

    def values(self, mark: str, percent_as_share: bool = True) -> np.ndarray:
        """NaN where a text is no number with this decimal mark."""
        plain = pc.if_else(self.fits[mark], self.digits, None)
        plain = pc.replace_substring_regex(plain, f"[ '’{_OTHER_MARK[mark]}]", "")
        plain = pc.replace_substring(plain, mark, ".")
        if self.percent.any() and percent_as_share:
            # Shifting the exponent keeps 7.1% equal to 0.071, which a division would not.
            shifted = pc.replace_substring_regex(plain, "^(.+)$", r"\1e-2")
            plain = pc.if_else(self.percent, shifted, plain)
        values = plain.cast(pa.float64()).to_numpy(zero_copy_only=False)
        return np.where(self.negative, -values, values)


def decimal_marks_shown(columns: Iterable[pa.Array]) -> set[str]:
    """The decimal marks that some column of numbers can only be read with."""
    shown = set()
    for texts in columns:
        filled = pc.unique(texts.drop_null())
        marked = marks(pc.match_substring_regex(filled, r"\d[.,]\d"))
        if marked.any():
            numerals = Numerals.of(filled)
            if numerals.numeric.mean() > 0.9:
                shown |= {mark for mark in _WITH_MARK if numerals.only_with(mark).any()}
    return shown


def read_numbers(column: Column, percent_as_share: bool = True) -> np.ndarray:
    """float64, with NaN for missing. "5%" is 0.05, or else 5."""
    values = plain_numbers(column)
    if values is None:
        values = _written_numbers(column, percent_as_share)
    return without_codes(column, values)


def plain_numbers(column: Column) -> np.ndarray | None:
    """The quick way, for a column that needs no interpreting; else None."""
    cells, notation = column.cells, column.notation
    if pa.types.is_duration(cells.type):
        return cells.to_numpy() / np.timedelta64(1, "D")
    if is_number(cells.type) or pa.types.is_floating(cells.type) or pa.types.is_null(cells.type):
        return cells.cast(pa.float64(), safe=False).to_numpy()
    cells, mark = column.text(), notation.decimal or notation.likely_decimal
    if is_text(column.cells.type) and mark != ".":
        if holds_any(cells, b"."):
            return None
        if mark == ",":
            cells = pc.replace_substring(cells, ",", ".")
    if (values := _cast(cells)) is not None:
        return values
    nulls = pa.array(["", *NULL_WORDS, *notation.missing], cells.type)
    if _cast(_blanked(cells[:100], nulls)) is None:
        return None
    if (values := _cast(_blanked(cells, nulls))) is not None:
        _note_null_words(column, pc.sum(pc.is_in(cells, _undeclared_null_words(column))).as_py())
    return values


def without_codes(column: Column, values: np.ndarray) -> np.ndarray:
    """Blank the numbers that the spec lists as missing, and refuse infinities."""
    column.refuse(np.isinf(values), "an infinite number", "Put a number there, or leave it empty")
    for code in map(label_key, column.notation.missing):
        if code.lstrip("-").replace(".", "", 1).isdecimal():
            values = np.where(values == float(code), np.nan, values)
    return values


def empty_texts(column: Column, texts: pa.Array, unread: np.ndarray) -> np.ndarray:
    """Which texts stand for no value, among those that could not be read."""
    keys = pc.utf8_lower(pc.replace_substring_regex(texts.filter(unread), r"[\s\p{Z}]", ""))
    nothing = {"", *NULL_KEYS, *map(label_key, column.notation.missing)}
    nothing |= {code.lower().replace(" ", "") for code in column.notation.missing}
    empty = np.zeros(len(texts), dtype=bool)
    empty[unread] = marks(pc.is_in(keys, pa.array(sorted(nothing), keys.type)))
    return empty


def _cast(cells: pa.ChunkedArray) -> np.ndarray | None:
    try:
        cells[:100].cast(pa.float64())  # Arrow is slow to fail on a long column
        return cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def _blanked(cells: pa.ChunkedArray, words: pa.Array) -> pa.ChunkedArray:
    trimmed = pc.ascii_trim_whitespace(cells)
    return pc.if_else(pc.is_in(trimmed, words), None, trimmed)


def _undeclared_null_words(column: Column) -> pa.Array:
    declared = set(map(label_key, column.notation.missing))
    return pa.array([word for word in NULL_WORDS if label_key(word) not in declared], pa.string())


def _note_null_words(column: Column, count: int) -> None:
    column.note("with a word such as NA or NULL, read as missing", count)


def _written_numbers(column: Column, percent_as_share: bool) -> np.ndarray:
    codes, texts = column.distinct
    numerals = Numerals.of(texts)
    words = ~numerals.numeric & ~empty_texts(column, texts, ~numerals.numeric)
    column.refuse(
        words[codes],
        "text among numbers",
        "Correct it, or list it under `missing` in [data] if it means no value. If the column "
        "holds labels, list it under `categorical`",
    )
    _note_null_words(column, marks(pc.is_in(texts, _undeclared_null_words(column)))[codes].sum())
    values = numerals.values(_decimal_mark(column, codes, numerals), percent_as_share)
    _check_units(column, codes, numerals, values, percent_as_share)
    return values[codes]


def _decimal_mark(column: Column, codes: np.ndarray, numerals: Numerals) -> str:
    rows = {mark: numerals.only_with(mark)[codes] for mark in _WITH_MARK}
    mark = column.notation.decimal or max(rows, key=lambda mark: rows[mark].sum())
    reason = "`decimal` in [data] asks for" if column.notation.decimal else "other rows have"
    column.refuse(
        rows[_OTHER_MARK[mark]],
        f"a number that does not fit the decimal {_MARK_NAME[mark]} that {reason}",
        "Write all of the column's numbers one way",
    )
    if column.notation.decimal or rows[mark].any():
        return mark
    if column.notation.likely_decimal is None:
        column.refuse(
            numerals.ambiguous[codes],
            "a mark that could be for decimals or for thousands",
            'Set decimal = "." or decimal = "," in [data]',
        )
    return column.notation.likely_decimal or "."


def _check_units(
    column: Column, codes: np.ndarray, numerals: Numerals, values: np.ndarray, as_share: bool
) -> None:
    symbols = pc.struct_field(pc.extract_regex(numerals.currency, r"(?P<sign>\p{Sc})"), "sign")
    if len(found := pc.unique(symbols.drop_null())) > 1:
        column.refuse(
            marks(pc.not_equal(symbols, found[0]))[codes],
            f"a currency other than {found[0]}",
            "Convert the column to one currency",
        )
    if numerals.percent.any():
        is_share = np.abs(values) <= 1
        column.refuse(
            (numerals.numeric & ~numerals.percent & (values != 0) & (is_share != as_share))[codes],
            "no percent sign, unlike other rows,",
            "Write all of the column's numbers one way",
        )
