"""Read past campaigns into one checked trial."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from learners.contract import Trial
from scenarios.campaign import assignment, screening
from scenarios.campaign.data_spec import Data, Source
from scenarios.campaign.errors import InputError, Problems
from scenarios.campaign.extras import ROLES, extra_columns, extra_jobs, frame_of, text_series
from scenarios.campaign.outcomes import Outcomes, find_arms, match_arms, read_outcomes
from scenarios.campaign.remarks import review, tally_of
from scenarios.campaign.rows import ROW_ID, History, Rows
from scenarios.campaign.spec import Campaign
from scenarios.campaign.tables.bounds import MAX_FEATURES
from scenarios.campaign.tables.cells import Block
from scenarios.campaign.tables.features import SendDate, learn_feature
from scenarios.campaign.tables.ids import hash_ids, read_ids, row_numbers
from scenarios.campaign.tables.labels import categorical
from scenarios.campaign.tables.numbers import read_numbers
from scenarios.campaign.tables.sources import notation_of, open_table
from scenarios.campaign.tables.spelling import counted, name_key, quoted
from scenarios.campaign.trial_columns import data_problems, declared_kind, trial_columns

_ROWS_WORTH_THREADS = 50_000
_OUR_PROPENSITY = "probability"  # as targets.csv calls it
_ANY_DAY = date(2200, 1, 1)

Jobs = dict[tuple[str, str], Callable[[], Any]]


@dataclass(frozen=True)
class _Opened:
    """One file's rows, with the spec's columns under the spec's names."""

    block: Block
    unused: Block | None  # its other columns
    first: int  # the rows of earlier files


def read_history(campaign: Campaign, search_unused: bool = True) -> History:
    """Raises one InputError with every problem that can be seen at once."""
    data = campaign.data
    if not data.histories:
        raise InputError("data.history is missing. Name the file of a past campaign.")
    problems = Problems()
    problems.add(*data_problems(data, campaign.offers))
    if len(data.features) > MAX_FEATURES:
        problems.raise_any()
    optional = extra_columns(campaign) | ({data.id: "data.id"} if data.id else {})
    required = trial_columns(data)
    if data.id and data.customers is not None:
        del required[data.id]
    files: list[_Opened] = []
    for number, (source, day) in enumerate(zip(data.histories, data.history_dates, strict=True)):
        wanted = required | SendDate(day, "history_date").columns
        with problems.gathering():
            block, unused = _open(
                source, data, "history", wanted, optional, problems, search_unused
            )
            if len(data.histories) > 1 and isinstance(source, pd.DataFrame):
                block = replace(block, source=f"history DataFrame {number + 1}")
            files.append(_Opened(block, unused, sum(len(file.block) for file in files)))
    if len(files) < len(data.histories):
        problems.raise_any()
    return _Reading(campaign, files, problems).history()


def read_results(campaign: Campaign, source: Source, arms: Sequence[str]) -> History:
    """A later trial in the history's columns. It needs no features, and may lack some arms."""
    stripped = {
        "features": [],
        "adjust_for": [],
        "keep": [],
        "history_date": None,
        "history": source,
    }
    data = campaign.data.model_copy(update=stripped)
    required = {
        name: f"data.{key}"
        for key in ("treatment", "conversion", "revenue")
        if (name := getattr(data, key))
    }
    required[data.id or ROW_ID] = "data.id" if data.id else "the target list"
    optional = trial_columns(data) | {_OUR_PROPENSITY: ""}
    problems = Problems()
    block, _ = _open(source, data, "results", required, optional, problems, search_unused=False)
    problems.raise_any()
    logged = [name for name, key in optional.items() if key == "data.propensity"]
    present: dict[str, Any] = {
        key: None
        for key in ("cluster", "weight", "discount_paid")
        if getattr(data, key) not in block.table.column_names
    }
    if not logged or not all(name in block for name in logged):
        present["propensity"] = _OUR_PROPENSITY if _OUR_PROPENSITY in block else None
    data = data.model_copy(update=present | {"id": data.id or ROW_ID})
    campaign = campaign.model_copy(update={"data": data})
    return _Reading(campaign, [_Opened(block, None, 0)], problems, tuple(arms)).history()


def _open(
    source: Source,
    data: Data,
    role: str,
    required: Mapping[str, str],
    optional: Mapping[str, str],
    problems: Problems,
    search_unused: bool,
) -> tuple[Block, Block | None]:
    table = open_table(source, data, role, required)
    positions = table.find(required, problems)
    for name in optional:
        if (place := table.position(name)) is not None:
            positions[name] = place
    taken = {name_key(name) for name in (*positions, *required, "")}
    unused = {
        name: place
        for place, name in enumerate(table.header[:MAX_FEATURES])
        if search_unused and name_key(name) not in taken
    }
    block = table.read(positions | unused).written_in(notation_of(table, data))
    if not len(block):
        raise InputError(table.no_rows)
    used = replace(block, table=block.table.select(list(positions)))
    return used, replace(block, table=block.table.select(list(unused))) if unused else None


class _Reading:
    """Types the columns of opened files, going on past problems wherever it can."""

    def __init__(
        self,
        campaign: Campaign,
        files: Sequence[_Opened],
        problems: Problems,
        arms: tuple[str, ...] | None = None,
    ) -> None:
        self.campaign, self.data, self.files, self.problems = (
            campaign,
            campaign.data,
            files,
            problems,
        )
        self.known_arms = arms
        self.source = ", ".join(file.block.source for file in files)
        is_long = sum(len(file.block) for file in files) > _ROWS_WORTH_THREADS
        self.threads = pa.cpu_count() if is_long else 1
        self.outcomes = self._outcomes()
        self.blocks = [table.block for table in self.outcomes] or [file.block for file in files]

    def history(self) -> History:
        data, problems = self.data, self.problems
        arms: tuple[str, ...] = ()
        arm = np.empty(0, dtype=np.intp)
        with problems.gathering():
            if self.outcomes:
                arm, arms = self._arms()
        read = problems.run(self._jobs(arm, arms), self.threads)
        extras = Problems().run(extra_jobs(self.campaign, self.blocks), self.threads)
        if not arms:
            problems.raise_any()
        conversion, revenue = self._pooled_outcomes()
        count, (ids, id_hash) = len(arm), read.get(("rows", "ids"), (None, None))
        typed = {key: found[0] for key, found in read.items() if key[0] in ("features", "adjust")}
        trial = Trial(frame_of(typed, "features", count), arm, arms, conversion, revenue)
        trial = replace(trial, adjust=self._adjust(frame_of(typed, "adjust", count)))
        has_ids = self._has(data.id)
        screen = screening.Screen(trial, self.source)
        ids_in_disguise = screen.features(ids if has_ids else None, problems)
        problems.raise_any()
        trial = replace(
            trial,
            features=trial.features.drop(columns=ids_in_disguise),
            weight=read.get(("rows", "weight")),
            cluster=assignment.clusters(
                read.get(("rows", "cluster")), id_hash if has_ids else None
            ),
            propensity=read.get(("rows", "propensity")),
            terms={label: o.terms for label, o in self.campaign.offers.items() if label in arms},
        )
        if data.propensity is None:
            screen.unused(self._unused())
        schema = {
            "features": {name: read["features", name][1] for name in trial.features},
            "notation": asdict(self.blocks[0].notation) | {"missing": list(data.missing)},
        }
        rows = Rows(
            ids, trial.features, *(frame_of(extras, role, count) for role in ROLES), id_hash
        )
        warnings = [
            *review(None, map(tally_of, self.blocks)),
            *self._doubts(trial),
            *screen.warnings,
        ]
        dropped = sum((block.dropped for block in self.blocks), Counter[str]())
        paid = read.get(("rows", "discount_paid"))
        return History(trial, rows, paid, tuple(warnings), schema, dict(dropped))

    def _has(self, *names: str | None) -> bool:
        return all(name is not None and name in f.block for name in names for f in self.files)

    def _outcomes(self) -> list[Outcomes]:
        """Empty if they could not be read."""
        data, offers = self.data, self.known_arms or self.campaign.offers
        named = [name for name in (data.conversion, data.revenue) if name]
        if not named or not self._has(data.treatment, *named):
            return []
        jobs = {
            number: partial(read_outcomes, file.block, data, offers, self.threads)
            for number, file in enumerate(self.files)
        }
        read = list(self.problems.run(jobs).values())
        for table in read:
            if not len(table.block):
                self.problems.add(
                    f"{table.block.source} has no row with both an arm and an outcome. Check the export."
                )
        return read if len(read) == len(jobs) and all(len(table.block) for table in read) else []

    def _arms(self) -> tuple[np.ndarray, tuple[str, ...]]:
        if self.known_arms:
            return match_arms(self.outcomes[0], self.data, self.known_arms), self.known_arms
        place = f"{self.source}, column {quoted(self.data.treatment)}"
        return find_arms(self.outcomes, self.data, self.campaign.offers, place)

    def _jobs(self, arm: np.ndarray, arms: tuple[str, ...]) -> Jobs:
        data = self.data
        jobs: Jobs = {("rows", "ids"): self._ids}
        for role, names in (("features", data.features), ("adjust", data.adjust_for)):
            for name in names:
                if self._has(name):
                    jobs[role, name] = partial(self._feature, name, role)
        readers = {
            "weight": assignment.read_weights,
            "cluster": assignment.cluster_hashes,
            "discount_paid": _discounts_paid,
        }
        for key, reader in readers.items():
            if self._has(name := getattr(data, key)):
                jobs["rows", key] = partial(self._pooled, reader, name)
        logged = [name for name, key in trial_columns(data).items() if key == "data.propensity"]
        if data.propensity and arms and self._has(*logged):
            jobs["rows", "propensity"] = partial(self._propensity, data.propensity, arm, arms)
        return jobs

    def _pooled(self, reader: Callable[[Any], np.ndarray], name: str) -> np.ndarray:
        return np.concatenate([reader(block[name]) for block in self.blocks])

    def _feature(self, name: str, role: str) -> Any:
        columns = [block[name] for block in self.blocks]
        days: list[Any] = self.data.history_dates
        if role == "adjust":
            # Only differences between its rows matter, so any day will do to count from.
            days = [_ANY_DAY] * len(days)
        return learn_feature(
            columns, declared_kind(self.data, name), [SendDate(day, "history_date") for day in days]
        )

    def _ids(self) -> tuple[pd.Series, np.ndarray]:
        if self.data.id and self._has(self.data.id):
            texts = [read_ids(block[self.data.id]) for block in self.blocks]
        else:
            texts = [row_numbers(file.first, len(file.block)) for file in self.files]
            for number, table in enumerate(self.outcomes):
                if not isinstance(table.kept, slice):
                    texts[number] = texts[number].take(table.kept)
        return text_series(texts), np.concatenate([hash_ids(text) for text in texts])

    def _propensity(self, named: Any, arm: np.ndarray, arms: tuple[str, ...]) -> np.ndarray:
        by_file = np.split(arm, np.cumsum([len(block) for block in self.blocks])[:-1])
        return np.concatenate(
            [
                assignment.read_propensity(block, named, own, arms)
                for block, own in zip(self.blocks, by_file, strict=True)
            ]
        )

    def _pooled_outcomes(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        data, conversion, revenue = self.data, None, None
        if data.conversion:
            conversion = np.concatenate([table.conversion for table in self.outcomes])
        if data.revenue:
            revenue = np.concatenate([table.revenue for table in self.outcomes])
        for name, values in ((data.conversion, conversion), (data.revenue, revenue)):
            if name and values is not None and not self.known_arms and np.ptp(values) == 0:
                self.problems.add(
                    f"{self.source}, column {quoted(name)} is the same in every row, so no offer "
                    "can be seen to change it. Check the column, or use a longer history."
                )
        if revenue is not None and data.lower_is_better:
            return conversion, 0 - revenue
        if conversion is None and revenue is not None and _is_sales(revenue):
            conversion = (revenue > 0).astype(float)
        return conversion, revenue

    def _adjust(self, frame: pd.DataFrame) -> pd.DataFrame | None:
        if len(self.blocks) > 1:
            codes = np.repeat(np.arange(len(self.blocks)), [len(block) for block in self.blocks])
            name = "campaign"
            while name in frame or name in self.data.features:
                name += "_file"
            frame[name] = categorical(codes, [str(n + 1) for n in range(len(self.blocks))])
        return frame if len(frame.columns) else None

    def _unused(self) -> list[tuple[Block, int]]:
        """Each file's other columns, and where its rows start in the trial."""
        starts = np.cumsum([0, *map(len, self.blocks)]).tolist()
        return [
            (file.unused.take(table.kept), start)
            for file, table, start in zip(self.files, self.outcomes, starts, strict=False)
            if file.unused
        ]

    def _doubts(self, trial: Trial) -> list[str]:
        data, found = self.data, []
        if data.id and not self._has(data.id):
            found.append(
                f"{self.source} has no column {quoted(data.id)}, so each of its rows counts as "
                "another customer."
            )
        if data.conversion and trial.revenue is not None and not data.lower_is_better:
            if stray := int(((trial.revenue > 0) & (trial.conversion == 0)).sum()):
                found.append(
                    f"{self.source}: {counted(stray, 'row')} with {quoted(data.revenue or '')} "
                    "above 0 but no conversion. Both are used as they are. Check that the two "
                    "columns describe the same sales."
                )
        return found


def _is_sales(amounts: np.ndarray) -> bool:
    """Mostly zeros, and more sales than refunds."""
    return (amounts == 0).mean() > 0.5 and (amounts > 0).sum() > (amounts < 0).sum()


def _discounts_paid(column: Any) -> np.ndarray:
    paid = read_numbers(column)
    column.refuse(
        paid < 0, "a negative discount", "Write what the coupon cost as a positive amount"
    )
    return np.nan_to_num(paid)
