"""Choose with predictions, judge with held-out outcomes, and hold the limits."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from optimizer.errors import Infeasible
from optimizer.limits import Limits
from optimizer.solve import Solution, solve
from scenarios.campaign.priced import Priced
from scenarios.evaluation.heldout import QUANTITIES, RowScores
from scenarios.evaluation.money_scores import OfferScores
from scenarios.evaluation.totals import Estimate, flatten
from scenarios.planning.fold_plans import fold_plans
from scenarios.planning.setting import Setting
from scenarios.planning.targets import Decision

_MARGIN_ROUNDS = 5


@dataclass(frozen=True)
class Plan:
    setting: Setting
    limits: Limits  # the spec's, or tighter
    solution: Solution
    notes: tuple[str, ...] = ()

    @property
    def decision(self) -> Decision:
        return Decision(self.setting.menu, self.solution.rule)

    @cached_property
    def planned(self) -> dict[str, float]:
        """The predictions of the chosen offers, added up. NaN is unknown."""
        sums = self.setting.workers.map(_sums, self.setting.priced, self.solution.choices)
        totals = dict.fromkeys(QUANTITIES, np.nan)
        totals |= {name: sum(part[name] for part in sums) for name in sums[0]}
        return totals | {"roi": totals["profit"] / totals["spend"] if totals["spend"] else np.nan}

    @cached_property
    def policy(self) -> list[np.ndarray]:
        return fold_plans(self.setting, self.limits, self.solution)

    @cached_property
    def row_scores(self) -> RowScores:
        return self.setting.held_out.row_scores(self.policy)

    @cached_property
    def expected(self) -> dict[str, Estimate]:
        return self.setting.held_out.totals(self.row_scores)

    @cached_property
    def bill_error(self) -> float:
        """How far the real bill may stray: the forecast's error and the campaign's own noise."""
        noise = self.setting.held_out.campaign_noise(self.policy, OfferScores.bill_variance)
        return float(np.hypot(self.expected["spend"].error, noise))

    def roi_error(self, min_roi: float) -> float:
        """How far the real ROI may stray, likewise."""
        held_out = self.setting.held_out
        noise = held_out.campaign_noise(self.policy, lambda scores: scores.floor_variance(min_roi))
        return float(np.hypot(self.expected["roi"].error, noise / self.solution.spend))

    @property
    def model_based(self) -> list[str]:
        """The offers in use whose amount or other terms were never tested."""
        used = zip(self.setting.menu.items, self.solution.counts, strict=True)
        return [item.label for item, count in used if count and item.model_based]

    def record(self) -> dict[str, Any]:
        """As one row of a table of plans."""
        counts = zip(self.setting.menu.labels, self.solution.counts, strict=True)
        return {
            "status": self.solution.status,
            "contacts": int(np.sum(self.solution.counts)),
            **{f"planned_{name}": self.planned[name] for name in (*QUANTITIES, "roi")},
            **flatten(self.expected),
            **{f"sent_{label}": int(count) for label, count in counts},
            "model_based": bool(self.model_based),
        }


def make_plan(setting: Setting) -> Plan:
    problem, spec = setting.problem(), setting.campaign.plan

    def within(limits: Limits, *notes: str) -> Plan:
        return Plan(setting, limits, solve(problem, limits, spec.time_limit), notes)

    asked = setting.limits
    try:
        plan = within(asked)
    except Infeasible as error:
        if keys := [key for key in ("pinned", "explore", "holdout") if getattr(spec, key)]:
            cause = (
                f"{error} Some customers are fixed in advance, by plan.{' and plan.'.join(keys)}."
            )
            raise Infeasible(cause, error.nearest) from None
        raise
    if (confidence := spec.confidence) is not None:
        for _ in range(_MARGIN_ROUNDS):
            limits = _with_margin(asked, plan, float(ndtri(confidence)))
            if limits == plan.limits:
                break
            plan = within(limits, *_tightened(asked, limits, f"with {confidence:.0%} confidence"))
    limits = _after_a_miss(asked, plan)
    if limits != plan.limits:
        # If no tighter plan exists, the summary still warns of the miss.
        with suppress(Infeasible):
            plan = within(limits, *_tightened(asked, limits, "after the held-out check missed it"))
    return plan


def _with_margin(asked: Limits, plan: Plan, errors: float) -> Limits:
    """Tighten each limit that the plan is not clear of. Uses the size of errors, never a score."""
    limits, spend = plan.limits, plan.solution.spend
    if spend <= 0:
        return limits
    if asked.budget is not None and spend + errors * plan.bill_error > asked.budget * (1 + 1e-9):
        # The last factor keeps a second round from being spent on a trifle.
        limits = replace(
            limits, budget=asked.budget / (1 + 1.02 * errors * plan.bill_error / spend)
        )
    if asked.min_roi is not None:
        margin = errors * plan.roi_error(asked.min_roi)
        if plan.planned["roi"] < asked.min_roi + margin:
            limits = replace(limits, min_roi=asked.min_roi + 1.05 * margin)
    return limits


def _after_a_miss(asked: Limits, plan: Plan) -> Limits:
    """Tighten, by the size of the miss, each limit that its held-out interval excludes."""
    limits, planned = plan.limits, plan.planned
    spend, roi = plan.expected["spend"], plan.expected["roi"]
    if asked.budget is not None and spend.lower > asked.budget * (1 + 1e-6):
        limits = replace(limits, budget=planned["spend"] * asked.budget / spend.estimate)
    if asked.min_roi is not None and roi.upper < asked.min_roi - 1e-6:
        limits = replace(limits, min_roi=planned["roi"] + asked.min_roi - roi.estimate)
    return limits


def _tightened(asked: Limits, limits: Limits, why: str) -> list[str]:
    notes = []
    if limits.budget != asked.budget:
        notes.append(
            f"To hold the budget of {asked.budget:,.0f} {why}, the plan was made to spend at most "
            f"{limits.budget:,.0f}."
        )
    if limits.min_roi != asked.min_roi:
        notes.append(
            f"To hold the ROI floor of {asked.min_roi:g} {why}, the plan was made to return at "
            f"least {limits.min_roi:.2f}."
        )
    return notes


def _sums(priced: Priced, choice: np.ndarray) -> dict[str, float]:
    amounts = priced.worth.known()
    amounts |= {"face_value": priced.face_value, "spend_regardless": priced.spend_regardless}
    sent = np.flatnonzero(choice >= 0)
    cells = sent * priced.face_value.shape[1] + choice[sent]
    return {
        name: float(np.take(values, cells).sum(dtype=float)) for name, values in amounts.items()
    }
