"""Read past campaigns, or the results of a later one, into one checked trial."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from scenarios.campaign.data_spec import Source
from scenarios.campaign.errors import InputError, Problems
from scenarios.campaign.rows import ROW_ID, History
from scenarios.campaign.spec import Campaign
from scenarios.campaign.tables.extras import extra_columns
from scenarios.campaign.tables.features import SendDate
from scenarios.campaign.trials.columns import check_limits, data_problems, trial_columns
from scenarios.campaign.trials.files import TrialFile, Wanted
from scenarios.campaign.trials.reading import Reading

_OUR_PROPENSITY = "probability"  # as targets.csv calls it


def read_history(campaign: Campaign, search_unused: bool = True) -> History:
    """Raises one InputError with every problem that can be seen at once."""
    data, problems = campaign.data, Problems()
    if not data.histories:
        raise InputError("data.history is missing. Name the file of a past campaign.")
    check_limits(data, campaign.offers)
    problems.add(*data_problems(data, campaign.offers))
    required, optional = trial_columns(data), extra_columns(campaign)
    if data.id and data.customers is not None:
        optional[data.id] = required.pop(data.id)
    files = []
    for number, (source, day) in enumerate(zip(data.histories, data.history_dates, strict=True), 1):
        dated = required | SendDate(day, "history_date").columns
        wanted = Wanted(dated, optional, unused=search_unused and data.propensity is None)
        with problems.gathering():
            file = TrialFile.open(source, data, "history", wanted, problems)
            if len(data.histories) > 1 and isinstance(source, pd.DataFrame):
                name = f"history DataFrame {number}"
                file = replace(file, block=replace(file.block, source=name))
            files.append(file)
    if len(files) < len(data.histories):
        problems.raise_any()
    return Reading(campaign, files, problems).history()


def read_results(campaign: Campaign, source: Source, arms: Sequence[str]) -> History:
    """A later trial in the history's columns. It needs no features, and may lack some arms."""
    bare: dict[str, Any] = {"features": [], "adjust_for": [], "keep": [], "history_date": None}
    data = campaign.data.model_copy(update=bare | {"id": campaign.data.id or ROW_ID})
    columns, problems = trial_columns(data), Problems()
    needed = (data.id, data.treatment, data.conversion, data.revenue)
    required = {name: key for name, key in columns.items() if name in needed}
    if campaign.data.id is None:
        required[ROW_ID] = "the target list"
    wanted = Wanted(required, columns | {_OUR_PROPENSITY: ""})
    file = TrialFile.open(source, data, "results", wanted, problems)
    if not data.propensity or not all(name in file.block for name in data.propensity_columns):
        ours = _OUR_PROPENSITY if _OUR_PROPENSITY in file.block else None
        data = data.model_copy(update={"propensity": ours})
    return Reading(campaign.model_copy(update={"data": data}), [file], problems, arms).history()
