"""Questions about the learner that need fresh fits of a whole campaign."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from liftplan.running import Spec, as_campaign
from scenarios.planning import noise
from scenarios.planning.compare import DEFAULT_RIVALS, Leaderboard, leaderboard
from scenarios.planning.study import Progress, no_progress


def compare(
    spec: Spec, learners: Sequence[Any] = DEFAULT_RIVALS, progress: Progress = no_progress
) -> Leaderboard:
    """Set `learners` against the spec's own, on held-out plan value and R-loss."""
    rivals = learners if isinstance(learners, list | tuple) else [learners]
    return leaderboard(as_campaign(spec), rivals, progress)


def noise_check(
    spec: Spec,
    rates: Sequence[float] = noise.DEFAULT_RATES,
    repeats: int = 3,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """How the plan and its forecast would move if these shares of buyers had gone unrecorded."""
    return noise.noise_table(as_campaign(spec), rates, repeats, progress)
