"""The demo's campaign."""

from scenarios.simulate.draw import Simulation, simulate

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
