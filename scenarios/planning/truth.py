"""What a plan for a simulated campaign truly brings."""

from dataclasses import replace

import numpy as np

from scenarios.campaign.subsets import stack
from scenarios.planning.plan import Plan
from scenarios.planning.untargeted import Untargeted
from scenarios.simulate.campaigns import true_worth
from scenarios.simulate.draw import Simulation


def true_totals(simulation: Simulation, plan: Plan) -> dict[str, dict[str, float]]:
    """For the plan, and for a random list and the likeliest buyers at the same true spend."""
    setting = plan.setting
    scored = stack([part.load() for part in setting.study.parts])
    worth = true_worth(simulation, setting.menu, scored.rows)
    priced = replace(plan.decision.priced(scored), worth=worth)
    choice = np.concatenate(plan.solution.choices)
    shares = (choice[:, None] == np.arange(len(setting.menu.items))).astype(float)
    rivals = Untargeted(priced, np.ones(len(choice)), shares)
    policies = {
        "plan": shares,
        "random": rivals.random(),
        "likeliest_buyers": rivals.likeliest_buyers(),
    }
    totals = {
        policy: {name: float(np.vdot(shares, values)) for name, values in worth.known().items()}
        for policy, shares in policies.items()
    }
    for total in totals.values():
        if "profit" in total and total["spend"]:
            total["roi"] = total["profit"] / total["spend"]
    return totals
