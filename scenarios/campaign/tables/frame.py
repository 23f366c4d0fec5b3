"""A pandas DataFrame."""

import numpy as np
import pandas as pd
import pyarrow as pa

from scenarios.campaign.tables.cells import Block, from_objects
from scenarios.campaign.tables.layout import without_footer
from scenarios.campaign.tables.table import HEAD_ROWS, Positions, Table, text_columns


class Frame(Table):
    """Unless it may end in a totals row, every row counts, so that results match its index."""

    def __init__(self, frame: pd.DataFrame, name: str, has_footer: bool = False) -> None:
        self.frame, self.name, self.has_footer = frame, name, has_footer
        columns = [str(column) for column in frame.columns]
        self.levels = [
            level for level in frame.index.names if level is not None and str(level) not in columns
        ]
        self.header = columns + [str(level) for level in self.levels]

    def read(self, positions: Positions) -> Block:
        columns = {name: _cells(self._values(place)) for name, place in positions.items()}
        block = Block(self.name, pa.table(columns), np.arange(1, len(self.frame) + 1))
        return without_footer(block, check_sums=False) if self.has_footer else block

    def first_texts(self) -> list[pa.ChunkedArray]:
        places = [place for place, kind in enumerate(self.frame.dtypes) if kind.kind in "OU"]
        columns = {str(place): _cells(self.frame.iloc[:HEAD_ROWS, place]) for place in places}
        return text_columns(pa.table(columns))

    def _values(self, place: int) -> pd.Series | pd.Index:
        if (level := place - self.frame.shape[1]) >= 0:
            return self.frame.index.get_level_values(self.levels[level])
        return self.frame.iloc[:, place]


def _cells(values: pd.Series | pd.Index) -> pa.Array | pa.ChunkedArray:
    kind = values.dtype
    if isinstance(kind, pd.CategoricalDtype):
        codes = values.array.codes
        names = kind.categories
        labels = _cells(names.astype(str) if isinstance(names, pd.IntervalIndex) else names)
        labels = labels.combine_chunks() if isinstance(labels, pa.ChunkedArray) else labels
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), labels)
    if isinstance(kind, pd.PeriodDtype):
        return pa.array(values.array.to_timestamp())
    if isinstance(kind, pd.SparseDtype):
        return _cells(pd.Series(np.asarray(values)))
    if kind == np.dtype(object) or kind.kind == "c":
        return from_objects(np.where(pd.isna(values), None, values.to_numpy(dtype=object)))
    return pa.array(values, from_pandas=True)
