"""A plan as the JSON values of summary.json."""

import math
from dataclasses import asdict
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from scenarios.campaign.columns import label_codes, with_columns
from scenarios.campaign.limits import access
from scenarios.campaign.offers import Menu
from scenarios.evaluation.lookalikes import lacking
from scenarios.evaluation.totals import UNKNOWN, Estimate
from scenarios.planning.baselines import Baselines, baselines
from scenarios.planning.plan import Plan
from scenarios.planning.scored import Part
from scenarios.planning.whatif import break_even

Summary = dict[str, Any]
_OUTCOME_KEYS = {"conversion", "converted_when", "revenue", "lower_is_better"}


def summarize(plan: Plan) -> Summary:
    setting, solution = plan.setting, plan.solution
    study, menu = setting.study, setting.menu
    compared = baselines(plan)
    counts = dict(zip(menu.labels, map(round, solution.counts), strict=True))
    spend = plan.expected["spend"].estimate
    reach = 1.96 * plan.bill_error
    alerts = _alerts(plan)
    nothing = {
        name: Estimate(0, 0, 0, 0) if name in plan.row_scores else total
        for name, total in plan.expected.items()
    }
    return json_values(
        {
            "customers": study.customers,
            "objective": menu.objective,
            "control": menu.control,
            "outcomes": menu.campaign.data.model_dump(include=_OUTCOME_KEYS),
            "offers": {menu.control: study.customers - sum(counts.values()), **counts},
            "planned": plan.planned,
            "expected": plan.expected,
            "bill": {"lower": max(spend - reach, 0), "upper": spend + reach},
            "model_based": plan.model_based,
            "baselines": {
                "nothing": nothing | {"roi": UNKNOWN},
                "everyone": compared.everyone,
                **compared.at_equal_spend,
            },
            "targeting": {
                "gain_shown": _shows_gain(compared),
                "over": compared.advantage,
                "verdict": _verdict(plan, compared),
            },
            "next_unit_return": compared.next_unit,
            **break_even(plan),
            "limits": [asdict(limit) for limit in solution.limit_costs],
            "solver": {
                name: getattr(solution, name) for name in ("status", "value", "bound", "gap")
            },
            **study.facts,
            "alerts": alerts,
            "warnings": [*alerts, *plan.notes, *_cautions(plan), *menu.warnings(), *study.warnings],
        }
    )


def json_values(value: Any) -> Any:
    """Plain JSON values, with null for what is unknown."""
    if isinstance(value, Estimate):
        value = value.record()
    if isinstance(value, dict):
        return {key: json_values(part) for key, part in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [json_values(part) for part in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _shows_gain(compared: Baselines) -> bool:
    return bool(compared.advantage["random"].lower > 0)


def _verdict(plan: Plan, compared: Baselines) -> str:
    if not np.any(plan.solution.counts):
        return "The plan sends nothing."
    if not _shows_gain(compared):
        return (
            "The history shows no gain from targeting: for all that it can tell, the same offers "
            "sent at random would do as well."
        )
    if compared.advantage["best_single_offer"].lower > 0:
        return "Targeting pays: it beats a random list and the best single offer at equal spend."
    return (
        "Targeting beats a random list at equal spend, but the history can't tell it apart from "
        "sending the best single offer."
    )


def _alerts(plan: Plan) -> list[str]:
    """Reasons to stop before sending."""
    setting, expected = plan.setting, plan.expected
    asked, objective = setting.campaign.plan, setting.menu.objective
    if not np.any(plan.solution.counts):
        if (best := plan.solution.best_roi) is not None:
            return [
                f"No offer reaches the ROI floor of {asked.min_roi:g}, so the plan sends nothing. "
                f"The best ROI within reach is {best:.2f}."
            ]
        return [f"No offer brings extra {objective} within the limits, so the plan sends nothing."]
    alerts = []
    if not expected[objective].lower > 0:
        alerts.append(
            f"The history does not show that this plan brings any extra {objective}: the range "
            "reaches down to zero or below. Test further before spending on it."
        )
    if expected["profit"].upper < 0:
        loss = -expected["profit"].estimate
        alerts.append(
            f"This plan is expected to lose {loss:,.{0 if loss >= 10 else 2}f}. If it has to pay "
            "for itself, set plan.min_roi or maximize profit."
        )
    if asked.budget is not None and expected["spend"].lower > asked.budget * (1 + 1e-6):
        alerts.append("Held-out outcomes put the spend above the budget. Lower plan.budget.")
    if asked.min_roi is not None and expected["roi"].upper < asked.min_roi - 1e-6:
        alerts.append("Held-out outcomes put the ROI below its floor. Raise plan.min_roi.")
    return alerts


def _cautions(plan: Plan) -> list[str]:
    setting = plan.setting
    menu, found = setting.menu, []
    objective = menu.objective
    promised, checked = plan.planned[objective], plan.expected[objective]
    if promised > checked.upper + 1e-6 * abs(promised):
        found.append(
            f"The predictions add up to {promised:,.0f} extra {objective}, more than held-out "
            f"outcomes bear out. Budget on the expected {checked.estimate:,.0f}."
        )
    if plan.model_based:
        found.append(
            f"The totals are model-based: {', '.join(plan.model_based)} was never tested on "
            "these terms."
        )
    by_part = setting.workers.map(attrgetter("unsupported"), setting.priced)
    found += [
        f"{count:,} customers were kept from {label}, because the history has too few like them "
        "with and without it. Set plan.explore to learn about them."
        for label, count in zip(menu.labels, np.sum(by_part, axis=0), strict=True)
        if count
    ]
    if (pins := setting.campaign.plan.pinned) is not None:
        count = sum(setting.workers.map(partial(_overruled, menu, pins), setting.study.parts))
        if count:
            found.append(
                f"{count:,} pinned customers get no offer, because do-not-contact or the offer's "
                "eligibility rules them out."
            )
    if columns := lacking(setting.study.past.rows, setting.campaign):
        found.append(
            f"The history lacks {', '.join(columns)}, so the held-out check takes each past row's "
            "from a listed customer like it."
        )
    if plan.solution.gap > 1e-3:
        found.append(f"The plan is proved to be within {plan.solution.gap:.1%} of the best only.")
    return found


def _overruled(menu: Menu, pins: str, part: Part) -> int:
    rows = with_columns(part.load().rows, menu.campaign)
    _, pinned = access(menu.campaign, menu.labels, rows)
    return int(np.count_nonzero(label_codes(rows.labels[pins], menu.labels) > pinned.clip(-1)))
