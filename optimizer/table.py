"""Customers in the one shape that the compiled loops take."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from optimizer.blocks import FREE, Block
from optimizer.errors import ProblemError
from optimizer.ledger import AMOUNTS, Ledger


class Table(NamedTuple):
    """Read-only, C-ordered arrays. One that is absent has no rows, so that types never vary."""

    amounts: tuple[np.ndarray, ...]  # m × K for each of AMOUNTS
    eligible: np.ndarray
    pinned: np.ndarray
    slots: np.ndarray  # m × segment columns
    tie: np.ndarray
    weight: np.ndarray
    first_row: int  # numbers the rows where `tie` is absent

    @property
    def rows(self) -> int:
        return len(self.amounts[0])

    def ties_of(self, rows: np.ndarray) -> np.ndarray:
        return self.tie[rows] if len(self.tie) else (rows + self.first_row).view(np.uint64)

    def take(self, rows: np.ndarray, tie: np.ndarray, weight: np.ndarray) -> Table:
        """The given rows in float64, with new ties and weights."""

        def pick(array: np.ndarray) -> np.ndarray:
            return array.take(rows, axis=0) if len(array) else array

        return Table(
            tuple(frozen(pick(amount), np.float64) for amount in self.amounts),
            frozen(pick(self.eligible)),
            frozen(pick(self.pinned)),
            frozen(pick(self.slots)),
            frozen(tie),
            frozen(weight, np.float64),
            0,
        )


def frozen(array: np.ndarray, dtype: type | None = None) -> np.ndarray:
    view = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view


def stack(tables: Sequence[Table]) -> Table:
    """One table from several that came out of `Table.take`."""

    def join(arrays: Sequence[np.ndarray]) -> np.ndarray:
        return frozen(np.concatenate(arrays))

    def fill(arrays: Sequence[np.ndarray], default: object) -> np.ndarray:
        if any(len(array) for array in arrays):
            arrays = [
                array if len(array) else np.full((t.rows, *array.shape[1:]), default, array.dtype)
                for array, t in zip(arrays, tables, strict=True)
            ]
        return join(arrays)

    amounts, eligible, pinned, slots, tie, weight, _ = zip(*tables, strict=True)
    return Table(
        tuple(join(arrays) for arrays in zip(*amounts, strict=True)),
        fill(eligible, True),
        fill(pinned, FREE),
        join(slots),
        join(tie),
        join(weight),
        0,
    )


def as_table(block: Block, first_row: int, ledger: Ledger) -> Table:
    """Check a block's shapes and codes, and view it as a table."""
    rows, offers = len(block.value), len(ledger.offers)

    def field(name: str, dtype: type, *width: int, wanted: bool = True) -> np.ndarray:
        array = getattr(block, name)
        if array is None or not wanted:
            return frozen(np.empty((0, *width), dtype))
        if np.shape(array) != (rows, *width):
            raise ProblemError(
                f"{name} has shape {np.shape(array)}, but {rows:,} customers and {offers} offers "
                f"need {(rows, *width)}"
            )
        return frozen(array, dtype)

    for name in ledger.amounts:
        if getattr(block, name) is None:
            raise ProblemError(f"{name} is missing, and the plan was made with it")
    single = all(getattr(block, name).dtype == np.float32 for name in ledger.amounts)
    precision = np.float32 if single else np.float64
    pinned = field("pinned", np.int64)
    if len(pinned) and not FREE <= pinned.min() <= pinned.max() < offers:
        raise ProblemError(f"pinned must hold offers 0 to {offers - 1}, -1 for none or -2 for free")
    return Table(
        tuple(field(name, precision, offers, wanted=name in ledger.amounts) for name in AMOUNTS),
        field("eligible", np.bool_, offers),
        pinned,
        _slots(block, ledger),
        field("tie", np.uint64),
        field("weight", np.float64),
        first_row,
    )


def _slots(block: Block, ledger: Ledger) -> np.ndarray:
    slots = np.empty((len(block.value), len(ledger.segment_labels)), np.int32)
    for position, (column, labels) in enumerate(ledger.segment_labels.items()):
        codes = block.segments.get(column)
        if codes is None or np.shape(codes) != (len(slots),):
            raise ProblemError(f"the segment column {column!r} needs one entry per customer")
        if len(codes) and not -1 <= codes.min() <= codes.max() < len(labels):
            raise ProblemError(f"the segment column {column!r} has codes without a label")
        slots[:, position] = codes
        slots[:, position] += ledger.first_slots[column]
    return frozen(slots)
