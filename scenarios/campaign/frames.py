"""The same typing and checks for a DataFrame and plain keyword arguments, with no spec."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from learners.contract import Trial
from scenarios.campaign.data_spec import Data
from scenarios.campaign.errors import InputError, Problems
from scenarios.campaign.history import read_history
from scenarios.campaign.rows import Schema
from scenarios.campaign.spec import Campaign
from scenarios.campaign.spec_errors import validated
from scenarios.campaign.tables.cells import Notation, as_text, object_text
from scenarios.campaign.tables.extras import frame_of
from scenarios.campaign.tables.features import SendDate, apply_feature, scales_of
from scenarios.campaign.tables.frame import Frame
from scenarios.campaign.tables.labels import read_answers
from scenarios.campaign.tables.numbers import Numerals
from scenarios.campaign.tables.remarks import review, tally_of
from scenarios.campaign.tables.sources import notation_of
from scenarios.campaign.tables.spelling import label_key


def trial_from_frame(
    frame: pd.DataFrame,
    *,
    treatment: str,
    control: object,
    outcome: str,
    features: Sequence[str],
    **keys: Any,
) -> tuple[Trial, Schema]:
    """`keys` are any others of [data]. The schema holds the warnings, under "warnings"."""
    _require_frame(frame, "history")
    names = [features] if isinstance(features, str) else [str(name) for name in features]
    fields = {key: value for key, value in keys.items() if value is not None}
    fields |= {
        "history": frame,
        "treatment": treatment,
        "control": _label(control),
        "features": names,
    }
    data = validated(Data, fields, "")
    role = "conversion" if _is_yes_no(frame, str(outcome), data) else "revenue"
    data = data.model_copy(update={role: str(outcome)})
    history = read_history(Campaign.model_construct(data=data, offers={}), search_unused=False)
    trial = history.trial if role == "conversion" else replace(history.trial, conversion=None)
    day = data.customers_date.isoformat() if isinstance(data.customers_date, date) else None
    return trial, history.schema | {"warnings": list(history.warnings), "customers_date": day}


def features_from_frame(
    frame: pd.DataFrame, schema: Schema, customers_date: date | str | None = None
) -> pd.DataFrame:
    """Row for row, with a RangeIndex. Its `attrs["warnings"]` holds what was noticed."""
    _require_frame(frame, "customers")
    dated = {"control": "", "customers_date": customers_date or schema.get("customers_date")}
    written = {key: schema["notation"][key] for key in ("missing", "decimal", "date_order")}
    data = validated(Data, dated | written, "")
    sent = SendDate(data.customers_date, "customers_date")
    records, problems = schema["features"], Problems()
    table = Frame(frame, "the customers DataFrame")
    wanted = dict.fromkeys(records, "`features`")
    positions = table.find(wanted | sent.columns, problems)
    problems.raise_any()
    block = table.read(positions).written_in(notation_of(table, data, schema["notation"]))
    jobs = {
        ("features", name): partial(apply_feature, block[name], record, sent)
        for name, record in records.items()
    }
    read: dict[tuple[str, str], Any] = problems.run(jobs)
    problems.raise_any()
    typed = frame_of(read, "features", len(frame))
    if warnings := review(schema, [tally_of(block, scales_of(typed, records))]):
        typed.attrs["warnings"] = warnings
    return typed


def arm_label(value: object, arms: Sequence[str]) -> str | None:
    """The arm that a label or number means, however it is spelled."""
    key = label_key(_label(value))
    return next((arm for arm in arms if label_key(arm) == key), None)


def _label(value: Any) -> str:
    plain = value.item() if isinstance(value, np.generic) else value
    if isinstance(plain, bool):
        return str(plain).lower()
    return "" if pd.isna(plain) is True else object_text(plain) or ""


def _is_yes_no(frame: pd.DataFrame, outcome: str, data: Data) -> bool:
    """True also for labels, so that they are refused as a conversion that needs explaining."""
    table, problems = Frame(frame, "the history DataFrame"), Problems()
    positions = table.find({outcome: "`outcome`"}, problems)
    problems.raise_any()
    block = table.read(positions).written_in(Notation(tuple(data.missing)))
    if data.converted_when is not None:
        return True
    for rows in (block.take(slice(1000)), block):
        if (others := np.flatnonzero(np.isinf(read_answers(rows[outcome])))).size:
            texts = as_text(rows[outcome].cells.take(others[:100])).combine_chunks()
            return not Numerals.of(texts).numeric.any()
    return True


def _require_frame(frame: object, role: str) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The {role} must be a pandas DataFrame, not a {type(frame).__name__}.")
