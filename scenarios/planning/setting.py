"""A study under one spec: the priced list to choose from, and the history to judge by."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from optimizer.blocks import Block, Threads, Workers
from optimizer.limits import Limits
from optimizer.problem import Problem
from scenarios.campaign.columns import with_columns
from scenarios.campaign.limits import SegmentLabels, limits_of
from scenarios.campaign.offers import Menu
from scenarios.campaign.priced import Priced, price_by_arm
from scenarios.campaign.spec import Campaign, Objective
from scenarios.campaign.tables.spelling import label_key
from scenarios.evaluation.heldout import HeldOut
from scenarios.evaluation.lookalikes import borrow_columns
from scenarios.planning.scored import Part
from scenarios.planning.study import Study

# Changing only these leaves every customer's numbers as they were.
_LIMIT_KEYS = {
    "maximize",
    "budget",
    "min_roi",
    "confidence",
    "max_contacts",
    "max_cost_per_conversion",
    "target",
    "time_limit",
}


@dataclass(frozen=True)
class Setting:
    study: Study
    menu: Menu
    segment_labels: SegmentLabels
    priced: list[Any]  # handles to Priced, one for each part
    held_out: HeldOut
    workers: Workers

    @classmethod
    def of(cls, study: Study, campaign: Campaign, workers: Workers | None = None) -> Setting:
        workers = workers or Threads()
        menu = Menu.of(campaign, study.tested)
        past, sample = study.past, study.sample
        rows = borrow_columns(
            past.rows, past.splits[0].predictions, sample.rows, sample.predictions, campaign
        )
        features = with_columns(sample.rows, campaign) is not sample.rows
        labels = _segment_labels(study, campaign, features, workers)
        priced = workers.keep(partial(_price_part, menu, labels, features), study.parts)
        held_out = HeldOut.of(replace(past, rows=rows), menu, labels)
        return cls(study, menu, labels, priced, held_out, workers)

    @property
    def campaign(self) -> Campaign:
        return self.menu.campaign

    @property
    def limits(self) -> Limits:
        return limits_of(self.menu, self.segment_labels)

    def under(self, campaign: Campaign) -> Setting:
        """The same study under another spec, priced again only if that is needed."""
        if pricing_key(campaign) != pricing_key(self.campaign):
            return Setting.of(self.study, campaign, self.workers)
        return replace(self, menu=Menu.of(campaign, self.study.tested))

    def problem(self, objective: Objective | None = None) -> Problem:
        as_block = partial(Priced.block, objective=objective or self.menu.objective)
        return self._problem(self.workers.keep(as_block, self.priced), self.workers)

    def fold_problem(self, block: Block) -> Problem:
        return self._problem([block], Threads(1))

    def _problem(self, blocks: list[Any], workers: Workers) -> Problem:
        seed = self.campaign.model.seed
        return Problem(blocks, self.menu.labels, self.segment_labels, workers, seed)


def _price_part(menu: Menu, labels: SegmentLabels, features: bool, part: Part) -> Priced:
    scored = part.load(features)
    return price_by_arm(menu, labels, scored.rows, scored.predictions)


def _segment_labels(
    study: Study, campaign: Campaign, features: bool, workers: Workers
) -> SegmentLabels:
    columns = sorted({segment.column for segment in campaign.plan.segments if segment.column})
    if not columns:
        return {}
    found = workers.map(partial(_labels_in, campaign, columns, features), study.parts)
    spellings = {column: sorted({x for part in found for x in part[column]}) for column in columns}
    return {
        column: sorted({label_key(label): label for label in labels}.values())
        for column, labels in spellings.items()
    }


def _labels_in(
    campaign: Campaign, columns: list[str], features: bool, part: Part
) -> dict[str, list[str]]:
    labels = with_columns(part.load(features).rows, campaign).labels
    return {c: [x if isinstance(x, str) else "" for x in labels[c].unique()] for c in columns}


def pricing_key(campaign: Campaign) -> str:
    """Equal for two specs that put the same numbers on every customer."""
    plan = campaign.plan.model_dump(exclude=_LIMIT_KEYS)
    plan["max_face_value"] = plan["max_face_value"] is not None
    plan["segments"] = sorted({segment["column"] for segment in plan["segments"]} - {None})
    offers = {
        label: offer.model_dump(exclude={"stock"}) for label, offer in campaign.offers.items()
    }
    return repr((plan, offers, campaign.economics))
