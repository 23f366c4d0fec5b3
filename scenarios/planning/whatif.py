"""What-ifs: plan again under other keys, and compare row by row with the base plan."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from optimizer.errors import Infeasible, NoPlanFound
from scenarios.campaign.changes import with_changes
from scenarios.campaign.errors import InputError
from scenarios.campaign.offers import Menu
from scenarios.evaluation.heldout import QUANTITIES
from scenarios.evaluation.totals import flatten
from scenarios.planning.plan import Plan, make_plan
from scenarios.planning.setting import pricing_key
from scenarios.planning.study import Progress, no_progress

MAX_SCENARIOS = 1000

Changes = Mapping[str, Any]


def grid_scenarios(grid: Mapping[str, Sequence[Any]]) -> dict[str, Changes]:
    """Every combination of the values, named after them."""
    if (count := prod(map(len, grid.values()))) > MAX_SCENARIOS:
        raise InputError(f"That grid has {count:,} scenarios. Ask for at most {MAX_SCENARIOS:,}.")
    combinations = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    return {
        ", ".join(f"{key}={'none' if v is None else v}" for key, v in changes.items()): changes
        for changes in combinations
        if changes
    }


def whatif(
    base: Plan, scenarios: Mapping[str, Changes], progress: Progress = no_progress
) -> pd.DataFrame:
    """One row for the base plan and one for each scenario, in the order given."""
    setting = base.setting
    campaigns = {
        name: with_changes(setting.campaign, changes, f"scenario {name}")
        for name, changes in scenarios.items()
    }
    menus = {name: Menu.of(campaign, setting.study.tested) for name, campaign in campaigns.items()}
    known = base.setting.menu.warnings()
    records: dict[str, dict[str, Any]] = {}
    # Scenarios that share their money run one after the other, and are priced once.
    for name in sorted(campaigns, key=lambda name: pricing_key(campaigns[name])):
        progress("Trying scenarios", len(records), len(campaigns))
        if pricing_key(campaigns[name]) == pricing_key(base.setting.campaign):
            setting = base.setting
        setting = setting.under(campaigns[name])
        try:
            plan = make_plan(setting)
        except (Infeasible, NoPlanFound) as error:
            status = "infeasible" if isinstance(error, Infeasible) else "none found"
            records[name] = {"status": status, "note": str(error)}
        else:
            notes = [*plan.notes, *(w for w in menus[name].warnings() if w not in known)]
            records[name] = _record(plan, base) | {"note": " ".join(notes)}
    progress("Trying scenarios", len(records), len(campaigns))
    rows = [{"scenario": "base", **_record(base, base), "note": " ".join(base.notes)}]
    rows += [{"scenario": name, **records[name]} for name in scenarios]
    table = pd.DataFrame(rows)
    settings = pd.DataFrame([{}, *map(dict, scenarios.values())], index=table.index)
    plain = [key for key in settings if not any(isinstance(v, dict | list) for v in settings[key])]
    return pd.concat([table[["scenario"]], settings[plain], table.iloc[:, 1:]], axis=1)


def _record(plan: Plan, base: Plan) -> dict[str, Any]:
    held_out = base.setting.held_out
    differences = {
        f"{name}_change": held_out.difference(plan.row_scores[name], base.row_scores[name])
        for name in QUANTITIES
        if name in plan.row_scores and name in base.row_scores
    }
    return plan.record() | flatten(differences) | break_even(plan)


def break_even(plan: Plan) -> dict[str, float]:
    """The margin, and the share of its predicted effects, at which this plan's profit is 0."""
    planned = plan.planned
    # Weaker effects earn less, but they also redeem fewer coupons.
    gain_from_effects = planned["profit"] + planned["spend_regardless"]
    return {
        "break_even_margin": planned["spend"] / planned["revenue"]
        if planned["revenue"] > 0
        else np.nan,
        "break_even_effect": planned["spend_regardless"] / gain_from_effects
        if gain_from_effects > 0
        else np.nan,
    }
