"""Stored runs, format 1: JSON and Parquet, with nothing that runs code when it is loaded."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from learners.contract import Trial
from learners.fit import restore
from liftplan.files.folder import link_or_copy
from liftplan.files.layout import (
    StoredColumns,
    prediction_columns,
    row_columns,
    split_columns,
    write_columns,
)
from optimizer.blocks import Workers
from optimizer.rule import Rule
from scenarios.campaign.errors import InputError
from scenarios.campaign.offers import Menu, Tested
from scenarios.campaign.spec import Campaign, Offer
from scenarios.evaluation.past import Past
from scenarios.planning.scored import Part, Scored
from scenarios.planning.study import Study
from scenarios.planning.summary import Summary, json_values
from scenarios.planning.targets import Decision

_TRIAL_ARRAYS = ("arm", "conversion", "revenue", "weight", "cluster", "propensity")


@dataclass(frozen=True)
class StoredPart:
    path: Path
    held: Scored | None = None  # the same rows, to spare reading them

    def load(self, features: bool = True) -> Scored:
        if self.held is not None:
            return self.held
        if not self.path.exists():
            raise InputError(
                f"{self.path} is gone: the run was moved or replaced. Load the folder again."
            )
        columns = StoredColumns(self.path, features)
        return Scored(columns.rows(), columns.predictions())


def shelve(store: Path, parts_to_hold: int, number: int, scored: Scored) -> StoredPart:
    path = _part_path(store / "scores", number)
    _write_scored(path, scored)
    return StoredPart(path, scored if number < parts_to_hold else None)


def write_study(store: Path, study: Study, workers: Workers) -> None:
    tested, past, trial = study.tested, study.past, study.past.trial
    names = workers.map(partial(_store_part, store), study.parts, range(len(study.parts)))
    state = study.model.state() if study.model else None
    if state is not None:
        write_json(store / "model.json", state)
    _write_scored(store / "sample.parquet", study.sample)
    columns = row_columns(past.rows) | {"features": trial.features, "adjust": trial.adjust}
    columns |= {f"trial.{name}": getattr(trial, name) for name in _TRIAL_ARRAYS}
    columns |= {"discount_paid": past.discount_paid, "list_weight": past.weight}
    for number, split in enumerate(past.splits):
        columns |= split_columns(split, f"split{number}.")
    write_columns(store / "history.parquet", columns)
    offers = {label: offer.model_dump(exclude_unset=True) for label, offer in tested.offers.items()}
    description = {
        "tested": vars(tested) | {"offers": offers},
        "splits": len(past.splits),
        "parts": names,
        **{name: getattr(study, name) for name in ("customers", "schema", "facts", "warnings")},
    }
    write_json(store / "study.json", json_values(description))


def read_study(store: Path) -> Study:
    description = _read_json(store / "study.json")
    record = description["tested"]
    quantiles = record["order_quantiles"]
    tested = Tested(
        **record
        | {
            "arms": tuple(record["arms"]),
            "offers": {label: Offer(**terms) for label, terms in record["offers"].items()},
            "order_quantiles": None if quantiles is None else np.array(quantiles),
        }
    )
    columns = StoredColumns(store / "history.parquet")
    rows, adjust = columns.rows(), columns.frame("adjust")
    trial = Trial(
        features=rows.features,
        arms=tested.arms,
        adjust=adjust if len(adjust.columns) else None,
        terms=tested.terms,
        **{name: columns.array(f"trial.{name}") for name in _TRIAL_ARRAYS},
    )
    splits = tuple(columns.split(f"split{number}.") for number in range(description["splits"]))
    model = store / "model.json"
    return Study(
        tested=tested,
        past=Past(
            trial, rows, columns.array("discount_paid"), splits, columns.array("list_weight")
        ),
        parts=tuple(StoredPart(store / "scores" / name) for name in description["parts"]),
        customers=description["customers"],
        sample=StoredPart(store / "sample.parquet").load(),
        schema=description["schema"],
        model=restore(_read_json(model)) if model.exists() else None,
        facts=description["facts"],
        warnings=tuple(description["warnings"]),
    )


def write_plan(
    store: Path, decision: Decision, choices: Sequence[Any], summary: Summary, workers: Workers
) -> None:
    workers.map(partial(_write_choice, store), choices, range(len(choices)))
    left_out = {"data": {"history", "customers"}, "model": {"learner"}}
    record = {
        "campaign": decision.menu.campaign.model_dump(
            mode="json", exclude_unset=True, exclude=left_out
        ),
        "rule": decision.rule.state(),
        "summary": summary,
    }
    write_json(store / "plan.json", record)


def read_plan(store: Path, study: Study) -> tuple[Decision, list[np.ndarray], Summary]:
    record = _read_json(store / "plan.json")
    menu = Menu.of(Campaign.model_validate(record["campaign"]), study.tested)
    choices = [
        StoredColumns(_part_path(store / "choices", number)).array("choice")
        for number in range(len(study.parts))
    ]
    return Decision(menu, Rule.restore(record["rule"])), choices, record["summary"]


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    path.write_text(json.dumps(value, indent=indent, ensure_ascii=False) + "\n", encoding="utf-8")


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _part_path(folder: Path, number: int) -> Path:
    return folder / f"part-{number:05}.parquet"


def _store_part(store: Path, part: Part, number: int) -> str:
    if isinstance(part, StoredPart) and part.path.exists():
        if not (path := store / "scores" / part.path.name).exists():
            link_or_copy(part.path, path)
    else:
        _write_scored(path := _part_path(store / "scores", number), part.load())
    return path.name


def _write_scored(path: Path, scored: Scored) -> None:
    write_columns(path, row_columns(scored.rows) | prediction_columns(scored.predictions))


def _write_choice(store: Path, choice: np.ndarray, number: int) -> None:
    write_columns(_part_path(store / "choices", number), {"choice": choice})
