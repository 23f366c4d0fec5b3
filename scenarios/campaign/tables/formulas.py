"""The apostrophe that keeps a CSV cell from running as a spreadsheet formula, on and off."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Apostrophes already in front count too, or taking one off could not be told from leaving it on.
_FORMULA = r"^'*[=@\t\r+-]"
_NUMBER = r"^'*[+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"


def escape(texts: pa.Array) -> pa.Array:
    """The same object if no text needs an apostrophe."""
    if not starts_with_any(texts, b"'=@\t\r+-") or not pc.any(risky := _risky(texts)).as_py():
        return texts
    return pc.if_else(risky, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def unescape(texts: pa.Array) -> pa.Array:
    if not starts_with_any(texts, b"'"):
        return texts
    escaped = pc.and_(pc.starts_with(texts, "'"), _risky(texts))
    return pc.if_else(escaped, pc.utf8_slice_codeunits(texts, 1), texts)


def text_buffers(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each text starts (and the last one ends), and the bytes that this points into."""
    _, offsets, data = texts.buffers()
    width = np.int64 if pa.types.is_large_string(texts.type) else np.int32
    starts = np.frombuffer(offsets, width)[texts.offset : texts.offset + len(texts) + 1]
    return starts, np.frombuffer(data or b"", np.uint8)


def starts_with_any(texts: pa.Array, characters: bytes) -> bool:
    """A quick screen: never false when a text does, and seldom true when none does."""
    if not len(texts):
        return False
    starts, data = text_buffers(texts)
    first_bytes = data.take(starts[:-1], mode="clip").tobytes() if len(data) else b""
    return any(character in first_bytes for character in characters)


def _risky(texts: pa.Array) -> pa.Array:
    formula = pc.match_substring_regex(texts, _FORMULA)
    return pc.and_not(formula, pc.match_substring_regex(texts, _NUMBER))
