"""A simulated campaign as a user would bring it, and what any plan for it is truly worth."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from learners.contract import Predictions, Response
from scenarios.campaign.money import Worth
from scenarios.campaign.offers import Menu
from scenarios.campaign.priced import price_by_arm
from scenarios.campaign.rows import Rows
from scenarios.simulate.draw import ORDER_SPREAD, Simulation, simulate

_SPEC = """\
# A simulated campaign. Edit this file, then: liftplan run campaign.toml --out run

[data]
history = "history.csv"
customers = "customers.csv"
id = "customer_id"
treatment = "offer"
control = "{control}"
conversion = "bought"
revenue = "order_total"
features = [
{features}]

[economics]
margin = 0.45

{offers}[plan]
maximize = "conversions"
budget = 10000
min_roi = 0.2

[scenarios.lean]
plan.budget = 5000

[scenarios.thin_margin]
economics.margin = 0.35

[scenarios.weaker_effects]
plan.effect_scale = 0.75
"""


def demo_campaign(seed: int = 0) -> tuple[Simulation, str]:
    """The simulation, and a spec for it."""
    simulation = simulate("coupons", rows=40_000, customers=50_000, seed=seed)
    offers = (
        f"[offers.{label}]\namount_off = {simulation.amounts[label]:g}\nsend_cost = {cost:g}\n\n"
        for label, cost in simulation.kind.send_costs.items()
    )
    features = "".join(f'    "{name}",\n' for name in simulation.features)
    spec = _SPEC.format(control=simulation.control, features=features, offers="".join(offers))
    return simulation, spec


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
