"""A part of the customer list with its money-free predictions."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from learners.contract import Model, Predictions, Response
from scenarios.campaign.rows import Rows


@dataclass(frozen=True)
class Scored:
    rows: Rows
    predictions: Predictions  # for the tested arms

    def __len__(self) -> int:
        return len(self.rows.ids)

    def load(self, features: bool = True) -> Scored:
        return self


class Part(Protocol):
    """Scored customers, in memory or on disk."""

    def load(self, features: bool = True) -> Scored:
        """Without `features`, those may be left out."""


def score(model: Model, rows: Rows) -> Scored:
    """Predictions are kept in single precision, in memory as on disk, so both plan alike."""
    predictions = model.predict(rows.features)

    def single(response: Response | None) -> Response | None:
        if response is None:
            return None
        return Response(*(np.asarray(values, np.float32) for values in vars(response).values()))

    conversion, revenue = single(predictions.conversion), single(predictions.revenue)
    return Scored(rows, replace(predictions, conversion=conversion, revenue=revenue))
