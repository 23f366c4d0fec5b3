"""Quick looks at the bytes of Arrow's text, to skip work that a clean column does not need."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

type Texts = pa.Array | pa.ChunkedArray


def chunk_bytes(texts: Texts) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each chunk, where its texts start (and the last one ends), and the bytes pointed into."""
    for chunk in texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]:
        if len(chunk):
            _, offsets, data = chunk.buffers()
            width = np.int64 if pa.types.is_large_string(chunk.type) else np.int32
            starts = np.frombuffer(offsets, width)[chunk.offset : chunk.offset + len(chunk) + 1]
            yield starts, np.frombuffer(data or b"", np.uint8)


def longest(texts: Texts) -> int:
    """The bytes in the longest text."""
    return max((int((at[1:] - at[:-1]).max()) for at, _ in chunk_bytes(texts)), default=0)


def lowest_byte(texts: Texts) -> int:
    """Negative if there is anything but ASCII."""
    return min((int(used.view(np.int8).min(initial=127)) for used in _used(texts)), default=127)


def holds_any(texts: Texts, characters: bytes) -> bool:
    return any(_has_any(used, characters) for used in _used(texts))


def starts_with_any(texts: Texts, characters: bytes) -> bool:
    """Never false when a text does, and seldom true when none does."""
    firsts = (data.take(at[:-1], mode="clip") for at, data in chunk_bytes(texts) if len(data))
    return any(_has_any(first, characters) for first in firsts)


def single_letters(texts: Texts) -> tuple[np.ndarray, pa.Array] | None:
    """Codes and their texts for a column such as 0 and 1, whose bytes need no hashing."""
    if longest(texts[:100]) != 1 or texts.null_count or longest(texts) != 1:
        return None
    letters = b"".join(used.tobytes() for used in _used(texts))
    if len(letters) < len(texts):
        return None
    found = bytes(letter for letter in range(128) if letter in letters)
    codes = letters.translate(bytes.maketrans(found, bytes(range(len(found)))))
    return np.frombuffer(codes, np.int8), pa.array(list(found.decode()))


def _used(texts: Texts) -> Iterator[np.ndarray]:
    return (data[at[0] : at[-1]] for at, data in chunk_bytes(texts))


def _has_any(data: np.ndarray, characters: bytes) -> bool:
    return any(map(data.tobytes().__contains__, characters))
