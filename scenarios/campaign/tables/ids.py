"""Ids: exact text, and a hash of it."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scenarios.campaign.tables.cells import Column, marks
from scenarios.campaign.tables.formulas import unescape
from scenarios.campaign.tables.raw_text import Texts, chunk_bytes, lowest_byte

_SPACES = " \u00a0\u3000\ufeff\x00"
_ROUNDED = r"^\d([.,]\d+)?[eE]\+\d\d$"
_HASH_ROWS = 32_768  # few enough to stay in the processor's cache
_KEPT_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], dtype=np.uint64)


def unescaped(column: Column, texts: pa.ChunkedArray) -> pa.ChunkedArray:
    return unescape(texts) if column.notation.escaped else texts


def read_ids(column: Column) -> pa.ChunkedArray:
    """The text that went in, less stray spaces and the apostrophe that guards a formula."""
    ids = column.text()
    # Spaces, apostrophes and plus signs all come before the hyphen.
    if lowest_byte(ids) < ord("-"):
        ids = unescaped(column, pc.utf8_trim(ids, _SPACES))
        column.refuse(
            marks(pc.match_substring_regex(ids, _ROUNDED)),
            "an id that was rounded as if it were a number",
            "Export the file again with this column as text",
        )
    if ids.null_count or pc.min(pc.binary_length(ids)).as_py() == 0:
        raise column.refusal(
            ~marks(pc.not_equal(ids, "")), "no value", "Fill it in, or delete the row"
        )
    return ids


def row_numbers(first: int, count: int) -> pa.ChunkedArray:
    """Ids for a table that has none. `first` rows come before these."""
    return pa.chunked_array(
        [pa.array(np.arange(first + 1, first + count + 1)).cast("large_string")]
    )


def hash_ids(ids: Texts) -> np.ndarray:
    """64 well-mixed bits for each text. Stored runs depend on these values: do not change them."""
    hashes = [
        _hash_texts(offsets[start : start + _HASH_ROWS + 1], data)
        for offsets, data in chunk_bytes(ids)
        for start in range(0, len(offsets) - 1, _HASH_ROWS)
    ]
    return np.concatenate([np.empty(0, dtype=np.uint64), *hashes])


def repeated_hashes(hashes: Sequence[np.ndarray]) -> np.ndarray:
    ordered = np.concatenate(hashes)
    ordered.sort()
    return np.unique(ordered[1:][ordered[1:] == ordered[:-1]])


def _hash_texts(offsets: np.ndarray, data: np.ndarray) -> np.ndarray:
    padded = np.concatenate([data[offsets[0] : offsets[-1]], np.zeros(8, dtype=np.uint8)])
    # The eight bytes that start at each byte, as one number.
    words = np.ndarray(len(padded) - 7, dtype="<u8", buffer=padded, strides=(1,))
    position, left = (offsets[:-1] - offsets[0]).astype(np.intp), np.diff(offsets)
    hashes = (left.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    rows: slice | np.ndarray = slice(None)
    while len(left):
        hashes[rows] = _mix(hashes[rows] ^ (words[position] & _KEPT_BYTES.take(left, mode="clip")))
        position, left = position + 8, left - 8
        if not (longer := left > 0).all():
            rows = np.flatnonzero(longer) if isinstance(rows, slice) else rows[longer]
            position, left = position[longer], left[longer]
    return hashes


def _mix(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's finalizer."""
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(multiplier)
    return bits ^ (bits >> np.uint64(31))
