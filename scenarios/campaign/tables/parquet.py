"""A Parquet file, or a folder of them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.cells import Block, as_text, is_text
from scenarios.campaign.tables.folders import files_under
from scenarios.campaign.tables.layout import without_footer
from scenarios.campaign.tables.spelling import listed, short_path
from scenarios.campaign.tables.table import (
    HEAD_ROWS,
    PART_ROWS,
    Loaded,
    Part,
    Positions,
    Table,
    text_columns,
)

# A part inside a row group decodes the rows before it too. Past this size that costs too much.
_LARGEST_SHARED_GROUP = 5 * PART_ROWS
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class _Piece:
    """A row group, or one of its batches of PART_ROWS."""

    path: Path
    group: int
    rows: int
    partition: dict[str, str | None]  # the values that the folder names give
    batch: int | None = None

    def tables(self, columns: Sequence[str], rows: int = PART_ROWS) -> Iterator[pa.Table]:
        stored = [name for name in dict.fromkeys(columns) if name not in self.partition]
        with _explaining_failures(self.path), pq.ParquetFile(self.path) as file:
            if absent := [name for name in stored if name not in file.schema_arrow.names]:
                raise InputError(
                    f"{self.path} lacks {listed(absent)}, which other files in the folder have. "
                    "Export the folder again."
                )
            batches = file.iter_batches(rows, [self.group], stored)
            if self.batch is not None:
                batches = islice(batches, self.batch, self.batch + 1)
            for batch in batches:
                table = pa.Table.from_batches([batch])
                for name, value in self.partition.items():
                    table = table.append_column(
                        name, pa.repeat(pa.scalar(value, "string"), len(batch))
                    )
                yield table.select(columns)


@dataclass(frozen=True)
class _Loader:
    source: str
    pieces: tuple[_Piece, ...]
    columns: dict[str, pa.Field]  # by the name to give
    first: int
    is_last: bool

    def __call__(self) -> Block:
        stored = [field.name for field in self.columns.values()]
        return self.block([table for piece in self.pieces for table in piece.tables(stored)])

    def block(self, tables: Sequence[pa.Table]) -> Block:
        rows = np.arange(sum(map(len, tables))) + self.first + 1
        with _explaining_failures(self.source):
            columns = {
                name: _joined([table.column(place) for table in tables], field.type)
                for place, (name, field) in enumerate(self.columns.items())
            }
        block = Block(self.source, pa.table(columns), rows)
        return without_footer(block, check_sums=False) if self.is_last else block


class Parquet(Table):
    def __init__(self, path: Path) -> None:
        self.name = short_path(path)
        self.types: dict[str, pa.DataType] = {}
        self.groups: list[_Piece] = []
        for file in _files(path):
            with _explaining_failures(file):
                metadata = pq.read_metadata(file)
            schema = metadata.schema.to_arrow_schema()
            folders = file.relative_to(path).parts[:-1]
            partition = {
                key: None if value == _NULL_PARTITION else unquote(value)
                for key, equals, value in (folder.partition("=") for folder in folders)
                if equals and key not in schema.names
            }
            for name, kind in [
                *zip(schema.names, schema.types, strict=True),
                *((key, pa.string()) for key in partition),
            ]:
                self.types[name] = _common_type(self.types.get(name, kind), kind)
            sizes = (metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))
            self.groups += [
                _Piece(file.absolute(), group, size, partition)
                for group, size in enumerate(sizes)
                if size
            ]
        self.header = list(self.types)

    def first_texts(self) -> list[pa.ChunkedArray]:
        names = [name for name, kind in self.types.items() if is_text(kind)]
        if not names or not self.groups:
            return []
        return text_columns(next(self.groups[0].tables(names, HEAD_ROWS)))

    def read(self, positions: Positions) -> Block:
        return self._loader(self.groups, positions, first=0, is_last=True)()

    def parts(self, positions: Positions) -> Iterator[Part]:
        first, total = 0, sum(group.rows for group in self.groups)
        for pieces in self._bundles():
            rows = sum(piece.rows for piece in pieces)
            if rows <= _LARGEST_SHARED_GROUP:
                yield Part(
                    self._loader(pieces, positions, first, first + rows == total), first, rows
                )
                first += rows
                continue
            for table in pieces[0].tables([self.header[place] for place in positions.values()]):
                loader = self._loader([], positions, first, first + len(table) == total)
                yield Part(Loaded(loader.block([table])), first, len(table))
                first += len(table)

    def _loader(
        self, pieces: Sequence[_Piece], positions: Positions, first: int, is_last: bool
    ) -> _Loader:
        columns = {
            name: pa.field(self.header[place], self.types[self.header[place]])
            for name, place in positions.items()
        }
        return _Loader(self.name, tuple(pieces), columns, first, is_last)

    def _bundles(self) -> Iterator[list[_Piece]]:
        bundle: list[_Piece] = []
        rows = 0
        for group in self.groups:
            for piece in _batches(group):
                if bundle and rows + piece.rows > 1.1 * PART_ROWS:
                    yield bundle
                    bundle, rows = [], 0
                bundle.append(piece)
                rows += piece.rows
        yield bundle


def _batches(group: _Piece) -> list[_Piece]:
    if not 1.1 * PART_ROWS < group.rows <= _LARGEST_SHARED_GROUP:
        return [group]
    return [
        _Piece(group.path, group.group, min(PART_ROWS, group.rows - start), group.partition, batch)
        for batch, start in enumerate(range(0, group.rows, PART_ROWS))
    ]


def _common_type(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    """The files of a folder may each have chosen their own type for a column."""
    schemas = [pa.schema([("", one)]), pa.schema([("", other)])]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()


def _joined(columns: Sequence[pa.ChunkedArray], kind: pa.DataType) -> pa.ChunkedArray:
    alike = ((as_text(column) if is_text(kind) else column).cast(kind) for column in columns)
    return pa.chunked_array([chunk for column in alike for chunk in column.chunks], kind)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    with _explaining_failures(path):
        found = files_under(path)
    shown = [
        file
        for file in found
        if not any(part.startswith(("_", ".")) for part in file.relative_to(path).parts)
    ]
    # Following such a link may read rows twice, and skipping it may lose some.
    if link := next((file for file in shown if file.is_dir()), None):
        raise InputError(
            f"{link} is a link to a folder. Remove it, or put the folder itself there."
        )
    files = [file for file in shown if file.suffix.lower() in {".parquet", ".pq", ".parq", ""}]
    if not files:
        raise InputError(f"{path} is a folder with no Parquet files. Name a file instead.")
    # part-2 comes before part-10.
    return sorted(files, key=lambda f: re.sub(r"\d+", lambda n: n[0].zfill(20), f.as_posix()))


@contextmanager
def _explaining_failures(path: Path | str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path} can't be read as Parquet ({error}). Export or copy it again."
        ) from None
