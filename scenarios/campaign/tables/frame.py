"""A pandas DataFrame."""

import numpy as np
import pandas as pd
import pyarrow as pa

from scenarios.campaign.tables.cells import Block, from_objects
from scenarios.campaign.tables.table import Positions, Table


class Frame(Table):
    """Every row counts, in order, so that results line up with the frame's index."""

    def __init__(self, frame: pd.DataFrame, name: str) -> None:
        self.frame, self.name = frame, name
        columns = [str(column) for column in frame.columns]
        self.levels = [
            level for level in frame.index.names if level is not None and str(level) not in columns
        ]
        self.header = columns + [str(level) for level in self.levels]

    def read(self, positions: Positions) -> Block:
        columns = {name: _cells(self._values(place)) for name, place in positions.items()}
        return Block(self.name, pa.table(columns), np.arange(1, len(self.frame) + 1))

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
