"""CSV and TSV files, plain or compressed."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path

import pyarrow as pa

from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.bounds import MAX_TITLE_ROWS
from scenarios.campaign.tables.cells import Block, joined
from scenarios.campaign.tables.formulas import unescape
from scenarios.campaign.tables.layout import (
    body,
    find_header,
    matches,
)
from scenarios.campaign.tables.lines import SEPARATORS, TOO_LONG, Lines
from scenarios.campaign.tables.spelling import short_path, tidy
from scenarios.campaign.tables.table import HEAD_ROWS, PART_ROWS, Part, Positions, Table, split

_HEAD_BYTES = 1 << 18


class Delimited(Table):
    def __init__(self, path: Path, encoding: str, wanted: Collection[str]) -> None:
        self.path, self.name, self.encoding = path, short_path(path), encoding
        with self._explaining_failures():
            with self._open() as stream:
                head = stream.read(_HEAD_BYTES)
            text = codecs.getincrementaldecoder(encoding)().decode(head).removeprefix("\ufeff")
            if "\0" in text[:2]:
                raise UnicodeError
            lines = list(islice(io.StringIO(text, newline=""), MAX_TITLE_ROWS + HEAD_ROWS))
            if not text.strip():
                raise InputError(f"{self.name} is empty. Export it again.")
            self.separator = max(SEPARATORS, key=lambda mark: _fit(lines, mark, wanted))
            reader = csv.reader(lines, delimiter=self.separator)
            rows, line_counts = zip(*((row, reader.line_num) for row in reader), strict=True)
        top = find_header(rows, wanted)
        self.first_row, self.lines_above = top + 2, line_counts[top]
        below = rows[top + 1 :]
        self.header = unescape(pa.array([tidy(name) for name in rows[top]], "string")).to_pylist()
        self.header = _fitted(self.header, below)
        self.lines = Lines(self.name, self.header, self.separator)
        self.usual_decimal = "." if self.separator == "," else None
        self._first_rows = below[:-1] if len(head) == _HEAD_BYTES else below

    def first_texts(self) -> Iterator[pa.Array]:
        for cells in zip_longest(*self._first_rows, fillvalue=""):
            yield pa.array(list({*cells} - {""}), pa.string())

    def read(self, positions: Positions) -> Block:
        if self.encoding == "utf-8":
            with self._explaining_failures(), self._open() as stream:
                if whole := self.lines.at_once(stream, self.lines_above, self.first_row):
                    return next(body([whole], self.header)).named(positions)
        return joined([block.named(positions) for block in self._blocks()])

    def parts(self, positions: Positions) -> Iterator[Part]:
        first, waiting = 0, []
        for block in self._blocks():
            waiting.append(block.named(positions))
            while sum(map(len, waiting)) > PART_ROWS:
                whole = joined(waiting)
                yield from split(
                    replace(whole.take(slice(PART_ROWS)), dropped=whole.dropped), first
                )
                first, waiting = first + PART_ROWS, [whole.take(slice(PART_ROWS, None))]
        yield from split(joined(waiting), first)

    def _blocks(self) -> Iterator[Block]:
        with self._explaining_failures(), self._open() as stream:
            text = pa.transcoding_input_stream(stream, self.encoding, "utf-8")
            yield from body(self.lines.blocks(text, self.lines_above, self.first_row), self.header)

    def _open(self) -> pa.NativeFile:
        compression = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(self.path.suffix.lower())
        return pa.input_stream(self.path, compression=compression)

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
        return f"{self.name} {TOO_LONG}"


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
