"""Every table that explains a plan, each worked out on first use."""

from functools import cached_property

import numpy as np
import pandas as pd

from scenarios.campaign.errors import InputError
from scenarios.evaluation.balance import overlap_table
from scenarios.evaluation.ranking import Ranking
from scenarios.explain import checks, maps
from scenarios.explain.customer import Why, explain_customer
from scenarios.explain.drivers import overall_drivers
from scenarios.explain.kinds import four_kinds
from scenarios.explain.responses import responses
from scenarios.explain.rule_plan import RulePlan, plan_by_rules
from scenarios.explain.rules import Rules, find_rules
from scenarios.explain.sql import as_sql
from scenarios.explain.subject import Subject
from scenarios.planning.budgets import budget_curve
from scenarios.planning.plan import Plan
from scenarios.planning.whatif import whatif

_FRONTIER_POINTS = 9

NO_RULE_PLAN = (
    "No plan of a few rules was found that meets every limit. A least count, a share or a target "
    "can ask for finer choices than rules make. Use the list, or loosen that limit."
)


class Findings:
    def __init__(self, plan: Plan) -> None:
        self.subject = Subject(plan)

    @cached_property
    def rules(self) -> Rules:
        """Up to 8 rules that sum up the effects: only as many as held-out outcomes bear out."""
        return find_rules(self.subject)

    def with_rules(self, count: int) -> Rules:
        """That many rules, borne out or not."""
        return find_rules(self.subject, count)

    @cached_property
    def rule_plan(self) -> RulePlan | None:
        """A plan of rules alone, or None if none was found that meets the limits."""
        return plan_by_rules(self.subject)

    def sql(self, table: str = "customers") -> str:
        """The rule-only plan as a query."""
        if self.rule_plan is None:
            raise InputError(NO_RULE_PLAN)
        return as_sql(self.rule_plan.rules, self.subject.menu, table)

    @cached_property
    def kinds(self) -> pd.DataFrame | None:
        """The four kinds of customer, or None where there are no conversions."""
        return four_kinds(self.subject)

    @cached_property
    def drivers(self) -> pd.DataFrame:
        """The mean size of each feature's SHAP value, by offer."""
        return overall_drivers(self.subject)

    def customer(self, id: str | int) -> Why:
        """Why the customer with this id got their offer."""
        return explain_customer(self.subject, str(id))

    def effect_map(self, across: str, down: str, offer: str | None = None) -> pd.DataFrame:
        """The mean effect of an offer, by default the most sent one, over two features."""
        return maps.effect_map(self.subject, across, down, self.subject.offer(offer))

    @cached_property
    def responses(self) -> pd.DataFrame:
        """Each offer's mean effect, beside its amount."""
        return responses(self.subject)

    @cached_property
    def frontier(self) -> pd.DataFrame:
        """The best plan at each of a few budgets. `chosen` marks the plan itself."""
        plan = self.subject.plan
        curve = budget_curve(plan, points=_FRONTIER_POINTS).assign(chosen=False)
        own = plan.record() | {"budget": plan.solution.spend, "chosen": True}
        others = curve[~np.isclose(curve.get("budget", []), own["budget"], rtol=0.005, atol=0)]
        columns = [name for name in own if name in curve or curve.empty]
        whole = pd.DataFrame([*others.to_dict("records"), own], columns=columns)
        return whole.sort_values("budget", ignore_index=True)

    @cached_property
    def scenarios(self) -> pd.DataFrame | None:
        """The spec's named scenarios beside the plan, or None if it has none."""
        named = self.subject.menu.campaign.scenarios
        return whatif(self.subject.plan, named) if named else None

    @cached_property
    def ranking(self) -> Ranking:
        """Deciles, Qini curves and the return on each top share, on held-out outcomes."""
        return checks.full_ranking(self.subject)

    @cached_property
    def balance(self) -> pd.DataFrame:
        return checks.worst_balance(self.subject)

    @cached_property
    def overlap(self) -> pd.DataFrame:
        past = self.subject.study.past
        return overlap_table(past.trial, past.splits[0].propensity)
