"""A named learner's effects, joined to the baselines, support and bounds that all share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd

from learners.calibration import LEAST_RATE, Calibration, HeldOut, straight
from learners.contract import Learner, Predictions, Response, Scorer, Split, Task, Trial
from learners.features import OneHot
from learners.folds import assign_folds, clusters, take, weights
from learners.model import AutoModel, guarded
from learners.nuisance import cross_fit
from learners.prepared import Prepared


@dataclass(frozen=True)
class NamedModel:
    base: AutoModel
    encoding: OneHot
    scorers: dict[str, Scorer]  # by outcome
    calibrations: dict[str, Calibration]

    @property
    def arms(self) -> tuple[str, ...]:
        return self.base.arms

    @property
    def interval_kind(self) -> str:
        return next(iter(self.scorers.values())).interval_kind

    @property
    def order_quantiles(self) -> np.ndarray | None:
        return self.base.order_quantiles

    def predict(self, features: pd.DataFrame) -> Predictions:
        base = self.base.predict(features)
        if not len(features):
            return base
        x = self.encoding.matrix(features)
        conversion = base.conversion and self._response("conversion", base.conversion.baseline, x)
        if conversion:
            baseline = conversion.baseline[:, None]
            level = np.clip(baseline + conversion.effect, LEAST_RATE, 1 - LEAST_RATE)
            conversion = replace(conversion, effect=level - baseline)
        revenue = base.revenue and self._response("revenue", base.revenue.baseline, x)
        return guarded(conversion, revenue, base.supported)

    def calibrated(self, trial: Trial, splits: Sequence[Split]) -> NamedModel:
        lines = {outcome: straight(HeldOut.of(trial, splits, outcome)) for outcome in self.scorers}
        return replace(self, calibrations=lines)

    def state(self) -> None:
        return None

    def _response(self, outcome: str, baseline: np.ndarray, x: np.ndarray) -> Response:
        effect, error = self.scorers[outcome].effects(x)
        if calibration := self.calibrations.get(outcome):
            effect = calibration(effect)
        return Response(baseline, effect, error)


@dataclass(frozen=True)
class Lessons:
    """Some rows of a trial, ready for any number of named learners."""

    base: AutoModel  # fitted to the same rows
    encoding: OneHot
    tasks: dict[str, Task]  # by outcome

    @classmethod
    def of(cls, prepared: Prepared, rows: np.ndarray, base: AutoModel) -> Lessons:
        trial, seed = take(prepared.trial, rows), prepared.seed
        encoding = OneHot.learn(trial.features)
        adjust = np.empty((len(trial.arm), 0))
        if trial.adjust is not None and len(trial.adjust.columns):
            adjust = OneHot.learn(trial.adjust).matrix(trial.adjust)
        nuisances = cache(partial(cross_fit, trial, seed))
        x, fold = encoding.matrix(trial.features), assign_folds(trial, seed)

        def task(outcome: str, y: np.ndarray) -> Task:
            return Task(
                x=x,
                adjust=adjust,
                arm=trial.arm,
                arm_count=len(trial.arms),
                y=y.astype(float),
                binary=outcome == "conversion",
                weight=weights(trial),
                cluster=clusters(trial),
                fold=fold,
                propensity=prepared.assignment.propensity[rows],
                fitted=lambda: getattr(nuisances(), f"fitted_{outcome}"),
                seed=seed,
                with_errors=len(rows) == len(prepared.trial.arm),
            )

        outcomes = {"conversion": trial.conversion, "revenue": trial.revenue}
        return cls(base, encoding, {k: task(k, y) for k, y in outcomes.items() if y is not None})

    def teach(self, learner: Learner) -> NamedModel:
        scorers = {outcome: learner(task) for outcome, task in self.tasks.items()}
        return NamedModel(self.base, self.encoding, scorers, {})
