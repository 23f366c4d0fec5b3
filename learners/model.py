"""The default learner's fitted model, and how it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from learners.assignment import Chances
from learners.calibration import Calibration, HeldOut, bent
from learners.contract import LearningError, Predictions, Response, Split, Trial
from learners.features import Column, encode
from learners.outcomes import Outcomes
from learners.sparse.basis import Basis
from learners.sparse.links import Link
from learners.sparse.spread import Draws, Spread
from learners.sparse.surface import Surface
from learners.storage import from_json, to_json

_FORMAT = 1
_PARTS = Column, Outcomes, Calibration, Chances, Surface, Basis, Spread, Draws, Link
_Z95 = 1.96


@dataclass(frozen=True)
class AutoModel:
    arms: tuple[str, ...]
    columns: tuple[Column, ...]
    outcomes: Outcomes
    chances: Chances
    order_quantiles: np.ndarray | None

    @property
    def interval_kind(self) -> str:
        return "posterior"

    def predict(self, features: pd.DataFrame) -> Predictions:
        return self.predict_codes(encode(self.columns, features))

    def predict_codes(self, codes: np.ndarray) -> Predictions:
        return guarded(*self.outcomes.predict(codes), self.chances.supported(codes))

    def calibrated(self, trial: Trial, splits: Sequence[Split]) -> AutoModel:
        """Revenue follows, where it is the chance of converting times the size of an order."""
        if trial.conversion is None:
            return self
        calibration = bent(HeldOut.of(trial, splits, "conversion"))
        return replace(self, outcomes=replace(self.outcomes, calibration=calibration))

    def state(self) -> dict[str, Any]:
        return {"format": _FORMAT, "model": to_json(self)}


def from_state(state: dict[str, Any]) -> AutoModel:
    problem = "The stored model is damaged or from another version. Run the campaign again."
    if state.get("format") != _FORMAT:
        raise LearningError(problem)
    try:
        return from_json(state["model"], (AutoModel, *_PARTS))
    except (KeyError, TypeError, ValueError) as error:
        raise LearningError(problem) from error


def guarded(
    conversion: Response | None, revenue: Response | None, supported: np.ndarray
) -> Predictions:
    """Widen the intervals of extrapolations, and keep those of a rate within -1 and 1."""

    def widened(response: Response | None) -> Response | None:
        if response is None or supported.all():
            return response
        wide = np.hypot(3 * response.error, response.effect)
        return replace(response, error=np.where(supported, response.error, wide))

    conversion = widened(conversion)
    if conversion is not None:
        room = (1 - np.abs(conversion.effect)) / _Z95
        conversion = replace(conversion, error=np.minimum(conversion.error, room))
    return Predictions(conversion, widened(revenue), supported)
