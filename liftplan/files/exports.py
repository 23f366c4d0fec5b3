"""The files that users read: target lists and effects, written part by part."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from liftplan.files.writers import (
    AnyTable,
    CsvWriter,
    ParquetWriter,
    PerOfferWriter,
    Writer,
    XlsxWriter,
)
from optimizer.blocks import Workers
from scenarios.campaign.offers import Menu
from scenarios.planning.scored import Part
from scenarios.planning.targets import Decision, effect_table, target_table

APOSTROPHES = (
    "Some cells of {csv} start with an apostrophe, so that a spreadsheet does not run them as "
    "formulas. {parquet} has them exactly."
)


def write_targets(
    folder: Path,
    tables: Callable[[], Iterable[pa.Table]],
    forms: Sequence[str],
    offers: Sequence[str],
    rows: int,
) -> list[str]:
    """targets.csv and the other `forms`. Returns warnings."""
    with ExitStack() as files:
        csv = files.enter_context(CsvWriter(folder / "targets.csv"))
        writers: list[Writer] = [csv]
        if "parquet" in forms:
            writers.append(files.enter_context(ParquetWriter(folder / "targets.parquet")))
        if "xlsx" in forms:
            writers.append(files.enter_context(XlsxWriter(folder / "targets.xlsx", rows)))
        if "per_offer" in forms:
            writers.append(files.enter_context(PerOfferWriter(folder / "by_offer", offers)))
        for table in tables():
            for writer in writers:
                writer.write(table)
    if not csv.changed:
        return []
    if "parquet" not in forms:
        write_parquet(folder / "targets.parquet", tables())
    return [APOSTROPHES.format(csv="targets.csv", parquet="targets.parquet")]


def write_parquet(path: Path, tables: Iterable[AnyTable]) -> None:
    with ParquetWriter(path) as writer:
        for table in tables:
            writer.write(table)


def write_effects(path: Path, tables: Iterable[pa.Table]) -> None:
    """The largest file by far. Its labels are coded on disk, but read back as plain text."""
    with ExitStack() as files:
        writer = None
        for table in tables:
            coded = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
            writer = writer or files.enter_context(
                pq.ParquetWriter(
                    path,
                    table.schema,
                    use_dictionary=coded,
                    write_statistics=False,
                    store_schema=False,
                )
            )
            writer.write_table(table, row_group_size=len(table))


def write_partitions(
    folder: Path,
    decision: Decision,
    parts: Sequence[Part],
    choices: Sequence[Any],
    workers: Workers,
) -> None:
    """targets/ and effects/, one Parquet file for each part, written by whoever holds it."""
    for name in ("targets", "effects"):
        (folder / name).mkdir()
    workers.map(partial(_write_partition, folder, decision), parts, choices, range(len(parts)))


def targets_of(decision: Decision, part: Part, choice: np.ndarray) -> pa.Table:
    return target_table(decision, part.load(), choice)


def effects_of(menu: Menu, part: Part) -> pa.Table:
    return effect_table(menu, part.load(features=False))


def _write_partition(
    folder: Path, decision: Decision, part: Part, choice: np.ndarray, number: int
) -> None:
    name, scored = f"part-{number:05}.parquet", part.load()
    write_parquet(folder / "targets" / name, [target_table(decision, scored, choice)])
    write_effects(folder / "effects" / name, [effect_table(decision.menu, scored)])
