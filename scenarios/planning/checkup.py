"""Everything that can be found wrong with a campaign without fitting a model."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from learners import checks, named
from learners.contract import LearningError
from scenarios.campaign.changes import with_changes
from scenarios.campaign.customers import check_distinct, customer_parts, id_hashes, review
from scenarios.campaign.errors import InputError, Problems
from scenarios.campaign.history import read_history
from scenarios.campaign.limits import access, limits_of
from scenarios.campaign.offers import Menu, Tested, check_offers
from scenarios.campaign.past_discounts import seen_redemption, with_gross_revenue
from scenarios.campaign.rows import History
from scenarios.campaign.spec import Campaign
from scenarios.planning.targets import check_column_names


@dataclass
class Checkup:
    history: History | None = None
    customers: int | None = None  # None if the list could not be read
    customers_dropped: Counter[str] = field(default_factory=Counter)
    problems: Problems = field(default_factory=Problems)
    warnings: list[str] = field(default_factory=list)

    def attempt(self, check: Callable[..., Any], *arguments: Any) -> Any:
        """The check's result, or None with its problems noted."""
        try:
            return check(*arguments)
        except (InputError, LearningError) as error:
            self.problems.add(*error.args)
            return None


def check_up(campaign: Campaign) -> Checkup:
    found, data, menu = Checkup(), campaign.data, None
    if named.name_of(campaign.model.learner) != "auto":
        found.attempt(named.lookup, campaign.model.learner)
    found.attempt(check_column_names, campaign)
    for name, changes in campaign.scenarios.items():
        found.attempt(with_changes, campaign, changes, f"scenarios.{name}")
    if data.histories or data.customers is None:
        found.history = found.attempt(read_history, campaign)
    if history := found.history:
        found.warnings += history.warnings
        found.attempt(checks.check, history.trial)
        found.attempt(with_gross_revenue, campaign, history)
        found.attempt(seen_redemption, campaign, history)
        if (warnings := found.attempt(check_offers, campaign, history)) is not None:
            found.warnings += warnings
            menu = Menu.of(campaign, Tested.of(campaign, history))
    if history or data.customers is not None:
        hashes = found.attempt(_check_customers, campaign, menu, found)
        found.attempt(check_distinct, campaign, hashes or found.attempt(id_hashes, campaign) or [])
    found.warnings = list(dict.fromkeys(found.warnings))
    return found


def _check_customers(campaign: Campaign, menu: Menu | None, found: Checkup) -> list[np.ndarray]:
    """Returns the hashes of the ids if every part could be read."""
    schema = found.history.schema if found.history else None
    hashes, tallies = [], []
    labels: dict[str, set[str]] = {name: set() for name in campaign.label_columns}
    faults: dict[str, str] = {}
    for load in customer_parts(campaign, schema):
        try:
            rows = load()
            access(campaign, list(campaign.offers), rows)
        except InputError as error:
            # A fault that runs through a long list is told once, for the first part that has it.
            for problem in error.problems:
                fault = re.split(r" in [\d,]+ rows? \(", problem)[0]
                found.problems.add(faults.setdefault(fault, problem))
        else:
            hashes.append(rows.id_hash)
            tallies.append(rows.tally)
            for name, seen in labels.items():
                seen.update(rows.labels[name].cat.categories)
    found.warnings += review(schema, tallies)
    if faults:
        return []
    found.customers = sum(tally.rows for tally in tallies)
    found.customers_dropped = sum((tally.dropped for tally in tallies), Counter[str]())
    if menu:
        found.attempt(limits_of, menu, {name: sorted(seen) for name, seen in labels.items()})
    return hashes
