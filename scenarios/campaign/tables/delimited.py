"""CSV and TSV files, plain or compressed."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.bounds import MAX_CELL_LENGTH, MAX_TITLE_ROWS
from scenarios.campaign.tables.cells import Block, Column, Notation, marks
from scenarios.campaign.tables.formulas import text_buffers, unescape
from scenarios.campaign.tables.layout import (
    NOTE_ROW,
    TOTALS_ROW,
    body,
    find_header,
    is_totals_word,
    matches,
)
from scenarios.campaign.tables.spelling import counted, quoted, tidy
from scenarios.campaign.tables.table import HEAD_ROWS, PART_ROWS, Part, Positions, Table, split

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 1 << 18
_BLOCK_BYTES = 1 << 21


class Delimited(Table):
    def __init__(self, path: Path, encoding: str, wanted: Collection[str]) -> None:
        self.path, self.name, self.encoding = path, str(path), encoding
        with self._explaining_failures():
            with self._open() as stream:
                head = stream.read(_HEAD_BYTES)
            text = codecs.getincrementaldecoder(encoding)().decode(head).removeprefix("\ufeff")
            if "\0" in text[:2]:
                raise UnicodeError
            lines = list(islice(io.StringIO(text, newline=""), MAX_TITLE_ROWS + HEAD_ROWS))
            if not text.strip():
                raise InputError(f"{self.name} is empty. Export it again.")
            self.separator = max(_SEPARATORS, key=lambda mark: _fit(lines, mark, wanted))
            reader = csv.reader(lines, delimiter=self.separator)
            rows, line_counts = zip(*((row, reader.line_num) for row in reader), strict=True)
        top = find_header(rows, wanted)
        self.first_row, self.lines_above = top + 2, line_counts[top]
        self.has_rows = len(rows) > top + 1 or len(head) == _HEAD_BYTES
        below = rows[top + 1 :]
        self.header = unescape(pa.array([tidy(name) for name in rows[top]], "string")).to_pylist()
        self.header = _fitted(self.header, below)
        self.usual_decimal = "." if self.separator == "," else None
        self._first_rows = below[:-1] if len(head) == _HEAD_BYTES else below

    def first_texts(self) -> Iterator[pa.Array]:
        for cells in zip_longest(*self._first_rows, fillvalue=""):
            yield pa.array(list({*cells} - {""}), pa.string())

    def read(self, positions: Positions) -> Block:
        skipped: Counter[str] = Counter()
        return next(self._blocks(self._tables(_whole, skipped), skipped)).named(positions)

    def parts(self, positions: Positions) -> Iterator[Part]:
        skipped: Counter[str] = Counter()
        first = 0
        for block in self._blocks(self._tables(_in_parts, skipped), skipped):
            yield from split(block.named(positions), first)
            first += len(block)

    def _open(self) -> pa.NativeFile:
        compression = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(self.path.suffix.lower())
        return pa.input_stream(self.path, compression=compression)

    @property
    def _schema(self) -> pa.Schema:
        return pa.schema((str(place), pa.string()) for place in range(len(self.header)))

    def _options(self, skipped: Counter[str], line_breaks: bool) -> dict[str, Any]:
        def on_misfit(row: arrow_csv.InvalidRow) -> str:
            reason = self._why_not_data(row.text)
            skipped[reason or ""] += 1
            return "error" if reason is None else "skip"

        return {
            "read_options": arrow_csv.ReadOptions(
                column_names=self._schema.names,
                skip_rows=self.lines_above,
                encoding=self.encoding,
                block_size=_BLOCK_BYTES,
            ),
            "parse_options": arrow_csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=line_breaks,
                ignore_empty_lines=False,
                invalid_row_handler=on_misfit,
            ),
            "convert_options": arrow_csv.ConvertOptions(
                column_types=self._schema,
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        }

    def _why_not_data(self, line: str) -> str | None:
        """For a line with the wrong number of cells: "" if it is blank, None if it may be data."""
        text = line.strip(f' \t\r\n"\x1a\x00\u00a0\u3000{self.separator}')
        if not text or text.startswith("```"):
            return ""
        if is_totals_word(text.split(self.separator)[0].strip('"')):
            return TOTALS_ROW
        is_prose = " " in text and not any(mark in text for mark in _SEPARATORS)
        return NOTE_ROW if is_prose and "\n" not in text else None

    def _tables(
        self, reader: Callable[..., Iterator[pa.Table]], skipped: Counter[str]
    ) -> Iterator[pa.Table]:
        """Arrow is a third quicker if no cell has a line break, and fails if that misleads it."""
        if not self.has_rows:
            return
        done = 0
        with self._explaining_failures():
            with suppress(pa.ArrowInvalid), self._open() as stream:
                for table in reader(stream, **self._options(skipped, line_breaks=False)):
                    done += len(table)
                    yield table
                return
            skipped.clear()
            with self._open() as stream:
                for table in reader(stream, **self._options(skipped, line_breaks=True)):
                    yield table[min(done, len(table)) :]
                    done = max(0, done - len(table))

    def _blocks(self, tables: Iterable[pa.Table], skipped: Counter[str]) -> Iterator[Block]:
        def numbered() -> Iterator[Block]:
            row, notation = self.first_row, Notation(escaped=True)
            for table in tables:
                block = Block(self.name, table, np.arange(row, row + len(table)), notation)
                self._check_text(block)
                yield block
                row += len(table)
            del skipped[""]
            yield Block(self.name, self._schema.empty_table(), np.arange(0), notation, skipped)

        return body(numbered(), self.header)

    def _check_text(self, block: Block) -> None:
        """Refuse bad bytes, and an unclosed quotation mark, which would swallow later rows."""
        swallowed = rf"[\r\n](?:[^\r\n]*?[{self.separator}]){{{min(len(self.header) - 1, 20)}}}"
        for name, cells in zip(self.header, block.table.columns, strict=True):
            data = [text_buffers(chunk)[1] for chunk in cells.chunks if len(chunk)]
            # As signed bytes, everything outside ASCII lies below the line breaks too.
            unusual = [some for some in data if some.view(np.int8).min(initial=32) <= ord("\r")]
            if unusual:
                with self._explaining_failures():
                    cells.validate(full=True)
            if any(some.min() <= ord("\r") for some in unusual):
                Column(name, cells, block).refuse(
                    marks(pc.match_substring_regex(cells, swallowed)),
                    "a quotation mark that runs on into later rows",
                    "Close it, or remove it",
                )

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except (UnicodeError, pa.ArrowInvalid, csv.Error, OSError) as error:
            raise InputError(self._explanation(error)) from None

    def _explanation(self, error: Exception) -> str:
        if isinstance(error, OSError):
            return f"{self.name} can't be read ({error}). Export or copy it again."
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            return (
                f"{self.name} is not {self.encoding} text. Set `encoding` in [data] to the one it "
                'was saved in, such as "cp932" (Japanese), "gb18030" (Chinese), "cp1252" (Western '
                'European) or "utf-16" (Excel\'s Unicode Text), or save it as CSV UTF-8.'
            )
        if "columns, got" in str(error) and (misfit := self._first_misfit()):
            return misfit
        return (
            f"{self.name} has a cell or row too long to read. The limit is {MAX_CELL_LENGTH:,} "
            "characters in a cell. Look for a quotation mark that is never closed."
        )

    def _first_misfit(self) -> str | None:
        with io.TextIOWrapper(self._open(), self.encoding, errors="replace", newline="") as lines:
            rows = csv.reader(islice(lines, self.lines_above, None), delimiter=self.separator)
            try:
                for number, row in enumerate(rows, self.first_row):
                    text = self.separator.join(row)
                    if len(row) != len(self.header) and self._why_not_data(text) is None:
                        return (
                            f"{self.name}, row {number}: {counted(len(row), 'cell')} where the "
                            f"table has {len(self.header)} ({quoted(text, 60)}). Complete the row, "
                            f"or put quotation marks around any cell that holds "
                            f"{quoted(self.separator)}."
                        )
            except csv.Error:
                pass
        return None


def _whole(stream: pa.NativeFile, **options: Any) -> Iterator[pa.Table]:
    yield arrow_csv.read_csv(stream, **options)


def _in_parts(stream: pa.NativeFile, **options: Any) -> Iterator[pa.Table]:
    batches: list[pa.RecordBatch] = []
    for batch in arrow_csv.open_csv(stream, **options):
        if batches and sum(map(len, batches)) + len(batch) > PART_ROWS:
            yield pa.Table.from_batches(batches)
            batches = []
        batches.append(batch)
    if batches:
        yield pa.Table.from_batches(batches)


def _fit(lines: list[str], separator: str, wanted: Collection[str]) -> tuple[int, int, int]:
    """How well a separator explains the first lines: by names found, then by even rows."""
    if not any(separator in line for line in lines):
        return 0, 0, 0
    rows = list(islice(csv.reader(lines, delimiter=separator), 2 * MAX_TITLE_ROWS))
    header = rows[find_header(rows, wanted)]
    even_rows = sum(len(row) == len(header) > 1 for row in rows)
    return matches(header, wanted), even_rows, len(header)


def _fitted(header: list[str], rows: Collection[list[str]]) -> list[str]:
    """The header as wide as the rows, where only one of the two ends in separators."""
    widths = Counter(len(row) for row in rows if any(row))
    width = widths.most_common(1)[0][0] if widths else len(header)
    if any(header[width:]) or any(cell.strip() for row in rows for cell in row[len(header) :]):
        return header
    return (header + [""] * width)[:width]
