"""A plan as the subject of an explanation: whom to describe, and by which effect."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from learners.contract import Predictions, Response
from scenarios.campaign.errors import InputError
from scenarios.campaign.lottery import uniform
from scenarios.campaign.offers import Menu
from scenarios.campaign.priced import Priced
from scenarios.campaign.subsets import take
from scenarios.campaign.tables.spelling import label_key, listed, quoted
from scenarios.evaluation.evidence import Outcome
from scenarios.evaluation.heldout import Fold
from scenarios.explain.scales import Scale, encode, learn_scales
from scenarios.planning.plan import Plan
from scenarios.planning.scored import Scored
from scenarios.planning.study import SAMPLE_SIZE, Study

_SHORT_LIST = 1_000  # too few to show how effects vary, so the history stands in


@dataclass(frozen=True)
class Subject:
    plan: Plan

    @property
    def study(self) -> Study:
        return self.plan.setting.study

    @property
    def menu(self) -> Menu:
        return self.plan.setting.menu

    @property
    def outcome(self) -> Outcome:
        tested = self.menu.tested
        wants_revenue = self.menu.objective == "revenue" and tested.has_revenue
        return "revenue" if wants_revenue or not tested.has_conversion else "conversion"

    @property
    def quantity(self) -> str:
        """What `Worth` calls the outcome."""
        return "conversions" if self.outcome == "conversion" else "revenue"

    @cached_property
    def crowd(self) -> Scored:
        """The customers from whom patterns are drawn."""
        if self.study.customers >= _SHORT_LIST:
            return self.study.sample
        past = self.study.past
        luck = uniform(past.rows.id_hash, self.menu.campaign.model.seed, stream=2)
        drawn = np.flatnonzero(luck * len(luck) < SAMPLE_SIZE)
        return take(Scored(past.rows, past.splits[0].predictions), drawn)

    @cached_property
    def priced(self) -> Priced:
        """The study's sample of the list."""
        return self.plan.decision.priced(self.study.sample)

    @cached_property
    def scales(self) -> tuple[Scale, ...]:
        return learn_scales(self.crowd.rows.features, self.study.schema)

    @cached_property
    def codes(self) -> np.ndarray:
        return encode(self.scales, self.crowd.rows.features)

    @cached_property
    def effects(self) -> np.ndarray:
        """The crowd × the menu's offers."""
        return self.response(self.crowd.predictions).effect

    @cached_property
    def offers_by_use(self) -> list[int]:
        """The most sent first, and then the strongest."""
        return np.lexsort((-self.effects.mean(axis=0), -self.plan.solution.counts)).tolist()

    def response(self, by_arm: Predictions) -> Response:
        alone = {"conversion": None, "revenue": None, self.outcome: getattr(by_arm, self.outcome)}
        selected = self.menu.select(Predictions(**alone, supported=by_arm.supported))
        return getattr(selected, self.outcome)

    def offer(self, label: str | None) -> int:
        """An offer's column; that of the most sent one by default."""
        if label is None:
            return self.offers_by_use[0]
        keys = [label_key(known) for known in self.menu.labels]
        if (key := label_key(str(label))) not in keys:
            raise InputError(
                f"{quoted(str(label))} is not an offer. Use one of {listed(self.menu.labels)}."
            )
        return keys.index(key)

    def by_past_row(self, values: Callable[[Fold], np.ndarray]) -> np.ndarray:
        """History rows × offers, put together from the folds and averaged over the splits."""
        past = self.study.past
        whole = np.zeros((len(past.weight), len(self.menu.items)))
        for fold in self.plan.setting.held_out.folds:
            whole[fold.rows] += values(fold)
        return whole / len(past.splits)

    @cached_property
    def scores(self) -> np.ndarray:
        """History rows × offers: doubly robust scores of the effect."""
        return self.by_past_row(lambda fold: getattr(fold.scores.worth, self.quantity))

    @cached_property
    def profit_scores(self) -> np.ndarray | None:
        """Likewise of the profit, if that is known."""
        if not np.isfinite(self.plan.planned["profit"]):
            return None
        return self.by_past_row(lambda fold: fold.scores.worth.known()["profit"])
