"""A named learner's effects, joined to the baselines, support and bounds that all share."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd

from learners.contract import Learner, Predictions, Response, Scorer, Task, Trial
from learners.features import OneHot
from learners.folds import assign_folds, clusters, weights
from learners.model import AutoModel, guarded
from learners.nuisance import cross_fit

_LEAST_RATE = 1e-6


@dataclass(frozen=True)
class Calibration:
    """Effects become level + slope × (effect - centre), offer by offer."""

    centre: np.ndarray
    level: np.ndarray
    slope: float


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
            level = np.clip(baseline + conversion.effect, _LEAST_RATE, 1 - _LEAST_RATE)
            conversion = replace(conversion, effect=level - baseline)
        revenue = base.revenue and self._response("revenue", base.revenue.baseline, x)
        return guarded(conversion, revenue, base.supported)

    def state(self) -> None:
        return None

    def _response(self, outcome: str, baseline: np.ndarray, x: np.ndarray) -> Response:
        effect, error = self.scorers[outcome].effects(x)
        if calibration := self.calibrations.get(outcome):
            effect = calibration.level + calibration.slope * (effect - calibration.centre)
        return Response(baseline, effect, error)


def fit_named(
    learner: Learner,
    trial: Trial,
    base: AutoModel,
    propensity: np.ndarray,
    seed: int,
    with_errors: bool,
) -> NamedModel:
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
            propensity=propensity,
            fitted=lambda: getattr(nuisances(), f"fitted_{outcome}"),
            seed=seed,
            with_errors=with_errors,
        )

    outcomes = {"conversion": trial.conversion, "revenue": trial.revenue}
    scorers = {name: learner(task(name, y)) for name, y in outcomes.items() if y is not None}
    return NamedModel(base, encoding, scorers, {})
