"""A simulated campaign as a user would bring it, and what any plan for it is truly worth."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from learners.contract import Predictions, Response
from scenarios.campaign.money import Worth
from scenarios.campaign.offers import Menu
from scenarios.campaign.priced import price_by_arm
from scenarios.campaign.rows import Rows
from scenarios.simulate.draw import ORDER_SPREAD, Simulation

MARGIN = 0.4
ORDER_VALUE = 60.0  # for kinds with no revenue


def spec_of(simulation: Simulation, seed: int = 0, **plan: Any) -> dict[str, Any]:
    """The campaign as a user would describe it."""
    trial = simulation.trial
    data = {
        "history": simulation.history,
        "customers": simulation.customers,
        "id": "customer_id",
        "control": simulation.control,
        "conversion": None if trial.conversion is None else "bought",
        "revenue": None if trial.revenue is None else "order_total",
        "cluster": None if trial.cluster is None else "household",
        "features": simulation.features,
    }
    offers = {
        label: {"send_cost": cost, "amount_off": simulation.amounts.get(label)}
        for label, cost in simulation.kind.send_costs.items()
    }
    economics = {"margin": MARGIN, "order_value": ORDER_VALUE if trial.revenue is None else None}
    return {
        "data": data,
        "offers": offers,
        "economics": economics,
        "plan": plan,
        "model": {"seed": seed},
    }


def true_worth(simulation: Simulation, menu: Menu, rows: Rows) -> Worth:
    """m × K: what the menu's offers truly bring and cost for the simulation's customers."""
    columns = [simulation.trial.arms.index(arm) for arm in menu.tested.arms]

    def response(levels: np.ndarray | None) -> Response | None:
        if levels is None:
            return None
        effect = levels[:, columns[1:]] - levels[:, :1]
        return Response(levels[:, 0], effect, np.zeros_like(effect))

    if menu.tested.has_orders:
        orders = np.exp(ORDER_SPREAD * ndtri((np.arange(2000) + 0.5) / 2000))
        quantiles = np.tile(orders / orders.mean(), (len(columns), 1))
        menu = replace(menu, tested=replace(menu.tested, order_quantiles=quantiles))
    supported = np.ones((len(rows.ids), len(columns) - 1), bool)
    truth = Predictions(response(simulation.conversion), response(simulation.revenue), supported)
    return price_by_arm(menu, {}, rows, truth).worth
