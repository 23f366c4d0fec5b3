"""The history as a judge: real outcomes beside predictions that never saw them."""

from dataclasses import dataclass

import numpy as np

from learners.contract import Split, Trial
from scenarios.campaign.rows import Rows


@dataclass(frozen=True)
class Past:
    trial: Trial
    rows: Rows
    discount_paid: np.ndarray | None
    splits: tuple[Split, ...]
    weight: np.ndarray  # n: how many of the list's customers each row stands for
