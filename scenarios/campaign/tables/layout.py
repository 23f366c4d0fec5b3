"""Where the table lies in a sheet: below any title, and without blank rows, totals or notes."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scenarios.campaign.tables.bounds import MAX_TITLE_ROWS
from scenarios.campaign.tables.cells import Block, as_text, is_text, joined, marks, object_text
from scenarios.campaign.tables.numbers import Numerals
from scenarios.campaign.tables.raw_text import lowest_byte
from scenarios.campaign.tables.spelling import name_key, tidy

TOTALS_ROW = "totals row"
NOTE_ROW = "note outside the table"
_TOTALS = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|sum|average|summe|gesamt\w*|ergebnis|totaal|totale"
    r"|somme|suma|summa|razem|итого|всего|合 ?計|総計|総合計|小計|集計|計"
    r"|合 ?计|总计|總計|小计|합계|총계)"
    r"( (general|général|geral|complessivo|rows|customers))?( ?\(.*\))? ?([:：][ \d,.]*)?",
    re.IGNORECASE,
)
_FOOTER_ROWS = 10


def is_totals_word(text: str) -> bool:
    return _TOTALS.fullmatch(tidy(text)) is not None


def matches(row: Iterable[str], wanted: Collection[str]) -> int:
    return len({name_key(cell) for cell in row} & {name_key(name) for name in wanted})


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """The row with most of the wanted names or, failing that, the first that spans the table."""
    top = rows[: MAX_TITLE_ROWS + 1]
    keys = {name_key(name) for name in wanted}
    filled = [sum(bool(cell.strip()) for cell in row) for row in top]
    found = []
    for number, row in enumerate(top if keys else []):
        found.append((len(keys.intersection(map(name_key, row))), filled[number], -number))
        if found[-1][0] == len(keys) and filled[number] > max(filled) / 2:
            break
    if found and max(found)[0]:
        return -max(found)[2]
    first = next((n for n, count in enumerate(filled) if count > 0.7 * max(filled)), 0)
    names = [cell for cell in top[first] if cell.strip()]
    groups_above_names = len(set(names)) < len(names) - 1 and first + 1 < len(top)
    return first + groups_above_names


def body(blocks: Iterable[Block], header: Sequence[str]) -> Iterator[Block]:
    """The blocks with only the table's own rows. The last may be empty."""
    held: Block | None = None
    alone = True
    for block in blocks:
        block = _without_headers(block.without(_blank_rows(block.table)), header)
        if held is None:
            total_on_top = len(block) > 2 and _is_labelled_total(block, 0)
            held = block.without(np.arange(int(total_on_top)), TOTALS_ROW)
        elif len(block) > _FOOTER_ROWS and len(held):
            yield held
            held, alone = block, False
        else:
            held = joined([held, block])
    if held is not None:
        yield without_footer(held, check_sums=alone)


def without_footer(block: Block, check_sums: bool) -> Block:
    for _ in range(_FOOTER_ROWS):
        if len(block) < 2:
            break
        last = _texts(block, -1)
        if _is_note(block, last):
            reason = NOTE_ROW
        elif _is_labelled_total(block, -1) or (check_sums and _is_sum(block, last)):
            reason = TOTALS_ROW
        else:
            break
        block = block.without(np.array([len(block) - 1]), reason)
    return block


def _texts(block: Block, row: int) -> list[str]:
    return [(object_text(cells[row].as_py()) or "").strip() for cells in block.table.columns]


def _blank_rows(table: pa.Table) -> np.ndarray:
    blank = np.empty(0, dtype=np.intp)
    for place, cells in enumerate(table.columns):
        some = cells.take(blank) if place else cells
        empty = some.is_null(nan_is_null=True)
        if is_text(some.type) and (place or lowest_byte(some) <= ord(" ")):
            empty = pc.or_kleene(empty, pc.utf8_is_space(some))
        found = pc.indices_nonzero(empty).to_numpy().astype(np.intp)
        blank = blank[found] if place else found
        if not len(blank):
            break
    return blank


def _without_headers(block: Block, header: Sequence[str]) -> Block:
    """Files that were joined end to end repeat their header."""
    repeats = None
    for name, cells in zip(header, block.table.columns, strict=False):
        if name and is_text(cells.type):
            some = cells if repeats is None else cells.take(repeats)
            found = np.flatnonzero(marks(pc.ends_with(some, name)))
            repeats = found if repeats is None else repeats[found]
            if not len(repeats):
                break
        elif name:
            return block
    if repeats is None or len(header) < 2:
        return block
    return block.without(repeats, "repeated header")


def _is_labelled_total(block: Block, row: int) -> bool:
    texts = _texts(block, row)
    place = next((n for n, text in enumerate(texts) if is_totals_word(text)), None)
    if place is None:
        return False
    # A brand may be called Total, and a rating Average, but then other rows have it too,
    # and the rest of the row is like any other.
    cells = block.table[place]
    if pc.sum(pc.equal(as_text(cells), cells[row].as_py())).as_py() > 1:
        return False
    columns = zip(block.table.columns, texts, strict=True)
    lacks_something = any(not text and cells.null_count <= _FOOTER_ROWS for cells, text in columns)
    if lacks_something or any(texts[:place]) or texts[place].casefold() == "average":
        return lacks_something
    return bool(Numerals.of(pa.array(filter(None, texts[place + 1 :]), "string")).numeric.all())


def _is_note(block: Block, last: Sequence[str]) -> bool:
    filled = [number for number, text in enumerate(last) if text]
    if filled != [0] or not is_text(block.table[0].type):
        return False
    if last[0].startswith("```"):
        return True
    wordy = pc.match_substring_regex(block.table[0][:-1][-1000:], r"\S\s+\S|^[※*#]")
    is_prose = re.search(r"\s|^[※*#]", last[0]) is not None
    return len(last) > 1 and is_prose and marks(wordy).mean() < 0.5


def _is_sum(block: Block, last: Sequence[str]) -> bool:
    """A totals row with no label: some cells blank, and every other the sum of its column."""
    if (
        all(last)
        or not any(last)
        or not Numerals.of(pa.array([t for t in last if t])).numeric.all()
    ):
        return False
    for cells, text in zip(block.table.columns, last, strict=True):
        if text:
            numerals = Numerals.of(as_text(cells).combine_chunks().fill_null(""))
            values = numerals.values("," if numerals.only_with(",").any() else ".")
            adds_up = np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-4)
            if not adds_up or (np.abs(values[:-1]) > 0).sum() < 3:
                return False
    return True
