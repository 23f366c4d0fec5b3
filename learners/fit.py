"""Fitting a learner to a trial: the model alone, or with its held-out predictions."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, product
from operator import call
from typing import Any

import numpy as np

from learners.adapter import Lessons
from learners.cautions import cautions
from learners.contract import Learned, Learner, Model, Predictions, Progress, Response, Split, Trial
from learners.folds import FOLDS, repeats
from learners.model import from_state
from learners.nuisance import Nuisances
from learners.prepared import Prepared
from learners.threads import in_order, one_blas_thread


@dataclass(frozen=True)
class Contestant:
    splits: tuple[Split, ...]
    seconds: float  # of its fits, added over the folds


def fit(trial: Trial, learner: Any = "auto", seed: int = 0) -> Model:
    """The model alone. `learner` is a name, or an object that `learners.named` accepts."""
    return fit_with_warnings(trial, learner, seed)[0]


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
        whole: Callable[[], Any] = partial(_whole, prepared, named)
        (splits,), jobs = _fold_jobs(prepared, [named])
        # A named learner goes alone, since its bootstrap needs every core.
        batches = [[whole, *jobs]] if named is None else [[whole], jobs]
        results = chain.from_iterable(in_order(call, batch) for batch in batches)
        model = _gather(results, 1 + len(jobs), progress)[0]
        model = model.calibrated(trial, splits)
    return Learned(model, splits, cautions(prepared))


def contest(
    trial: Trial, learners: Sequence[Any], seed: int = 0, progress: Progress | None = None
) -> list[Contestant]:
    """Held-out predictions alone, from learners that share their folds and outcome models."""
    named = [_named(learner) for learner in learners]
    with one_blas_thread():
        splits, jobs = _fold_jobs(Prepared.of(trial, seed), named)
        seconds = np.sum(_gather(in_order(call, jobs), len(jobs), progress), axis=0)
    return list(map(Contestant, splits, seconds.tolist(), strict=True))


def restore(state: dict[str, Any]) -> Model:
    """The inverse of `Model.state()`."""
    return from_state(state)


def _named(learner: Any) -> Learner | None:
    if isinstance(learner, str) and learner == "auto":
        return None
    from learners.named import lookup

    return lookup(learner)


def _gather(results: Iterable[Any], count: int, progress: Progress | None) -> list[Any]:
    report = progress or (lambda done, total: None)
    report(0, count)
    gathered = []
    for result in results:
        gathered.append(result)
        report(len(gathered), count)
    return gathered


def _whole(prepared: Prepared, named: Learner | None) -> Model:
    rows = np.arange(len(prepared.trial.arm))
    auto = prepared.auto(rows)
    return auto if named is None else Lessons.of(prepared, rows, auto).teach(named)


def _fold_jobs(
    prepared: Prepared, learners: Sequence[Learner | None]
) -> tuple[list[tuple[Split, ...]], list[Callable[[], Any]]]:
    """Each learner's blank splits, and the jobs that fill them in."""
    trial = prepared.trial
    shared = [Nuisances.blank(prepared, repeat) for repeat in range(repeats(trial))]
    splits = [
        tuple(Split(predictions=_blank_predictions(trial), **vars(each)) for each in shared)
        for _ in learners
    ]

    def job(repeat: int, number: int) -> Callable[[], Any]:
        into = [own[repeat].predictions for own in splits]
        return partial(_hold_out, prepared, shared[repeat], number, learners, into)

    return splits, [job(*place) for place in product(range(len(shared)), range(FOLDS))]


def _hold_out(
    prepared: Prepared,
    nuisances: Nuisances,
    number: int,
    learners: Sequence[Learner | None],
    into: Sequence[Predictions],
) -> list[float]:
    """Returns the seconds that each learner's fit took."""
    start = time.perf_counter()
    auto = nuisances.fill(prepared, number)
    seconds, sample = [time.perf_counter() - start] * len(learners), prepared.sample
    if any(learners):
        lessons = Lessons.of(prepared, np.flatnonzero(nuisances.fold != number), auto)
    for position, (learner, whole) in enumerate(zip(learners, into, strict=True)):
        if learner:
            start = time.perf_counter()
            model = lessons.teach(learner)
            seconds[position] = time.perf_counter() - start
        for rows in nuisances.blocks(number):
            if learner:
                part = model.predict(prepared.trial.features.iloc[rows])
            else:
                part = auto.predict_codes(sample.codes[: sample.observed].take(rows, axis=1))
            _fill(whole, rows, part)
    return seconds


def _fill(into: Predictions, rows: np.ndarray, part: Predictions) -> None:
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
