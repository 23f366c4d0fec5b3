"""Read the customer list part by part, the way that the history was read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from scenarios.campaign.data_spec import Source
from scenarios.campaign.errors import InputError, Problems
from scenarios.campaign.extras import ROLES, extra_columns, extra_jobs, frame_of, text_series
from scenarios.campaign.remarks import review, tally_of
from scenarios.campaign.rows import Rows, Schema
from scenarios.campaign.spec import Campaign, Learner
from scenarios.campaign.tables.cells import Block, Notation
from scenarios.campaign.tables.features import CampaignDate, apply_feature, learn_feature, scale_of
from scenarios.campaign.tables.ids import hash_ids, read_ids, repeated_hashes, row_numbers
from scenarios.campaign.tables.sources import notation_of, open_table, with_notation
from scenarios.campaign.tables.spelling import counted, quoted
from scenarios.campaign.tables.table import Part, Table, split
from scenarios.campaign.trial_columns import declared_kind

__all__ = ["check_distinct", "customer_parts", "review"]


@dataclass(frozen=True)
class _Loader:
    part: Part
    campaign: Campaign
    records: Mapping[str, Any]  # the schema's features
    notation: Notation
    day: CampaignDate
    day_key: str

    def block(self) -> Block:
        # Notes start afresh, so that loading a part twice counts nothing twice.
        block = self.part.load()
        return replace(with_notation(block.take(slice(None)), self.notation), dropped=block.dropped)

    def ids(self, block: Block) -> Any:
        name = self.campaign.data.id
        return read_ids(block[name]) if name else row_numbers(self.part.first, len(block))

    def __call__(self) -> Rows:
        block, problems = self.block(), Problems()
        jobs: dict[tuple[str, str], Callable[[], Any]] = {("rows", "ids"): partial(self.ids, block)}
        jobs |= {("features", name): partial(self._feature, block, name) for name in self.records}
        read = problems.run(jobs | extra_jobs(self.campaign, [block]))
        problems.raise_any()
        scales = {
            name: scale_of(read["features", name])
            for name, record in self.records.items()
            if "scale" in record
        }
        frames = (frame_of(read, role, len(block)) for role in ("features", *ROLES))
        ids = read["rows", "ids"]
        return Rows(text_series([ids]), *frames, hash_ids(ids), tally_of(block, scales))

    def _feature(self, block: Block, name: str) -> Any:
        return apply_feature(block[name], self.records[name], self.day, self.day_key)


def customer_parts(
    campaign: Campaign, schema: Schema | None, source: Source | None = None
) -> Iterator[Callable[[], Rows]]:
    """Picklable loaders, in the list's order. With no schema, the first part types the features."""
    return _loaders(campaign, schema, source)


def check_distinct(
    campaign: Campaign, hashes: Sequence[np.ndarray], source: Source | None = None
) -> None:
    """Refuse a list with an id twice. It is read again only to name that id."""
    if not campaign.data.id:
        return
    repeated = repeated_hashes(np.concatenate(hashes))
    if not len(repeated):
        return
    rows: dict[str, list[int]] = {}
    for loader in _loaders(campaign, {"features": {}, "notation": {}}, source):
        block = loader.block()
        ids = loader.ids(block)
        places = np.flatnonzero(np.isin(hash_ids(ids), repeated[:1000]))
        for text, row in zip(
            ids.take(places).to_pylist(), block.rows[places].tolist(), strict=True
        ):
            rows.setdefault(text, []).append(row)
    if twice := [(text, found) for text, found in rows.items() if len(found) > 1]:
        examples = ", ".join(f"{quoted(text)} in rows {r[0]} and {r[1]}" for text, r in twice[:3])
        raise InputError(
            f"{block.source}, column {quoted(campaign.data.id)}: {counted(len(repeated), 'id')} "
            f"more than once ({examples}). Keep one row for each customer."
        )


def _loaders(campaign: Campaign, schema: Schema | None, source: Source | None) -> Iterator[_Loader]:
    data = campaign.data
    source = data.customers if source is None else source
    if source is None and not data.histories:
        raise InputError("data.customers is missing. Name the file of the customers to plan for.")
    features = list(schema["features"]) if schema else data.features
    wanted = dict.fromkeys(features, "data.features") | extra_columns(campaign)
    wanted |= {data.id: "data.id"} if data.id else {}
    mark = schema["notation"].get("likely_decimal") if schema else None
    # A loader may travel to another process, which needs neither the tables nor the estimator.
    light = data.model_copy(update={"history": None, "customers": None})
    portable = campaign.model_copy(update={"data": light, "model": Learner()})
    records = schema["features"] if schema else None
    lists = _own_rows(campaign, wanted) if source is None else _listed(campaign, wanted, source)
    count = 0
    for table, parts, day, day_key in lists:
        for part in parts:
            loader = _Loader(part, portable, {}, notation_of(table, data, mark), day, day_key)
            if records is None:
                records = _learn_records(loader, features)
            count += part.size
            if part.size:
                yield replace(loader, records=records)
    if not count:
        raise InputError(f"{table.name} has a header but no rows. Export it again.")


_List = tuple[Table, Iterator[Part], CampaignDate, str]


def _listed(campaign: Campaign, wanted: dict[str, str], source: Source) -> Iterator[_List]:
    day = campaign.data.customers_date
    table, positions = _open(campaign, source, "customers", wanted, day, "customers_date")
    yield table, table.parts(positions), day, "customers_date"


def _own_rows(campaign: Campaign, wanted: dict[str, str]) -> Iterator[_List]:
    """The history's customers. Of several rows with one id, the last stands for the customer."""
    data = campaign.data
    key = "history_date" if data.customers_date is None else "customers_date"
    days = [data.customers_date or day for day in data.history_dates]
    opened = [
        _open(campaign, source, "history", wanted, day, key)
        for source, day in zip(data.histories, days, strict=True)
    ]
    blocks = [table.read(positions) for table, positions in opened]
    if data.id:
        hashes = np.concatenate([hash_ids(read_ids(block[data.id])) for block in blocks])
        earlier = pd.Index(hashes).duplicated(keep="last")
        by_file = np.split(earlier, np.cumsum([len(block) for block in blocks])[:-1])
        blocks = [b.without(np.flatnonzero(e)) for b, e in zip(blocks, by_file, strict=True)]
    first = 0
    for (table, _), block, day in zip(opened, blocks, days, strict=True):
        yield table, split(block, first), day, key
        first += len(block)


def _open(
    campaign: Campaign,
    source: Source,
    role: str,
    wanted: dict[str, str],
    day: CampaignDate,
    key: str,
) -> tuple[Table, dict[str, int]]:
    wanted = wanted | ({day: f"data.{key}"} if isinstance(day, str) else {})
    table, problems = open_table(source, campaign.data, role, wanted), Problems()
    positions = table.find(wanted, problems)
    problems.raise_any()
    # Some column must be read to count the rows.
    return table, positions or {"": 0}


def _learn_records(loader: _Loader, features: Sequence[str]) -> dict[str, Any]:
    block, problems = loader.block(), Problems()

    def record(name: str) -> Any:
        kind = declared_kind(loader.campaign.data, name)
        return learn_feature([block[name]], kind, [loader.day], loader.day_key)[1]

    records = problems.run({name: partial(record, name) for name in features})
    problems.raise_any()
    return records
