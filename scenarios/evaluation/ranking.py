"""How well a score ranks customers by what an offer does to them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scenarios.evaluation.evidence import Evidence, GroupEffects, group_effects
from scenarios.evaluation.totals import estimate_ratio

TENTHS = tuple(np.arange(1, 11) / 10)


@dataclass(frozen=True)
class Ranking:
    """Tidy tables with an `offer` column. `x_lower` and `x_upper` are the pointwise band of `x`."""

    deciles: pd.DataFrame  # decile (1 is the best), customers, score, uplift, measured
    curves: pd.DataFrame  # share, customers, uplift, gain, random_gain, qini, random_qini, ...
    areas: pd.DataFrame  # measure, estimate, lower, upper


@dataclass(frozen=True)
class Cuts:
    """Rows cut at some shares from the top. Tied rows straddle a cut in equal parts."""

    cell: np.ndarray  # n
    top: np.ndarray  # shares × cells: how much of each cell lies above each cut

    @property
    def bins(self) -> np.ndarray:
        return np.diff(self.top, axis=0, prepend=0)

    def totals(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.cell, values, self.top.shape[1])


def cut(score: np.ndarray, weight: np.ndarray, shares: Sequence[float] | np.ndarray) -> Cuts:
    _, tie = np.unique(-score, return_inverse=True)
    edges = np.concatenate([[0], np.bincount(tie, weight).cumsum()])
    marks = np.asarray(shares) * edges[-1]
    straddling = np.searchsorted(edges, marks).clip(1, len(edges) - 1)
    bounds = np.unique([0, len(edges) - 1, *straddling, *(straddling - 1)])
    start, width = edges[bounds[:-1]], np.diff(edges[bounds])
    top = ((marks[:, None] - start) / np.where(width > 0, width, 1)).round(9).clip(0, 1)
    return Cuts(np.repeat(np.arange(len(start)), np.diff(bounds))[tie], top)


def equal_shares(count: int) -> np.ndarray:
    return np.arange(1, count + 1) / count


def rank(evidence: Evidence, scores: np.ndarray, points: int = 100, level: float = 0.95) -> Ranking:
    """Judge n × K scores, one column per offer. Higher means send first."""
    parts = {
        offer: _rank_offer(evidence, scores[:, arm - 1], arm, points, level)
        for arm, offer in enumerate(evidence.arms[1:], 1)
    }
    return Ranking(*(by_offer({o: p[i] for o, p in parts.items()}) for i in range(3)))


def by_offer(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["offer"]).reset_index(level=0).reset_index(drop=True)


def _rank_offer(
    evidence: Evidence, score: np.ndarray, arm: int, points: int, level: float
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    shares = equal_shares(points)
    both = cut(score, evidence.weight, [*TENTHS, *shares])
    tenths, cuts = (Cuts(both.cell, top) for top in np.split(both.top, [len(TENTHS)]))
    uplift = group_effects(evidence, cuts.cell, cuts.top, arm, level=level)
    customers = shares * evidence.weight.sum()
    # The treated are counted as if they had been spread at random, which in a trial they were.
    treated_weight = (evidence.arm == arm) * evidence.weight
    treated_share = cuts.top @ cuts.totals(treated_weight / evidence.propensity)
    treated_share /= treated_share[-1]
    treated = treated_share * treated_weight.sum()

    overall = uplift.effect[-1]
    curves = pd.concat(
        [
            pd.DataFrame({"share": shares, "customers": customers}),
            uplift.table("uplift"),
            uplift.table("gain", customers).assign(random_gain=overall * customers),
            uplift.table("qini", treated).assign(random_qini=overall * treated[-1] * shares),
            uplift.table("adjusted_qini", treated_share),
        ],
        axis=1,
    ).assign(measured=~np.isnan(uplift.effect))
    areas = _areas(uplift, shares, customers, treated)
    if ((evidence.observed == 0) | (evidence.observed == 1)).all():
        perfect = _perfect_qini_area(evidence, arm)
        areas.loc["normalized_qini"] = areas.loc["qini_coefficient"] / (perfect or np.nan)
    return _deciles(evidence, score, tenths, arm, level), curves, areas.reset_index(names="measure")


def _deciles(
    evidence: Evidence, score: np.ndarray, cuts: Cuts, arm: int, level: float
) -> pd.DataFrame:
    uplift = group_effects(evidence, cuts.cell, cuts.bins, arm, level=level)
    customers = cuts.bins @ cuts.totals(evidence.weight)
    mean_score = cuts.bins @ cuts.totals(evidence.weight * score) / customers
    sizes = pd.DataFrame({"decile": range(1, 11), "customers": customers, "score": mean_score})
    return sizes.join(uplift.table("uplift")).assign(measured=~np.isnan(uplift.effect))


def _areas(
    uplift: GroupEffects, shares: np.ndarray, customers: np.ndarray, treated: np.ndarray
) -> pd.DataFrame:
    """Trapezoids from the origin through the points that could be measured."""
    measured = ~np.isnan(uplift.effect)
    gaps = np.diff(shares[measured], prepend=0)
    under = np.zeros(len(shares))
    under[measured] = (gaps + np.append(gaps[1:], 0)) / 2
    over_random = under - 0.5 * (shares == 1)
    coefficients = {
        "auuc": under * customers,
        "auuc_over_random": over_random * customers,
        "qini_coefficient": over_random * treated,
    }
    found = {name: uplift.combined(row).record() for name, row in coefficients.items()}
    return pd.DataFrame.from_dict(found, orient="index")


def _perfect_qini_area(evidence: Evidence, arm: int) -> float:
    """Over random, for the order that puts treated buyers first and control buyers last."""
    sizes = np.bincount(evidence.arm, evidence.weight)[[arm, 0]]
    buyers = np.bincount(evidence.arm, evidence.weight * evidence.observed)[[arm, 0]]
    first, last = buyers / sizes.sum()
    end = buyers[0] - buyers[1] * sizes[0] / sizes[1]
    area = np.trapezoid([0, buyers[0], buyers[0], end], [0, first, 1 - last, 1])
    return float(area - end / 2)


def top_returns(
    evidence: Evidence,
    score: np.ndarray,
    profit: np.ndarray,
    spend: np.ndarray,
    shares: Sequence[float] = TENTHS,
    level: float = 0.95,
) -> pd.DataFrame:
    """ROI of sending one offer to the top shares, from n held-out scores of profit and spend."""
    cuts = cut(score, evidence.weight, shares)
    rows = []
    for share, top in zip(shares, cuts.top, strict=True):
        sent = top[cuts.cell] * evidence.weight
        roi = estimate_ratio(profit, spend, sent, evidence.cluster, level)
        rows.append((share, sent @ spend, sent @ profit, roi.estimate, roi.lower, roi.upper))
    return pd.DataFrame(rows, columns=["share", "spend", "profit", "roi", "roi_lower", "roi_upper"])
