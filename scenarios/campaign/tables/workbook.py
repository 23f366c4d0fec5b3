"""One sheet of a spreadsheet."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.bounds import MAX_TITLE_ROWS
from scenarios.campaign.tables.cells import Block, from_objects, object_text
from scenarios.campaign.tables.layout import body, find_header, matches
from scenarios.campaign.tables.spelling import label_key, listed, quoted, short_path, tidy
from scenarios.campaign.tables.table import HEAD_ROWS, Positions, Table, text_columns


class Sheet(Table):
    def __init__(self, path: Path, sheet: str | None, key: str, wanted: Collection[str]) -> None:
        """`key` is the one that chooses the sheet in the spec."""
        try:
            with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
                chosen = _choose(workbook, short_path(path), sheet, key, wanted)
                rows = chosen.to_python(
                    skip_empty_area=False, preserve_errors=True, empty_as_none=True
                )
        except (CalamineError, OSError) as error:
            raise InputError(
                f"{path} can't be opened as a workbook ({error}). Save it again as xlsx, with no "
                "password."
            ) from None
        self.name = f"{short_path(path)}, sheet {quoted(chosen.name)}"
        if not rows:
            raise InputError(f"{self.name} is empty. Name another with `{key}` in [data].")
        top = find_header(_top_rows(rows), wanted)
        self.header = [tidy(object_text(cell) or "") for cell in rows[top]]
        below = rows[top + 1 :]
        numbers = np.arange(len(below)) + top + 2
        columns = [_cells([row[place] for row in below]) for place in range(len(self.header))]
        table = pa.table(columns, names=[str(place) for place in range(len(columns))])
        self.block = next(body([Block(self.name, table, numbers)], self.header))

    def first_texts(self) -> list[pa.ChunkedArray]:
        return text_columns(self.block.table[:HEAD_ROWS])

    def read(self, positions: Positions) -> Block:
        return self.block.named(positions)


def _cells(values: list[Any]) -> pa.Array:
    # An error cell, such as #DIV/0!, keeps its text so that it is named and not taken as empty.
    return from_objects(
        [None if value == "" else getattr(value, "value", value) for value in values]
    )


def _top_rows(rows: list[list[Any]]) -> list[list[str]]:
    return [[object_text(cell) or "" for cell in row] for row in rows[: MAX_TITLE_ROWS + 1]]


def _choose(
    workbook: CalamineWorkbook, name: str, sheet: str | None, key: str, wanted: Collection[str]
) -> Any:
    if sheet is not None:
        for title in workbook.sheet_names:
            if label_key(title) == label_key(sheet):
                return workbook.get_sheet_by_name(title, load_merged_cells=False)
        raise InputError(
            f"{name} has no sheet {quoted(sheet)}. Set `{key}` in [data] to one of "
            f"{listed(workbook.sheet_names)}."
        )
    visible = [
        workbook.get_sheet_by_name(about.name, load_merged_cells=False)
        for about in workbook.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    filled = [candidate for candidate in visible if candidate.height]
    if not filled:
        raise InputError(f"{name} is empty. Export it again.")
    scores = [
        max(matches(row, wanted) for row in _top_rows(candidate.to_python(nrows=MAX_TITLE_ROWS)))
        for candidate in filled
    ]
    best = [one for one, score in zip(filled, scores, strict=True) if score == max(scores)]
    if len(best) > 1:
        raise InputError(
            f"{name} has several sheets that could be meant: {listed([s.name for s in best])}. "
            f"Name one with `{key}` in [data]."
        )
    return best[0]
