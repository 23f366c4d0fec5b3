"""Fitting a learner to a trial: the model alone, or with its held-out predictions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np

from learners import checks
from learners.adapter import fit_named
from learners.assignment import Assignment, learn_assignment
from learners.contract import Learned, Learner, Model, Predictions, Progress, Response, Split, Trial
from learners.folds import FOLDS, assign_folds, take
from learners.model import AutoModel, from_state
from learners.outcomes import fit_outcomes, order_quantiles
from learners.sample import Sample
from learners.sparse.profiles import Profiles
from learners.sparse.regression import Setup
from learners.threads import in_order, one_blas_thread


def fit(
    trial: Trial, learner: Any = "auto", seed: int = 0, progress: Progress | None = None
) -> Model:
    """The model alone. `learner` is a name, or an object that `learners.named` accepts."""
    report = progress or _ignore
    report(0, 1)
    model, _ = fit_with_warnings(trial, learner, seed)
    report(1, 1)
    return model


def fit_with_warnings(
    trial: Trial, learner: Any = "auto", seed: int = 0
) -> tuple[Model, tuple[str, ...]]:
    """The model, and what its user should know about the history."""
    with one_blas_thread():
        return _Fitter.of(trial, learner, seed).whole()


def learn(
    trial: Trial, learner: Any = "auto", seed: int = 0, progress: Progress | None = None
) -> Learned:
    """The model, and every row's predictions from a model that never saw its fold's outcomes."""
    report = progress or _ignore
    folds = [assign_folds(trial, seed, repeat) for repeat in range(1)]
    steps = 1 + FOLDS * len(folds)
    report(0, steps)
    with one_blas_thread():
        fitter = _Fitter.of(trial, learner, seed)
        splits = [fitter.blank_split(fold) for fold in folds]
        jobs = [(split, number) for split in splits for number in range(FOLDS)]
        # A named learner spreads its own work over the cores.
        run = in_order if fitter.named is None else map
        results = run(lambda job: fitter.hold_out(*job) if job else fitter.whole(), [None, *jobs])
        (model, notes), *_ = _counted(results, report, steps)
    return Learned(model, tuple(splits), notes)


def restore(state: dict[str, Any]) -> Model:
    """The inverse of `Model.state()`."""
    return from_state(state)


@dataclass(frozen=True)
class _Fitter:
    trial: Trial
    named: Learner | None
    seed: int
    sample: Sample
    assignment: Assignment

    @classmethod
    def of(cls, trial: Trial, learner: Any, seed: int) -> "_Fitter":
        named = None
        if not (isinstance(learner, str) and learner == "auto"):
            named = import_module("learners.named").lookup(learner)
        checks.check(trial)
        sample = Sample.of(trial)
        return cls(trial, named, seed, sample, learn_assignment(trial, seed, sample))

    def whole(self) -> tuple[Model, tuple[str, ...]]:
        """The model of every row, and what its user should know."""
        rows = np.arange(len(self.trial.arm))
        auto = self._auto(rows)
        auto = replace(
            auto, order_quantiles=order_quantiles(self.trial, self.sample, auto.outcomes)
        )
        notes = checks.warnings(self.trial, self.sample, self.assignment)
        return self._model(auto, rows), tuple(notes)

    def blank_split(self, fold: np.ndarray) -> Split:
        rows, arms = self.assignment.propensity.shape
        outcomes = (self.trial.conversion, self.trial.revenue)
        conversion, revenue = (
            None if y is None else Response(np.empty(rows), *np.empty((2, rows, arms - 1)))
            for y in outcomes
        )
        predictions = Predictions(conversion, revenue, np.empty((rows, arms - 1), bool))
        fitted = (None if y is None else np.empty((rows, arms)) for y in outcomes)
        return Split(fold, predictions, self.assignment.propensity, *fitted)

    def hold_out(self, split: Split, number: int) -> None:
        """Fill in one fold of a split, from the outcomes of the other folds."""
        others, rows = np.flatnonzero(split.fold != number), np.flatnonzero(split.fold == number)
        auto = self._auto(others)
        codes = self.sample.codes.take(rows, axis=1)
        if self.named is None:
            part = auto.predict_codes(codes[: self.sample.observed])
        else:
            part = self._model(auto, others).predict(self.trial.features.iloc[rows])
        whole = split.predictions
        whole.supported[rows] = part.supported
        for into, response in ((whole.conversion, part.conversion), (whole.revenue, part.revenue)):
            if into and response:
                into.baseline[rows] = response.baseline
                into.effect[rows], into.error[rows] = response.effect, response.error
        targets = (split.fitted_conversion, split.fitted_revenue)
        for target, fitted in zip(targets, auto.outcomes.fitted(codes), strict=True):
            if target is not None:
                target[rows] = fitted

    def _auto(self, rows: np.ndarray) -> AutoModel:
        setup = Setup(
            Profiles.of(self.trial.arms, self.trial.terms),
            self.seed,
            self.assignment.confounders,
            4 if len(rows) == len(self.trial.arm) else 2,
        )
        outcomes = fit_outcomes(self.trial, self.sample, rows, setup)
        columns = self.sample.columns[: self.sample.observed]
        return AutoModel(self.trial.arms, columns, outcomes, self.assignment.chances, None)

    def _model(self, auto: AutoModel, rows: np.ndarray) -> Model:
        if self.named is None:
            return auto
        propensity = self.assignment.propensity[rows]
        return fit_named(
            self.named,
            take(self.trial, rows),
            auto,
            propensity,
            self.seed,
            len(rows) == len(self.trial.arm),
        )


def _counted(results: Iterable[Any], report: Progress, steps: int) -> Iterator[Any]:
    for done, result in enumerate(results, 1):
        report(done, steps)
        yield result


def _ignore(done: int, steps: int) -> None:
    """Progress that nobody watches."""
