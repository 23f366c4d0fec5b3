"""Fitting a learner to a trial: the model alone, or with its held-out predictions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from learners.adapter import NamedModel, calibrated, fit_named
from learners.cautions import cautions
from learners.contract import Learned, Learner, Model, Predictions, Progress, Response, Split, Trial
from learners.folds import FOLDS, repeats
from learners.model import from_state
from learners.nuisance import Nuisances
from learners.prepared import Prepared
from learners.threads import in_order, one_blas_thread


def fit(
    trial: Trial, learner: Any = "auto", seed: int = 0, progress: Progress | None = None
) -> Model:
    """The model alone. `learner` is a name, or an object that `learners.named` accepts."""
    named = _named(learner)
    with one_blas_thread():
        return _run([partial(_whole, Prepared.of(trial, seed), named)], named, progress)


def fit_with_warnings(
    trial: Trial, learner: Any = "auto", seed: int = 0
) -> tuple[Model, tuple[str, ...]]:
    """The model, and what its user should know about the history."""
    named = _named(learner)
    with one_blas_thread():
        prepared = Prepared.of(trial, seed)
        return _whole(prepared, named), cautions(prepared)


def learn(
    trial: Trial, learner: Any = "auto", seed: int = 0, progress: Progress | None = None
) -> Learned:
    """The model, and every row's predictions from a model that never saw its fold's outcomes."""
    named = _named(learner)
    with one_blas_thread():
        prepared = Prepared.of(trial, seed)
        jobs: list[Callable[[], Any]] = [partial(_whole, prepared, named)]
        splits = []
        for repeat in range(repeats(trial)):
            nuisances, held_out = Nuisances.blank(prepared, repeat), _blank_predictions(trial)
            splits.append(Split(predictions=held_out, **vars(nuisances)))
            jobs += [
                partial(_hold_out, prepared, named, nuisances, held_out, number)
                for number in range(FOLDS)
            ]
        model = _run(jobs, named, progress)
    if isinstance(model, NamedModel):
        model = calibrated(model, trial, splits)
    return Learned(model, tuple(splits), cautions(prepared))


def restore(state: dict[str, Any]) -> Model:
    """The inverse of `Model.state()`."""
    return from_state(state)


def _named(learner: Any) -> Learner | None:
    if isinstance(learner, str) and learner == "auto":
        return None
    from learners.named import lookup

    return lookup(learner)


def _run(jobs: list[Callable[[], Any]], named: Learner | None, progress: Progress | None) -> Model:
    """Run the jobs, and return what the first one gives."""
    report = progress or (lambda done, total: None)
    report(0, len(jobs))
    # A named learner spreads its own work over the cores.
    run = in_order if named is None else map
    results = []
    for result in run(lambda job: job(), jobs):
        results.append(result)
        report(len(results), len(jobs))
    return results[0]


def _whole(prepared: Prepared, named: Learner | None) -> Model:
    rows = np.arange(len(prepared.trial.arm))
    auto = prepared.auto(rows)
    return auto if named is None else fit_named(named, prepared, rows, auto)


def _hold_out(
    prepared: Prepared, named: Learner | None, nuisances: Nuisances, into: Predictions, number: int
) -> None:
    auto = nuisances.fill(prepared, number)
    others, sample = np.flatnonzero(nuisances.fold != number), prepared.sample
    model = None if named is None else fit_named(named, prepared, others, auto)
    for rows in nuisances.blocks(number):
        if model is None:
            part = auto.predict_codes(sample.codes[: sample.observed].take(rows, axis=1))
        else:
            part = model.predict(prepared.trial.features.iloc[rows])
        into.supported[rows] = part.supported
        for whole, response in ((into.conversion, part.conversion), (into.revenue, part.revenue)):
            if whole and response:
                whole.baseline[rows] = response.baseline
                whole.effect[rows], whole.error[rows] = response.effect, response.error


def _blank_predictions(trial: Trial) -> Predictions:
    shape = len(trial.arm), len(trial.arms) - 1
    conversion, revenue = (
        None if y is None else Response(np.empty(shape[0]), np.empty(shape), np.empty(shape))
        for y in (trial.conversion, trial.revenue)
    )
    return Predictions(conversion, revenue, np.empty(shape, bool))
