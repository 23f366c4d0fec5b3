"""Rows as they came from any kind of table, with what is needed to name a cell in a message."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.bounds import MAX_CELL_LENGTH
from scenarios.campaign.tables.raw_text import longest, single_letters
from scenarios.campaign.tables.spelling import counted, quoted

LARGEST_EXACT_WHOLE = 2.0**53
_FEW_ROWS = 10_000


@dataclass(frozen=True)
class Notation:
    """How a table writes its values."""

    missing: tuple[str, ...] = ()
    decimal: str | None = None  # as the spec declares it
    date_order: str | None = None  # as the spec declares it
    # For numbers such as 1,234 in a column that does not settle the matter. None refuses them.
    likely_decimal: str | None = "."
    usual_decimal: str | None = "."  # what its kind of file implies: nothing, with semicolons
    escaped: bool = False  # text that could pass for a formula may stand behind an apostrophe


@dataclass(frozen=True)
class Block:
    """Consecutive rows of one table."""

    source: str
    table: pa.Table
    rows: np.ndarray  # each row's number as the user sees it in the source
    notation: Notation = field(default_factory=Notation)
    dropped: Counter[str] = field(default_factory=Counter)
    notes: Counter[tuple[str, str]] = field(default_factory=Counter)
    unseen: dict[str, Counter[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return self.table.schema.get_field_index(name) >= 0

    def __getitem__(self, name: str) -> Column:
        column = Column(name, self.table[name], self)
        column.check_length()
        return column

    def named(self, positions: Mapping[str, int]) -> Block:
        """Only these columns, under these names."""
        table = self.table.select(list(positions.values())).rename_columns(list(positions))
        return replace(self, table=table)

    def written_in(self, notation: Notation) -> Block:
        """With notes started afresh, so that reading the rows again counts nothing twice."""
        notation = replace(notation, escaped=self.notation.escaped)
        return Block(self.source, self.table, self.rows, notation, self.dropped)

    def take(self, which: np.ndarray | slice) -> Block:
        """Some of the rows, with nothing noted about them yet."""
        table = self.table[which] if isinstance(which, slice) else self.table.take(which)
        return Block(self.source, table, self.rows[which], self.notation)

    def without(self, unwanted: np.ndarray, reason: str | None = None) -> Block:
        """Leave out the rows at these positions, and count them if there is a reason to give."""
        if not len(unwanted):
            return self
        wanted = np.ones(len(self), dtype=bool)
        wanted[unwanted] = False
        left = int(wanted.sum())
        table = self.table[:left] if wanted[:left].all() else self.table.filter(wanted)
        dropped = self.dropped + Counter({reason: len(self) - left} if reason else {})
        return replace(self, table=table, rows=self.rows[wanted], dropped=dropped)


@dataclass(frozen=True)
class Column:
    name: str
    cells: pa.ChunkedArray
    block: Block

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def place(self) -> str:
        return f"{self.block.source}, column {quoted(self.name)}"

    @property
    def notation(self) -> Notation:
        return self.block.notation

    def text(self) -> pa.ChunkedArray:
        try:
            return as_text(self.cells)
        except pa.ArrowInvalid, pa.ArrowNotImplementedError:
            raise InputError(
                f"{self.place} holds {self.cells.type} values. Give it numbers, dates or text."
            ) from None

    @cached_property
    def distinct(self) -> tuple[np.ndarray, pa.Array]:
        """Each row's code, and the text of each code. An empty cell is ""."""
        cells = self.cells if is_number(self.cells.type) else self.text()
        if len(cells) > _FEW_ROWS and is_text(cells.type) and (found := single_letters(cells)):
            return found
        encoded = pc.dictionary_encode(cells, null_encoding="encode")
        if not len(encoded):
            return np.empty(0, dtype=np.int32), pa.array([], pa.string())
        codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
        return codes, as_text(encoded.chunks[-1].dictionary).fill_null("")

    def note(self, remark: str, count: int) -> None:
        """Keep a remark for the warnings, where it follows the count of cells."""
        if count:
            self.block.notes[self.name, remark] = int(count)

    def note_unseen(self, label: str, count: int) -> None:
        self.block.unseen.setdefault(self.name, Counter())[label] += int(count)

    def refusal(self, where: np.ndarray, fault: str, remedy: str) -> InputError:
        """An error that gives the count and the first rows among those marked."""
        positions = np.flatnonzero(where)
        shown = as_text(self.cells.take(positions[:3])).to_pylist()
        examples = ", ".join(
            f"row {row}" + (f" {quoted(text)}" if text and text.strip() else "")
            for row, text in zip(self.block.rows[positions[:3]], shown, strict=True)
        )
        more = ", …" if len(positions) > 3 else ""
        return InputError(
            f"{self.place}: {fault} in {counted(len(positions), 'row')} ({examples}{more}). "
            f"{remedy}."
        )

    def refuse(self, where: np.ndarray, fault: str, remedy: str) -> None:
        if where.any():
            raise self.refusal(where, fault, remedy)

    def check_length(self) -> None:
        if is_text(self.cells.type) and longest(self.cells) > MAX_CELL_LENGTH:
            self.refuse(
                marks(pc.greater(pc.utf8_length(self.cells), MAX_CELL_LENGTH)),
                f"more than the limit of {MAX_CELL_LENGTH:,} characters",
                "Shorten the text, or look for a quotation mark that is never closed",
            )


def joined(blocks: Sequence[Block]) -> Block:
    return replace(
        blocks[0],
        table=pa.concat_tables([block.table for block in blocks]),
        rows=np.concatenate([block.rows for block in blocks]),
        dropped=sum((block.dropped for block in blocks), Counter[str]()),
    )


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_float64(kind) or pa.types.is_boolean(kind)


def marks(condition: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """An Arrow condition as numpy's, false for empty cells."""
    return condition.fill_null(False).to_numpy(zero_copy_only=False)


def as_text(cells: Any) -> Any:
    """Cells of any type as text. A whole number has no decimals, whatever its type."""
    if is_text(cells.type):
        return cells
    if pa.types.is_dictionary(cells.type):
        return as_text(cells.cast(cells.type.value_type))
    if pa.types.is_float64(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
        whole = pc.and_(
            pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), LARGEST_EXACT_WHOLE)
        )
        digits = pc.if_else(whole, cells, 0.0).cast(pa.int64()).cast(pa.string())
        return digits if pc.all(whole).as_py() else pc.if_else(whole, digits, cells.cast("string"))
    if pa.types.is_timestamp(cells.type):
        return pc.replace_substring_regex(cells.cast(pa.string()), r" 00:00:00(\.0+)?$", "")
    return cells.cast(pa.string())


def from_objects(values: Any) -> pa.Array:
    """Python values as Arrow's: of their own type if they share one, else as text."""
    kinds = {type(value) for value in values} - {type(None)}
    if kinds <= {int, float} or len(kinds) == 1:
        try:
            return pa.array(values, from_pandas=True)
        except pa.ArrowException, OverflowError:
            pass
    return pa.array([object_text(value) for value in values], pa.string())


def object_text(value: Any) -> str | None:
    if isinstance(value, float) and value.is_integer() and abs(value) < LARGEST_EXACT_WHOLE:
        return str(int(value))
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return None if value is None else str(value)
