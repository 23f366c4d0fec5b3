"""Whether predicted effects and baselines are the size that held-out outcomes show."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scenarios.evaluation.evidence import Evidence, group_effects
from scenarios.evaluation.ranking import by_offer, cut, equal_shares


@dataclass(frozen=True)
class Calibration:
    """Tidy tables with an `offer` column, which for baselines holds the control's label."""

    bins: pd.DataFrame  # bin (1 is the highest), customers, predicted, observed, measured
    summary: pd.DataFrame  # predicted, observed, ece, ece_by_chance, slope


def calibrate_effects(
    evidence: Evidence, effects: np.ndarray, bins: int = 10, level: float = 0.95
) -> Calibration:
    """Judge n × K predicted effects."""
    parts = {
        offer: _calibrate(evidence, effects[:, arm - 1], arm, 0, bins, level)
        for arm, offer in enumerate(evidence.arms[1:], 1)
    }
    return Calibration(*(by_offer({o: p[i] for o, p in parts.items()}) for i in range(2)))


def calibrate_baseline(
    evidence: Evidence, baseline: np.ndarray, bins: int = 10, level: float = 0.95
) -> Calibration:
    """Judge n predicted outcomes with no offer."""
    tables = _calibrate(evidence, baseline, 0, None, bins, level)
    return Calibration(*(by_offer({evidence.arms[0]: table}) for table in tables))


def _calibrate(
    evidence: Evidence,
    prediction: np.ndarray,
    arm: int,
    against: int | None,
    bins: int,
    level: float,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    cuts = cut(prediction, evidence.weight, equal_shares(bins))
    observed = group_effects(evidence, cuts.cell, cuts.bins, arm, against, level)
    customers = cuts.bins @ cuts.totals(evidence.weight)
    predicted = cuts.bins @ cuts.totals(evidence.weight * prediction) / customers
    measured = ~np.isnan(observed.effect)
    table = pd.DataFrame(
        {"bin": range(1, bins + 1), "customers": customers, "predicted": predicted}
    )

    share = measured / max(measured.sum(), 1)
    centred = measured * (predicted - share @ predicted)
    spread = centred @ centred
    flat = spread <= 1e-18 * (predicted @ predicted)
    slope = observed.combined(centred / (np.nan if flat else spread))
    summary = {
        "predicted": share @ predicted,
        "observed": observed.combined(share).estimate,
        "ece": np.nansum(share * np.abs(observed.effect - predicted)),
        # Noise alone gives perfect predictions this much: the mean of a normal's absolute value.
        "ece_by_chance": share @ np.sqrt(2 / np.pi * np.diag(observed.covariance).clip(0)),
        "slope": slope.estimate,
        "slope_lower": slope.lower,
        "slope_upper": slope.upper,
    }
    table = table.join(observed.table("observed")).assign(measured=measured)
    return table, pd.DataFrame([summary]) * (1 if measured.any() else np.nan)
