"""Read the customer list part by part, the way that the history was read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from scenarios.campaign.data_spec import Data, Source
from scenarios.campaign.errors import InputError, Problems
from scenarios.campaign.rows import Rows, Schema
from scenarios.campaign.spec import Campaign, Learner
from scenarios.campaign.tables.cells import Block, Notation
from scenarios.campaign.tables.extras import ROLES, extra_columns, extra_jobs, frame_of, text_series
from scenarios.campaign.tables.features import (
    SendDate,
    apply_feature,
    learn_feature,
    scales_of,
)
from scenarios.campaign.tables.ids import hash_ids, read_ids, repeated_hashes, row_numbers
from scenarios.campaign.tables.remarks import review, tally_of
from scenarios.campaign.tables.sources import notation_of, open_table
from scenarios.campaign.tables.spelling import counted, quoted
from scenarios.campaign.tables.table import Part, Table, split
from scenarios.campaign.trials.columns import declared_kind

__all__ = ["check_distinct", "customer_parts", "id_hashes", "review"]

_REPEATS_TO_NAME = 1000
_NO_FEATURES: Schema = {"features": {}, "notation": {}}


@dataclass(frozen=True)
class _Loader:
    part: Part
    campaign: Campaign
    records: Mapping[str, Any]  # the schema's features
    notation: Notation
    sent: SendDate

    def __call__(self) -> Rows:
        block, problems = self.block(), Problems()
        jobs: dict[tuple[str, str], Callable[[], Any]] = {("rows", "ids"): partial(self.ids, block)}
        for name in filter(block.__contains__, self.records):
            jobs["features", name] = partial(self._feature, block, name)
        read = problems.run(jobs | extra_jobs(self.campaign, [block]))
        problems.raise_any()
        features, numbers, labels, flags, keep = (
            frame_of(read, role, len(block)) for role in ("features", *ROLES)
        )
        ids, tally = read["rows", "ids"], tally_of(block, scales_of(features, self.records))
        return Rows(
            text_series([ids]), features, numbers, labels, flags, keep, hash_ids(ids), tally
        )

    def block(self) -> Block:
        return self.part.load().written_in(self.notation)

    def ids(self, block: Block) -> pa.ChunkedArray:
        name = self.campaign.data.id
        if name and name in block:
            return read_ids(block[name])
        return row_numbers(self.part.first, len(block))

    def learn_records(self, features: Sequence[str], problems: Problems) -> dict[str, Any]:
        block = self.block()

        def record(name: str) -> Any:
            kind = declared_kind(self.campaign.data, name)
            return learn_feature([block[name]], kind, [self.sent])[1]

        return problems.run({name: partial(record, name) for name in features if name in block})

    def _feature(self, block: Block, name: str) -> Any:
        return apply_feature(block[name], self.records[name], self.sent)


def customer_parts(
    campaign: Campaign, schema: Schema | None, source: Source | None = None
) -> Iterator[Callable[[], Rows]]:
    """Picklable loaders, in the list's order. With no schema, the first part types the features."""
    return _loaders(campaign, schema, source)


def id_hashes(campaign: Campaign) -> list[np.ndarray]:
    """Each part's `id_hash` alone, for a list whose other columns can't be read."""
    return [
        hash_ids(loader.ids(loader.block())) for loader in _loaders(campaign, _NO_FEATURES, None)
    ]


def check_distinct(
    campaign: Campaign, hashes: Sequence[np.ndarray], source: Source | None = None
) -> None:
    """Refuse a list with an id twice. It is read again only to name that id."""
    if not campaign.data.id or not hashes:
        return
    repeated = repeated_hashes(hashes)
    if not len(repeated):
        return
    rows: dict[str, list[int]] = {}
    for loader in _loaders(campaign, _NO_FEATURES, source):
        block = loader.block()
        ids = loader.ids(block)
        places = np.flatnonzero(np.isin(hash_ids(ids), repeated[:_REPEATS_TO_NAME]))
        for text, row in zip(ids.take(places).to_pylist(), block.rows[places], strict=True):
            rows.setdefault(text, []).append(row)
    if twice := [(text, found) for text, found in rows.items() if len(found) > 1]:
        examples = ", ".join(f"{quoted(text)} in rows {r[0]} and {r[1]}" for text, r in twice[:3])
        raise InputError(
            f"{block.source}, column {quoted(campaign.data.id)}: {counted(len(repeated), 'id')} "
            f"more than once ({examples}). Keep one row for each customer."
        )


def _loaders(campaign: Campaign, schema: Schema | None, source: Source | None) -> Iterator[_Loader]:
    data, problems = campaign.data, Problems()
    source = data.customers if source is None else source
    records = schema["features"] if schema else None
    wanted = dict.fromkeys(data.features if records is None else records, "data.features")
    wanted |= extra_columns(campaign) | ({data.id: "data.id"} if data.id else {})
    earlier = schema["notation"] if schema else None
    # A loader may travel to another process, which needs neither the tables nor the estimator.
    light = data.model_copy(update={"history": None, "customers": None})
    portable = campaign.model_copy(update={"data": light, "model": Learner()})
    if source is None:
        lists = _own_rows(data, wanted, problems)
    else:
        sent = SendDate(data.customers_date, "customers_date")
        table = open_table(source, data, "customers", wanted | sent.columns)
        lists = [(table, table.parts(_find(table, wanted | sent.columns, problems)), sent)]
    count = 0
    for table, parts, sent in lists:
        for part in filter(lambda part: part.size, parts):
            loader = _Loader(part, portable, {}, notation_of(table, data, earlier), sent)
            if records is None:
                records = loader.learn_records(data.features, problems)
            loader = replace(loader, records=records)
            if problems.found:
                problems.run({"the columns that are there": loader})
                problems.raise_any()
            count += part.size
            yield loader
    if not count:
        raise InputError(*problems.found, table.no_rows)


def _own_rows(
    data: Data, wanted: dict[str, str], problems: Problems
) -> list[tuple[Table, Iterator[Part], SendDate]]:
    """The history's customers. Of several rows with one id, the last stands for the customer."""
    if not data.histories:
        raise InputError("data.customers is missing. Name the file of the customers to plan for.")
    tables, blocks, dates = [], [], []
    for source, day in zip(data.histories, data.history_dates, strict=True):
        key = "history_date" if data.customers_date is None else "customers_date"
        dates.append(sent := SendDate(data.customers_date or day, key))
        tables.append(table := open_table(source, data, "history", wanted | sent.columns))
        blocks.append(table.read(_find(table, wanted | sent.columns, problems)))
    problems.raise_any()
    if data.id:
        hashes = np.concatenate([hash_ids(read_ids(block[data.id])) for block in blocks])
        earlier = pd.Index(hashes).duplicated(keep="last")
        by_file = np.split(earlier, np.cumsum([len(block) for block in blocks])[:-1])
        blocks = [b.without(np.flatnonzero(e)) for b, e in zip(blocks, by_file, strict=True)]
    firsts = np.cumsum([0, *map(len, blocks)]).tolist()
    return list(zip(tables, map(split, blocks, firsts[:-1], strict=True), dates, strict=True))


def _find(table: Table, wanted: Mapping[str, str], problems: Problems) -> dict[str, int]:
    # Some column must be read to count the rows.
    return table.find(wanted, problems) or {"": 0}
