"""Screens a trial's features for leaks, and its other columns for signs of a biased assignment."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from learners.contract import Trial
from scenarios.campaign.errors import InputError, Problems
from scenarios.campaign.tables.cells import Block
from scenarios.campaign.tables.features import Values, loose_values
from scenarios.campaign.tables.spelling import listed, quoted
from scenarios.campaign.trials.leakage import Sample, is_id

# A campaign with a control of 1% comes close to mirroring the arm, and is sound.
_EXACTLY = 0.9999


class Screen:
    def __init__(self, trial: Trial, source: str) -> None:
        self.trial, self.source = trial, source
        self.sample = Sample.of(trial.arm, trial.conversion, trial.revenue)
        self.warnings: list[str] = []

    def features(self, ids: pd.Series | None, problems: Problems) -> list[str]:
        """Refuses the arm and the outcome in disguise. Returns the ids in disguise."""
        id_like = []
        for name, column in self.trial.features.items():
            place, values = f"{self.source}, column {quoted(str(name))}", _values(column)
            compared = self.sample.compare(values[self.sample.rows])
            if disguise := compared.disguise():
                problems.add(
                    f"{place} gives away the {disguise}. Remove it from data.features: only what "
                    "was known before sending, and left each arm a chance, can be used."
                )
            elif is_id(values, self.sample.rows, ids):
                id_like.append(str(name))
                self.warnings.append(
                    f"{place} names or numbers the rows, as an id does, so it is not used."
                )
            elif compared.comes_with_outcome() and compared.predicts_arm():
                self.warnings.append(
                    f"{place} differs between arms, and some of its values never convert, as "
                    "with a visit or a click. If it was recorded after sending, the effects will "
                    "be wrong: remove it from data.features."
                )
            elif compared.is_flat_in(0):
                self.warnings.append(
                    f"{place} varies only among those who got an offer. If it describes the offer, "
                    "or was recorded after sending, remove it from data.features."
                )
        for name, column in () if self.trial.adjust is None else self.trial.adjust.items():
            compared = self.sample.compare(_values(column)[self.sample.rows])
            if disguise := compared.disguise(_EXACTLY):
                problems.add(
                    f"{self.source}: {quoted(str(name))} gives away the {disguise}, so its own "
                    "effect can't be told from an offer's. Each campaign, and each value of a "
                    "column in data.adjust_for, needs rows of more than one arm."
                )
        return id_like

    def unused(self, files: Sequence[tuple[Block, np.ndarray | slice]]) -> None:
        """Each file's other columns come with the positions of the rows that the trial kept."""
        trial, rows = self.trial, slice(0, 0)
        for block, kept in files:
            rows = slice(
                rows.stop, rows.stop + (len(block) if isinstance(kept, slice) else len(kept))
            )
            if not block.table.num_columns:
                continue
            outcomes = (None if y is None else y[rows] for y in (trial.conversion, trial.revenue))
            sample = self.sample if len(files) == 1 else Sample.of(trial.arm[rows], *outcomes)
            drawn = block.take(np.arange(len(block))[kept][sample.rows])
            if names := [n for n in drawn.table.column_names if _biases(sample, drawn, n)]:
                self.warnings.append(
                    f"{block.source}: the arms' shares differ with {listed(names)}, which the spec "
                    "does not use. If that was known before sending and does not just describe the "
                    "offer, list it under `adjust_for` in [data], or its influence will pass for "
                    "the offers' effect."
                )


def _biases(sample: Sample, drawn: Block, name: str) -> bool:
    try:
        compared = sample.compare(loose_values(drawn[name]))
    except InputError:
        return False
    return compared.predicts_arm() and not (compared.disguise() or compared.comes_with_outcome())


def _values(column: pd.Series) -> Values:
    return column.array if isinstance(column.dtype, pd.CategoricalDtype) else column.to_numpy()
