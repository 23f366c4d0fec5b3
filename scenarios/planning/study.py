"""Learn from the history and score the customer list. Nothing here holds money."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from learners.contract import Model
from learners.fit import learn
from learners.named import name_of
from optimizer.blocks import Threads, Workers, usable_cores
from scenarios.campaign import customers
from scenarios.campaign.history import read_history
from scenarios.campaign.lottery import uniform
from scenarios.campaign.offers import Tested, check_offers
from scenarios.campaign.past_discounts import seen_redemption, with_gross_revenue
from scenarios.campaign.rows import Rows, Schema, Tally
from scenarios.campaign.spec import Campaign
from scenarios.campaign.subsets import stack, take
from scenarios.evaluation.past import Past
from scenarios.evaluation.shift import list_weights, shift_table, shift_warnings
from scenarios.planning.scored import Part, Scored, score
from scenarios.planning.targets import check_column_names

SAMPLE_SIZE = 20_000

Progress = Callable[[str, int, int | None], None]  # the stage, steps done, steps in all
Shelve = Callable[[int, Scored], Part]  # puts a numbered part wherever it is to be kept


@dataclass(frozen=True)
class Study:
    """All that a plan or a what-if needs, so that neither refits."""

    tested: Tested
    past: Past
    parts: tuple[Part, ...]
    customers: int
    sample: Scored  # up to about SAMPLE_SIZE customers, drawn at random
    schema: Schema
    model: Model | None  # None where a stored run's learner could not be stored
    facts: dict[str, Any]  # about the history and the learner, for the summary
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class _Receipt:
    part: Part
    id_hash: np.ndarray
    tally: Tally
    sample: Rows


def no_progress(stage: str, done: int, total: int | None) -> None:
    pass


def in_memory(number: int, scored: Scored) -> Part:
    return scored


def study(
    campaign: Campaign,
    workers: Workers | None = None,
    shelve: Shelve = in_memory,
    progress: Progress = no_progress,
) -> Study:
    progress("Reading the history", 0, 1)
    history = with_gross_revenue(campaign, read_history(campaign))
    check_offers(campaign, history)
    check_column_names(campaign)
    tested = replace(Tested.of(campaign, history), redemption=seen_redemption(campaign, history))
    loaders = _checked_start(customers.customer_parts(campaign, history.schema))
    pa.default_memory_pool().release_unused()  # The files' text is no longer needed.
    progress("Reading the history", 1, 1)

    trial, seed = history.trial, campaign.model.seed
    learned = learn(trial, campaign.model.learner, seed, partial(progress, "Learning the effects"))
    model = learned.model
    receipts = _score_all(loaders, model, seed, workers or Threads(), shelve, progress)
    customers.check_distinct(campaign, [receipt.id_hash for receipt in receipts])
    count = sum(len(receipt.id_hash) for receipt in receipts)
    drawn = _draw(stack([receipt.sample for receipt in receipts]), count, seed)
    sample = score(model, take(drawn, np.argsort(drawn.id_hash)))

    warnings = [*history.warnings, *learned.warnings]
    warnings += customers.review(history.schema, [receipt.tally for receipt in receipts])
    weight = np.ones(len(trial.arm))
    shift = shift_table(trial.features, sample.rows.features)
    if campaign.data.customers is not None:
        weight = list_weights(trial, sample.rows.features, seed)
        warnings += shift_warnings(shift, weight)
    if trial.weight is not None:
        weight *= trial.weight
    weight *= count / weight.sum()
    facts = {
        "learner": name_of(campaign.model.learner),
        "intervals": model.interval_kind,
        "history": {
            "rows": len(trial.arm),
            "arms": dict(zip(trial.arms, np.bincount(trial.arm).tolist(), strict=True)),
            "left_out": dict(history.dropped),
        },
        "shift": shift.to_dict("records"),
    }
    return Study(
        tested=replace(tested, order_quantiles=model.order_quantiles),
        past=Past(trial, history.rows, history.discount_paid, learned.splits, weight),
        parts=tuple(receipt.part for receipt in receipts),
        customers=count,
        sample=sample,
        schema=history.schema,
        model=model,
        facts=facts,
        warnings=tuple(warnings),
    )


def parts_at_once(workers: Workers) -> int:
    """Enough to keep the workers busy, and few enough that a long file is never held whole."""
    return 2 * (workers.count or usable_cores()) if isinstance(workers, Threads) else 64


def _checked_start(loaders: Iterator[Callable[[], Rows]]) -> Iterator[Callable[[], Rows]]:
    """Read the list's first part now, so that a bad list is refused before the fit."""
    first = next(loaders)()
    return chain([partial(copy, first)], loaders)


def _score_all(
    loaders: Iterator[Callable[[], Rows]],
    model: Model,
    seed: int,
    workers: Workers,
    shelve: Shelve,
    progress: Progress,
) -> list[_Receipt]:
    receipts: list[_Receipt] = []
    seen = 0
    progress("Scoring the customers", 0, None)
    while batch := list(islice(loaders, parts_at_once(workers))):
        numbers = range(len(receipts), len(receipts) + len(batch))
        receipts += workers.map(partial(_score_part, model, shelve, seed, seen), batch, numbers)
        seen = sum(len(receipt.id_hash) for receipt in receipts)
        progress("Scoring the customers", seen, None)
    progress("Scoring the customers", seen, seen)
    return [receipt for receipt in receipts if len(receipt.id_hash)]


def _score_part(
    model: Model, shelve: Shelve, seed: int, seen: int, loader: Callable[[], Rows], number: int
) -> _Receipt:
    rows = loader()
    sample = _draw(rows, seen + len(rows.ids), seed)
    return _Receipt(shelve(number, score(model, rows)), rows.id_hash, rows.tally, sample)


def _draw(rows: Rows, out_of: int, seed: int) -> Rows:
    """A draw out of fewer customers holds every row that the draw out of all of them will."""
    luck = uniform(rows.id_hash, seed, stream=2)
    return take(rows, np.flatnonzero(luck * out_of < SAMPLE_SIZE))
