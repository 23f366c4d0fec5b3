"""What targeting is worth: the plan beside simpler ways to spend the same money."""

from dataclasses import dataclass

import numpy as np

from scenarios.evaluation.heldout import RowScores
from scenarios.evaluation.totals import Estimate
from scenarios.planning.budgets import next_unit_return
from scenarios.planning.plan import Plan
from scenarios.planning.untargeted import Untargeted


@dataclass(frozen=True)
class Baselines:
    everyone: dict[str, dict[str, Estimate]]  # by offer
    at_equal_spend: dict[str, dict[str, Estimate]]  # by policy
    advantage: dict[str, Estimate]  # by policy: the plan's objective less that policy's
    next_unit: Estimate  # of the objective, from one more unit of money


def baselines(plan: Plan) -> Baselines:
    menu, held_out = plan.setting.menu, plan.setting.held_out
    objective, stock = menu.objective, dict(plan.limits.stock)
    folds = [
        Untargeted(fold.priced, fold.weight, shares)
        for fold, shares in zip(held_out.folds, plan.policy, strict=True)
    ]
    everyone = {
        label: held_out.totals(held_out.row_scores([fold.everyone(offer) for fold in folds]))
        for offer, label in enumerate(menu.labels)
    }
    rivals = {
        "random": held_out.row_scores([fold.random() for fold in folds]),
        "best_single_offer": held_out.row_scores(
            [fold.best_single_offer(objective, stock) for fold in folds]
        ),
        "likeliest_buyers": held_out.row_scores([fold.likeliest_buyers() for fold in folds]),
    }
    next_unit = next_unit_return(plan)
    price = max(float(np.nan_to_num(next_unit.estimate)), 0)

    def at_planned_spend(scores: RowScores) -> np.ndarray:
        """Charge whatever a policy really spends beyond its prediction at the going return."""
        return scores[objective] - price * (scores["spend"] - scores["planned_spend"])

    return Baselines(
        everyone=everyone,
        at_equal_spend={name: held_out.totals(scores) for name, scores in rivals.items()},
        advantage={
            name: held_out.difference(at_planned_spend(plan.row_scores), at_planned_spend(scores))
            for name, scores in rivals.items()
        },
        next_unit=next_unit,
    )
