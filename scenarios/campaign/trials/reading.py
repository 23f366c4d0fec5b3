"""Type the columns of opened trial files, going on past problems wherever that can be done."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from learners.contract import Trial
from scenarios.campaign.errors import Problems
from scenarios.campaign.rows import History, Rows
from scenarios.campaign.spec import Campaign
from scenarios.campaign.tables.cells import Column
from scenarios.campaign.tables.extras import ROLES, extra_jobs, frame_of, text_series
from scenarios.campaign.tables.features import Record, SendDate, Values, learn_feature
from scenarios.campaign.tables.ids import hash_ids, read_ids, row_numbers
from scenarios.campaign.tables.labels import categorical
from scenarios.campaign.tables.remarks import review, tally_of
from scenarios.campaign.tables.spelling import counted, quoted
from scenarios.campaign.trials import assignment, outcomes
from scenarios.campaign.trials.arms import find_arms, match_arms
from scenarios.campaign.trials.columns import declared_kind
from scenarios.campaign.trials.files import TrialFile
from scenarios.campaign.trials.screening import Screen

_ROWS_WORTH_THREADS = 50_000
# For a date in `adjust_for`, where only the differences between rows matter.
_ANY_DAY = date(2200, 1, 1)


class Reading:
    """With `known_arms`, the files are results, which need not hold every arm."""

    def __init__(
        self,
        campaign: Campaign,
        files: Sequence[TrialFile],
        problems: Problems,
        known_arms: Sequence[str] = (),
    ) -> None:
        self.campaign, self.data, self.files = campaign, campaign.data, files
        self.problems, self.known_arms = problems, tuple(known_arms)
        self.source = ", ".join(file.block.source for file in files)
        is_long = sum(len(file.block) for file in files) > _ROWS_WORTH_THREADS
        self.threads = pa.cpu_count() if is_long else 1
        self.outcomes = self._read_outcomes()
        self.blocks = [table.block for table in self.outcomes] or [file.block for file in files]
        self.arm = np.empty(0, dtype=np.intp)
        self.arms: tuple[str, ...] = ()  # none if they can't be read
        if self.outcomes:
            with problems.gathering():
                self.arm, self.arms = self._read_arms()

    def history(self) -> History:
        read = self.problems.run(self._jobs(), self.threads)
        if not self.arms:
            self.problems.raise_any()
        ids, id_hash, customers = read.get(("rows", "ids"), (None, None, None))
        trial = self._trial(read, customers)
        screen = Screen(trial, self.source)
        id_like = screen.features(ids if self._has(self.data.id) else None, self.problems)
        self.problems.raise_any()
        trial = replace(trial, features=trial.features.drop(columns=id_like))
        screen.unused([(f.unused, t.kept) for f, t in zip(self.files, self.outcomes, strict=True)])
        warnings = (
            *review(None, map(tally_of, self.blocks)),
            *self._doubts(trial),
            *screen.warnings,
        )
        # A limit's or money term's column that the history can't fill is simply left out.
        extras = Problems().run(extra_jobs(self.campaign, self.blocks), self.threads)
        numbers, labels, flags, keep = (frame_of(extras, role, len(ids)) for role in ROLES)
        return History(
            trial,
            Rows(ids, trial.features, numbers, labels, flags, keep, id_hash),
            read.get(("rows", "discount_paid")),
            warnings,
            schema={
                "features": {name: read["features", name][1] for name in trial.features},
                "notation": asdict(self.blocks[0].notation) | {"missing": self.data.missing},
            },
            dropped=dict(sum((block.dropped for block in self.blocks), Counter[str]())),
        )

    def _trial(self, read: Mapping[tuple[str, str], Any], customers: np.ndarray | None) -> Trial:
        typed = {key: found[0] for key, found in read.items() if key[0] != "rows"}
        if not self.known_arms:
            self.problems.add(*outcomes.flat_outcomes(self.outcomes, self.data, self.source))
        return Trial(
            frame_of(typed, "features", len(self.arm)),
            self.arm,
            self.arms,
            *outcomes.pooled(self.outcomes, self.data),
            weight=read.get(("rows", "weight")),
            cluster=assignment.clusters(read.get(("rows", "cluster")), customers),
            propensity=read.get(("rows", "propensity")),
            adjust=self._with_campaign(frame_of(typed, "adjust", len(self.arm))),
            terms={
                arm: offer.terms for arm, offer in self.campaign.offers.items() if arm in self.arms
            },
        )

    def _has(self, *names: str | None) -> bool:
        return all(name is not None and name in f.block for name in names for f in self.files)

    def _read_outcomes(self) -> list[outcomes.Outcomes]:
        """One for each file, or none if some file's can't be read."""
        data, offers = self.data, self.known_arms or self.campaign.offers
        named = [name for name in (data.conversion, data.revenue) if name]
        if not named or not self._has(data.treatment, *named):
            return []
        jobs = {
            number: partial(outcomes.read_outcomes, file.block, data, offers, self.threads)
            for number, file in enumerate(self.files)
        }
        read = self.problems.run(jobs)
        return list(read.values()) if len(read) == len(jobs) else []

    def _read_arms(self) -> tuple[np.ndarray, tuple[str, ...]]:
        if self.known_arms:
            column = self.blocks[0][self.data.treatment]
            return match_arms(column, self.outcomes[0].arm, self.known_arms), self.known_arms
        place = f"{self.source}, column {quoted(self.data.treatment)}"
        spellings = [table.arm for table in self.outcomes]
        return find_arms(spellings, self.data.control, self.campaign.offers, place)

    def _jobs(self) -> dict[tuple[str, str], Callable[[], Any]]:
        data = self.data
        jobs: dict[tuple[str, str], Callable[[], Any]] = {("rows", "ids"): self._ids}
        for name in filter(self._has, data.features):
            jobs["features", name] = partial(self._feature, name, data.history_dates)
        for name in filter(self._has, data.adjust_for):
            jobs["adjust", name] = partial(self._feature, name, [_ANY_DAY] * len(self.blocks))
        readers = {
            "weight": assignment.read_weights,
            "cluster": assignment.cluster_hashes,
            "discount_paid": outcomes.read_discounts,
        }
        for key, reader in readers.items():
            if self._has(name := getattr(data, key)):
                jobs["rows", key] = partial(self._pooled, reader, name)
        if data.propensity and self.arms and self._has(*data.propensity_columns):
            jobs["rows", "propensity"] = partial(self._propensity, data.propensity)
        return jobs

    def _pooled(self, reader: Callable[[Column], np.ndarray], name: str) -> np.ndarray:
        return np.concatenate([reader(block[name]) for block in self.blocks])

    def _feature(self, name: str, days: Sequence[date | str | None]) -> tuple[Values, Record]:
        columns = [block[name] for block in self.blocks]
        dates = [SendDate(day, "history_date") for day in days]
        return learn_feature(columns, declared_kind(self.data, name), dates)

    def _ids(self) -> tuple[pd.Series, np.ndarray, np.ndarray | None]:
        """The ids, their hashes and, if any comes twice, a code for each customer."""
        name = self.data.id if self._has(self.data.id) else None
        texts = [read_ids(block[name]) for block in self.blocks] if name else self._row_numbers()
        hashes = np.concatenate([hash_ids(text) for text in texts])
        return text_series(texts), hashes, assignment.customer_codes(hashes) if name else None

    def _row_numbers(self) -> list[pa.ChunkedArray]:
        """Incomplete rows count too, as they do when the history is its own customer list."""
        sizes = [len(file.block) for file in self.files]
        texts = [row_numbers(sum(sizes[:number]), size) for number, size in enumerate(sizes)]
        for number, table in enumerate(self.outcomes):
            if len(table.block) < sizes[number]:
                texts[number] = texts[number].take(table.kept)
        return texts

    def _propensity(self, named: str | Mapping[str, str]) -> np.ndarray:
        by_file = np.split(self.arm, np.cumsum([len(block) for block in self.blocks])[:-1])
        return np.concatenate(
            [
                assignment.read_propensity(block, named, arm, self.arms)
                for block, arm in zip(self.blocks, by_file, strict=True)
            ]
        )

    def _with_campaign(self, adjust: pd.DataFrame) -> pd.DataFrame | None:
        if len(self.blocks) > 1:
            codes = np.repeat(np.arange(len(self.blocks)), [len(block) for block in self.blocks])
            name = "campaign"
            while name in adjust or name in self.data.features:
                name += "_file"
            adjust[name] = categorical(codes, [str(n + 1) for n in range(len(self.blocks))])
        return adjust if len(adjust.columns) else None

    def _doubts(self, trial: Trial) -> Iterator[str]:
        data = self.data
        if data.id and not self._has(data.id):
            yield (
                f"{self.source} has no column {quoted(data.id)}, so each of its rows counts as "
                "another customer."
            )
        if not (data.conversion and data.revenue) or trial.revenue is None or data.lower_is_better:
            return
        if stray := int(((trial.revenue > 0) & (trial.conversion == 0)).sum()):
            yield (
                f"{self.source}: {counted(stray, 'row')} with {quoted(data.revenue)} above 0 but "
                "no conversion. Both are used as they are. Check that they describe the same sales."
            )
