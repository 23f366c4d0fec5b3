"""What every kind of table offers, and how the spec's names are found in its header."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from scenarios.campaign.errors import InputError, Problems
from scenarios.campaign.tables.cells import Block, is_text
from scenarios.campaign.tables.spelling import listed, name_key, quoted, suggestion

PART_ROWS = 250_000
HEAD_ROWS = 500
Positions = Mapping[str, int]  # the name to give a column, and its place in the header


@dataclass(frozen=True)
class Part:
    """Some rows that can be loaded on another thread or in another process."""

    load: Callable[[], Block]
    first: int  # how many rows come before
    size: int


@dataclass(frozen=True)
class Loaded:
    block: Block

    def __call__(self) -> Block:
        return self.block

    def __getstate__(self) -> dict[str, Block]:
        # A slice would be pickled with all of the table that it was cut from.
        compact = self.block.table.take(np.arange(len(self.block)))
        return {"block": replace(self.block, table=compact)}


class Table(ABC):
    name: str
    header: list[str]
    usual_decimal: str | None = "."  # the mark that its kind of file implies

    @abstractmethod
    def first_texts(self) -> Iterable[pa.Array]:
        """The first HEAD_ROWS or so of each column that holds text."""

    @abstractmethod
    def read(self, positions: Positions) -> Block:
        """All rows."""

    def parts(self, positions: Positions) -> Iterator[Part]:
        """All rows, in order, about PART_ROWS at a time."""
        return split(self.read(positions), first=0)

    @property
    def no_rows(self) -> str:
        return f"{self.name} has a header but no rows. Export it again."

    def position(self, name: str) -> int | None:
        """Where a column is. An exact match wins over one in another case or spacing."""
        close = self._by_key.get(name_key(name), [])
        found = [place for place in close if self.header[place] == name] or close
        if len(found) > 1:
            raise InputError(
                f"{self.name} has {len(found)} columns called {quoted(name)} (numbers "
                f"{', '.join(str(place + 1) for place in found)}). Rename all but one."
            )
        return found[0] if found else None

    def find(self, wanted: Mapping[str, str], problems: Problems) -> dict[str, int]:
        """The places of the wanted columns, each given with the key of the spec that names it."""
        positions, absent = {}, []
        for name in wanted:
            with problems.gathering():
                if (place := self.position(name)) is None:
                    absent.append(name)
                else:
                    positions[name] = place
        spare = [name for n, name in enumerate(self.header) if name and n not in positions.values()]
        if len(absent) > 3 and not positions:
            raise InputError(
                f"{self.name} has none of the columns {listed(absent, 6)}. Its header reads "
                f"{listed(spare, 6)}. Check that it is the right file, that it has a header, and "
                "`encoding` in [data]."
            )
        for name in absent:
            hint = suggestion(name, spare) or (
                f" Its other columns: {listed(spare)}." * bool(spare)
            )
            problems.add(
                f"{self.name} has no column {quoted(name)}, which {wanted[name]} names. "
                f"Add the column, or correct the name.{hint}"
            )
        return dict(sorted(positions.items(), key=lambda found: found[1]))

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.header):
            places.setdefault(name_key(name), []).append(place)
        return places


def text_columns(table: pa.Table) -> list[pa.ChunkedArray]:
    return [cells for cells in table.columns if is_text(cells.type)]


def split(block: Block, first: int) -> Iterator[Part]:
    """Parts of equal size. The first carries the count of dropped rows."""
    count = max(1, round(len(block) / PART_ROWS + 0.4))
    size = max(1, -(-len(block) // count))
    for start in range(0, max(1, len(block)), size):
        piece = block.take(slice(start, start + size))
        if start == 0:
            piece.dropped.update(block.dropped)
        yield Part(Loaded(piece), first + start, len(piece))
