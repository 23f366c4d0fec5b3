"""Judge any way of handing out offers on outcomes that its predictions never saw."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from learners.contract import Split
from scenarios.campaign import money
from scenarios.campaign.limits import SegmentLabels
from scenarios.campaign.offers import Menu
from scenarios.campaign.priced import Priced, price
from scenarios.campaign.subsets import take
from scenarios.evaluation.money_scores import Observed, OfferScores, score_offers
from scenarios.evaluation.past import Past
from scenarios.evaluation.totals import UNKNOWN, Estimate, estimate_mean, estimate_ratio

QUANTITIES = ("conversions", "revenue", "spend", "profit")
# Folds train on each other's outcomes, so their errors move together. That matters most for a
# difference between plans, which may rest on nothing but learned noise.
_TOTAL_WIDENING = 1.05
_DIFFERENCE_WIDENING = 1.2

# Each arm's variance counts this many conversions beyond those seen, as Agresti and Coull's does.
_UNSEEN_CONVERSIONS = 2

# By quantity, one score per history row. Also "planned_spend", and "leverage": how much a row's
# own outcome counts.
RowScores = dict[str, np.ndarray]


@dataclass(frozen=True)
class Fold:
    rows: np.ndarray
    weight: np.ndarray  # sums to the size of the customer list
    priced: Priced
    scores: OfferScores


@dataclass(frozen=True)
class HeldOut:
    """The folds of every split. A policy is a list of m × K shares, one for each fold."""

    past: Past
    folds: tuple[Fold, ...]

    @classmethod
    def of(cls, past: Past, menu: Menu, segment_labels: SegmentLabels) -> HeldOut:
        folds = (f for split in past.splits for f in _folds(past, split, menu, segment_labels))
        return cls(past, tuple(folds))

    @cached_property
    def customers(self) -> float:
        return float(self.past.weight.sum())

    def row_scores(self, policy: list[np.ndarray]) -> RowScores:
        scores: RowScores = {}
        for fold, shares in zip(self.folds, policy, strict=True):
            own = {name: _dot(shares, values) for name, values in fold.scores.worth.known().items()}
            # The list's predicted spend is known, so only a row's surprise is uncertain.
            predicted = _dot(shares, fold.priced.worth.spend)
            own["leverage"] = _dot(shares, fold.scores.leverage)
            own["planned_spend"] = np.full(len(predicted), predicted @ fold.weight / self.customers)
            known = predicted - own["planned_spend"]
            own["spend"] -= known
            if "profit" in own:
                own["profit"] += known
            for name, values in own.items():
                total = scores.setdefault(name, np.zeros(len(self.past.weight)))
                total[fold.rows] += values / len(self.past.splits)
        return scores

    def total(self, scores: np.ndarray, level: float = 0.95) -> Estimate:
        return self._sum(scores, level).widened(_TOTAL_WIDENING)

    def difference(self, first: np.ndarray, second: np.ndarray) -> Estimate:
        # Two ways to the same plan differ by rounding alone, which is no evidence.
        change = np.where(np.isclose(first, second, rtol=1e-6, atol=0), 0, first - second)
        return self._sum(change, 0.95).widened(_DIFFERENCE_WIDENING)

    def ratio(self, numerator: np.ndarray, denominator: np.ndarray) -> Estimate:
        weight, cluster = self.past.weight, self.past.trial.cluster
        return estimate_ratio(numerator, denominator, weight, cluster).widened(_TOTAL_WIDENING)

    def totals(self, scores: RowScores) -> dict[str, Estimate]:
        """The four quantities and ROI; NaN for those that can't be known."""
        found = {
            name: self.total(scores[name]) if name in scores else UNKNOWN for name in QUANTITIES
        }
        has_roi = "profit" in scores and found["spend"].estimate > 0
        found["roi"] = self.ratio(scores["profit"], scores["spend"]) if has_roi else UNKNOWN
        factor = self._scarcity(scores, found["conversions"])
        return {name: total.widened(factor) for name, total in found.items()}

    def campaign_noise(
        self, policy: list[np.ndarray], variance: Callable[[OfferScores], np.ndarray]
    ) -> float:
        """The spread, from who happens to buy, of a total whose per-customer variance is given."""
        by_fold = (
            fold.weight @ _dot(shares, variance(fold.scores))
            for fold, shares in zip(self.folds, policy, strict=True)
        )
        return float(np.sqrt(max(sum(by_fold), 0) / len(self.folds)))

    def _scarcity(self, scores: RowScores, conversions: Estimate) -> float:
        """How much wider ranges must be where an arm happens to have few conversions or none."""
        if not conversions.error > 0:
            return 1
        arm = self.past.trial.arm
        influence = np.square(self.past.weight * scores["leverage"])
        counted = np.maximum(np.bincount(arm, influence > 0), 1)
        unseen = _UNSEEN_CONVERSIONS * np.sum(np.bincount(arm, influence) / counted)
        return float(np.sqrt(1 + unseen / conversions.error**2))

    def _sum(self, scores: np.ndarray, level: float) -> Estimate:
        past = self.past
        return estimate_mean(scores * self.customers, past.weight, past.trial.cluster, level)


def _folds(past: Past, split: Split, menu: Menu, labels: SegmentLabels) -> Iterator[Fold]:
    trial = past.trial
    observed = Observed(
        trial.arm,
        trial.conversion,
        trial.revenue,
        past.discount_paid,
        split.propensity,
        split.fitted_conversion,
        split.fitted_revenue,
    )
    money_rows = replace(past.rows, features=past.rows.features[[]])
    for number in np.flatnonzero(np.bincount(split.fold)):
        index = np.flatnonzero(split.fold == number)
        rows, by_arm = take(money_rows, index), take(split.predictions, index)
        predictions = menu.select(by_arm)
        coupons = money.coupons(menu, rows, predictions)
        weight = past.weight[index]
        yield Fold(
            rows=index,
            weight=weight * (past.weight.sum() / weight.sum()),
            priced=price(menu, labels, rows, predictions, coupons),
            scores=score_offers(menu, rows, take(observed, index), by_arm, predictions, coupons),
        )


def _dot(shares: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.einsum("ik,ik->i", shares, values)
