"""Rows, predictions and splits as the columns of a stored Parquet file, named `group/name`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from learners.contract import Predictions, Response, Split
from scenarios.campaign.rows import Rows

Columns = dict[str, Any]
_ROWS_AT_ONCE = 500_000
_ROLES = ("features", "numbers", "labels", "flags", "keep")
_SPLIT_ARRAYS = ("fold", "propensity", "fitted_conversion", "fitted_revenue")


def write_columns(path: Path, columns: Columns) -> None:
    """Frames become `group/name`, and matrices `group/0`, `group/1`. None is left out."""
    flat: Columns = {}
    for group, values in columns.items():
        if isinstance(values, pd.DataFrame):
            flat |= {f"{group}/{name}": pa.array(column) for name, column in values.items()}
        elif values is not None and values.ndim == 2:
            flat |= {f"{group}/{k}": column for k, column in enumerate(values.T)}
        elif values is not None:
            flat[group] = pa.array(values)

    def rows_from(start: int, count: int) -> pa.Table:
        return pa.table({name: column[start : start + count] for name, column in flat.items()})

    schema = rows_from(0, 0).schema
    labels = [field.name for field in schema if pa.types.is_dictionary(field.type)]
    path.parent.mkdir(exist_ok=True)
    with pq.ParquetWriter(
        path, schema, use_dictionary=labels, write_statistics=False, compression="lz4"
    ) as writer:
        # A matrix's columns are copied to be written, so a long history goes in pieces.
        for start in range(0, max(map(len, flat.values())), _ROWS_AT_ONCE):
            writer.write_table(rows_from(start, _ROWS_AT_ONCE))


class StoredColumns:
    def __init__(self, path: Path, features: bool = True) -> None:
        with pq.ParquetFile(path) as file:
            names = [
                n for n in file.schema_arrow.names if features or not n.startswith("features/")
            ]
            self._table = file.read(names)

    def frame(self, group: str) -> pd.DataFrame:
        columns = {
            name.removeprefix(f"{group}/"): self._table[name].to_pandas()
            for name in self._table.column_names
            if name.startswith(f"{group}/")
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self._table)), copy=False)

    def array(self, group: str) -> Any:
        """A vector, a matrix, or None where the group is absent."""
        if group in self._table.column_names:
            return self._table[group].to_numpy()
        names = [name for name in self._table.column_names if name.startswith(f"{group}/")]
        return np.column_stack([self._table[n].to_numpy() for n in names]) if names else None

    def rows(self) -> Rows:
        frames = {role: self.frame(role) for role in _ROLES}
        return Rows(self._table["id"].to_pandas(), **frames, id_hash=self.array("id_hash"))

    def predictions(self, prefix: str = "") -> Predictions:
        def response(outcome: str) -> Response | None:
            parts = [self.array(f"{prefix}{outcome}.{x}") for x in ("baseline", "effect", "error")]
            return None if parts[0] is None else Response(*parts)

        supported = self.array(f"{prefix}supported")
        return Predictions(response("conversion"), response("revenue"), supported)

    def split(self, prefix: str) -> Split:
        return Split(
            predictions=self.predictions(prefix),
            **{name: self.array(prefix + name) for name in _SPLIT_ARRAYS},
        )


def row_columns(rows: Rows) -> Columns:
    return {"id": rows.ids, "id_hash": rows.id_hash} | {
        role: getattr(rows, role) for role in _ROLES
    }


def prediction_columns(predictions: Predictions, prefix: str = "") -> Columns:
    return {f"{prefix}supported": predictions.supported} | {
        f"{prefix}{outcome}.{part}": getattr(response, part)
        for outcome in ("conversion", "revenue")
        if (response := getattr(predictions, outcome))
        for part in ("baseline", "effect", "error")
    }


def split_columns(split: Split, prefix: str) -> Columns:
    arrays = {prefix + name: getattr(split, name) for name in _SPLIT_ARRAYS}
    return arrays | prediction_columns(split.predictions, prefix)
