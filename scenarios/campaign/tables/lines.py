"""The rows of a delimited file as blocks of text cells, a few megabytes at a time.

Arrow's own streaming reader is not used: left unfinished, as it is after an error, its
background threads can hang the process if they need Python to decode the text.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.bounds import MAX_CELL_LENGTH
from scenarios.campaign.tables.cells import Block, Column, Notation, marks
from scenarios.campaign.tables.layout import NOTE_ROW, TOTALS_ROW, is_totals_word
from scenarios.campaign.tables.raw_text import holds_any, lowest_byte
from scenarios.campaign.tables.spelling import counted, quoted

SEPARATORS = ",;\t|"
TOO_LONG = (
    f"has a cell or row too long to read. The limit is {MAX_CELL_LENGTH:,} characters in a cell. "
    "Look for a quotation mark that is never closed."
)
_CHUNK_BYTES = 1 << 24
_ROW_BYTES = 1 << 21
_CUTS_TO_TRY = 4
_NOTATION = Notation(escaped=True)
# Starts a row that is added after each chunk. Only an open quotation mark can swallow it.
_END = "\x1e\x1f"


@dataclass(frozen=True)
class Lines:
    source: str
    header: Sequence[str]
    separator: str

    def at_once(self, stream: pa.NativeFile, lines_above: int, row: int) -> Block | None:
        """The quickest way to all rows. None if they need the care of `blocks`."""
        try:
            table = self._table(stream, lines_above, None)
        except pa.ArrowInvalid:
            return None
        return self._checked(Block(self.source, table, np.arange(row, row + len(table)), _NOTATION))

    def blocks(self, stream: pa.NativeFile, lines_above: int, row: int) -> Iterator[Block]:
        """`stream` gives UTF-8, and `row` is the number of the row after the lines above."""
        carried, data = b"", stream.read(_CHUNK_BYTES)
        line_end = b"\n" if b"\n" in data else b"\r"
        while data:
            following = stream.read(_CHUNK_BYTES)
            if not following and not data.endswith(line_end):
                data += line_end
            cut = data.rfind(line_end) + 1
            for _ in range(_CUTS_TO_TRY if following else 1):
                if not cut or len(data) - cut > _ROW_BYTES:
                    raise InputError(f"{self.source} {TOO_LONG}")
                if parsed := self._parse([carried, memoryview(data)[:cut]], lines_above, row):
                    break
                cut = _before_open_quote(data, cut, line_end)
            else:
                near = quoted(data[cut : cut + 60].decode(errors="replace"), 60)
                raise InputError(
                    f"{self.source} has a quotation mark that is never closed, near {near}. "
                    "Close it, or remove it."
                )
            block, row = parsed
            yield self._checked(block)
            carried, data, lines_above = data[cut:], following, 0

    def _parse(
        self, pieces: Sequence[bytes | memoryview], lines_above: int, row: int
    ) -> tuple[Block, int] | None:
        """The block and the next row's number, or None if the lines end inside a quotation."""
        last_row = _END + self.separator * (len(self.header) - 1) + "\n"
        # In Arrow's own memory, since its threads may let go of it while Python is exiting.
        data = pa.allocate_buffer(sum(map(len, pieces)) + len(last_row))
        with pa.FixedSizeBufferWriter(data) as writer:
            for piece in (*pieces, last_row.encode()):
                writer.write(piece)
        misfits: list[arrow_csv.InvalidRow] = []

        def skip(misfit: arrow_csv.InvalidRow) -> str:
            misfits.append(misfit)
            return "skip"

        try:
            table = self._table(pa.BufferReader(data), lines_above, None)
        except pa.ArrowInvalid:
            data.to_pybytes().decode()  # Arrow can't hand over a misfit with bad bytes
            table = self._table(pa.BufferReader(data), lines_above, skip)
        if not len(table) or table[0][-1].as_py() != _END:
            return None
        count = len(table) - 1 + len(misfits)
        places = [misfit.number - 1 - lines_above for misfit in misfits]
        reasons = map(self._why_not_data, misfits, (row + place for place in places), strict=True)
        rows = np.arange(row, row + count)
        rows = np.delete(rows, places) if places else rows
        dropped = Counter(filter(None, reasons))
        return Block(self.source, table[:-1], rows, _NOTATION, dropped), row + count

    def _table(
        self, stream: pa.NativeFile, lines_above: int, on_misfit: Callable[..., str] | None
    ) -> pa.Table:
        """With no handler it is quick, but fails on misfits and on some quoted line breaks."""
        is_careful, names = on_misfit is not None, [str(n) for n in range(len(self.header))]
        return arrow_csv.read_csv(
            stream,
            arrow_csv.ReadOptions(
                use_threads=not is_careful,
                block_size=stream.size() if is_careful else _ROW_BYTES,
                skip_rows=lines_above,
                column_names=names,
            ),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                ignore_empty_lines=False,
                invalid_row_handler=on_misfit,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )

    def _why_not_data(self, misfit: arrow_csv.InvalidRow, row: int) -> str | None:
        """For a line with the wrong number of cells. None if it is blank."""
        text = misfit.text.strip(f' \t\r\n"\x1a\x00\u00a0\u3000{self.separator}')
        if not text or text.startswith("```"):
            return None
        if is_totals_word(text.split(self.separator)[0].strip('"')):
            return TOTALS_ROW
        if " " in text and not any(mark in text for mark in SEPARATORS + "\n"):
            return NOTE_ROW
        raise InputError(
            f"{self.source}, row {row}: {counted(misfit.actual_columns, 'cell')} where the table "
            f"has {len(self.header)} ({quoted(misfit.text, 60)}). Complete the row, or put "
            f"quotation marks around any cell that holds {quoted(self.separator)}."
        )

    def _checked(self, block: Block) -> Block:
        """Refuse bad bytes, and a stray quotation mark that has swallowed later rows."""
        swallowed = rf"[\r\n](?:[^\r\n]*?[{self.separator}]){{{min(len(self.header) - 1, 20)}}}"
        for name, cells in zip(self.header, block.table.columns, strict=True):
            if (lowest := lowest_byte(cells)) < 0:
                cells.validate(full=True)
            if lowest <= ord("\r") and len(self.header) > 1 and holds_any(cells, b"\r\n"):
                Column(name, cells, block).refuse(
                    marks(pc.match_substring_regex(cells, swallowed)),
                    "a quotation mark that runs on into later rows",
                    "Close it, or remove it",
                )
        return block


def _before_open_quote(data: bytes, cut: int, line_end: bytes) -> int:
    """The start of the last line before the cut that has an odd number of quotation marks."""
    while cut:
        end, cut = cut, data.rfind(line_end, 0, cut - 1) + 1
        if data.count(b'"', cut, end) % 2:
            break
    return cut
