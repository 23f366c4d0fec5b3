"""Write a table block by block, as CSV, Parquet, xlsx or one CSV for each offer."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from optimizer.blocks import Threads
from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.cells import is_text
from scenarios.campaign.tables.formulas import escape
from scenarios.campaign.tables.raw_text import holds_any

XLSX_ROWS = 1_048_575  # a sheet's rows, less the header
_XLSX_DIGITS = 15
_CSV_PIECE = 32_000  # rows that one thread turns into text
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)

type AnyTable = pa.Table | pd.DataFrame


@dataclass(frozen=True)
class CsvBlock:
    data: bytes | pa.Buffer
    changed: bool  # some text got an apostrophe, so that a spreadsheet will not run it


def encode_csv(table: AnyTable, header: bool) -> CsvBlock:
    """UTF-8 lines. Safe to call from several threads."""
    table = _as_arrow(table)
    sink, changed = pa.BufferOutputStream(), False
    names = pa.table([[name] for name in table.column_names], names=table.column_names)
    for part in (names, table) if header else (table,):
        guarded = [_guarded(cells) for cells in part.columns]
        changed = changed or any(escaped for _, escaped, _ in guarded)
        # Arrow quotes either all text or none.
        quoting = "needed" if any(special for _, _, special in guarded) else "none"
        options = arrow_csv.WriteOptions(
            include_header=False, batch_size=8192, quoting_style=quoting
        )
        arrow_csv.write_csv(pa.table([g[0] for g in guarded], part.column_names), sink, options)
    return CsvBlock(sink.getvalue(), changed)


def check_xlsx_rows(rows: int) -> None:
    if rows > XLSX_ROWS:
        raise InputError(
            f"An xlsx sheet holds {XLSX_ROWS:,} rows, and the list has {rows:,}. "
            "Write it as CSV or Parquet instead."
        )


class Writer(ABC):
    @abstractmethod
    def write(self, table: AnyTable) -> None:
        """Add rows. Every block has the first one's columns."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


class CsvWriter(Writer):
    def __init__(self, path: Path) -> None:
        self._file = path.open("wb")
        self._started = self.changed = False

    def write(self, table: AnyTable) -> None:
        table = _as_arrow(table)
        starts = range(0, max(len(table), 1), _CSV_PIECE)
        pieces = [table.slice(start, _CSV_PIECE) for start in starts]
        headers = [not (self._started or start) for start in starts]
        for block in Threads().map(encode_csv, pieces, headers):
            self._file.write(block.data)
            self.changed |= block.changed
        self._started = True

    def close(self) -> None:
        self._file.close()


class ParquetWriter(Writer):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer: pq.ParquetWriter | None = None

    def write(self, table: AnyTable) -> None:
        table = _as_arrow(table)
        if self._writer is None:
            # Trying a dictionary on ids and predictions, which never repeat, doubles the time.
            labels = [f.name for f in table.schema if pa.types.is_dictionary(f.type)]
            schema = pa.schema(map(_widened, table.schema))
            self._writer = pq.ParquetWriter(self._path, schema, use_dictionary=labels)
        self._writer.write_table(table.cast(self._writer.schema))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()


class XlsxWriter(Writer):
    """Text stays text, whatever it looks like."""

    def __init__(self, path: Path, rows: int) -> None:
        import xlsxwriter

        check_xlsx_rows(rows)
        options = {
            "constant_memory": True,
            "default_date_format": "yyyy-mm-dd",
            "remove_timezone": True,
        }
        self._workbook = xlsxwriter.Workbook(path, options | {"use_zip64": True})
        self._sheet = self._workbook.add_worksheet("targets")
        self._sheet.freeze_panes(1, 0)
        self._row = 0

    def write(self, table: AnyTable) -> None:
        table = _as_arrow(table)
        if self._row == 0:
            for place, name in enumerate(table.column_names):
                self._sheet.set_column(place, place, min(max(len(name) + 2, 12), 40))
                self._write_text(0, place, name)
        check_xlsx_rows(self._row + len(table))
        writers, columns = zip(*map(self._cells, table.columns), strict=True)
        for row, values in enumerate(zip(*columns, strict=True), self._row + 1):
            for place, value in enumerate(values):
                if value is not None:
                    writers[place](row, place, value)
        self._row += len(table)

    def _cells(self, cells: pa.ChunkedArray) -> tuple[Any, list[Any]]:
        kind = cells.type
        if pa.types.is_floating(kind):
            return self._sheet.write_number, pc.if_else(
                pc.is_finite(cells), cells, None
            ).to_pylist()
        if pa.types.is_integer(kind) and all(
            abs(end or 0) < 10**_XLSX_DIGITS for end in pc.min_max(cells).as_py().values()
        ):
            return self._sheet.write_number, cells.to_pylist()
        if pa.types.is_boolean(kind):
            return self._sheet.write_boolean, cells.to_pylist()
        if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
            return self._sheet.write_datetime, cells.to_pylist()
        return self._write_text, _texts(cells).to_pylist()

    def _write_text(self, row: int, place: int, text: str) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would copy such text into the sheet as markup.
            self._sheet.write_rich_string(row, place, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(row, place, text)

    def close(self) -> None:
        from xlsxwriter.exceptions import FileCreateError

        try:
            self._workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None


class PerOfferWriter(Writer):
    """One CSV for each offer, with the rows that get it. `paths` says which file is whose."""

    def __init__(self, folder: Path, offers: Sequence[str], column: str = "offer") -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.paths = {offer: folder / name for offer, name in offer_file_names(offers).items()}
        self._column = column
        with ExitStack() as files:
            self._writers = {o: files.enter_context(CsvWriter(p)) for o, p in self.paths.items()}
            self._files = files.pop_all()

    @property
    def changed(self) -> bool:
        return any(writer.changed for writer in self._writers.values())

    def write(self, table: AnyTable) -> None:
        table = _as_arrow(table)
        offers = _texts(table[self._column])
        codes = pc.index_in(offers, pa.array(list(self._writers), offers.type))
        for code, writer in enumerate(self._writers.values()):
            writer.write(table.filter(pc.equal(codes, code)))

    def close(self) -> None:
        self._files.close()


def offer_file_names(offers: Sequence[str]) -> dict[str, str]:
    """Names that any system accepts, and that differ even where case is ignored."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for offer in sorted(offers):
        plain = unicodedata.normalize("NFKC", offer).replace("%", "pct")
        stem = re.sub(r"[^\w-]+", "_", plain)[:50].strip("_-") or "offer"
        stem += "_offer" if _WINDOWS_DEVICES.fullmatch(stem) else ""
        name, number = stem, 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name.casefold())
        names[offer] = f"{name}.csv"
    return names


def _as_arrow(table: AnyTable) -> pa.Table:
    if isinstance(table, pd.DataFrame):
        return pa.Table.from_pandas(
            table, preserve_index=False, nthreads=1
        ).replace_schema_metadata()
    return table


def _widened(field: pa.Field) -> pa.Field:
    """A later block may have more labels than the first one's codes can count."""
    if pa.types.is_dictionary(field.type):
        return field.with_type(pa.dictionary(pa.int32(), field.type.value_type))
    return field


def _texts(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if is_text(cells.type):
        return cells
    if pa.types.is_nested(cells.type):
        return pa.chunked_array([[v if v is None else str(v) for v in cells.to_pylist()]], "string")
    return cells.cast(pa.string())


def _guarded(cells: pa.ChunkedArray) -> tuple[Any, bool, bool]:
    """The cells to write, whether any was escaped, and whether any needs quotation marks."""
    kind = cells.type
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_nan(cells), None, cells), False, False
    if pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        return cells, False, False
    escaped = escape(texts := _texts(cells))
    return escaped, escaped is not texts, holds_any(escaped, b',"\r\n')
