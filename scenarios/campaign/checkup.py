"""Everything that can be found wrong with a campaign's files without fitting a model."""

import re
from collections import Counter
from dataclasses import dataclass, field

from scenarios.campaign.customers import check_distinct, customer_parts, id_hashes, review
from scenarios.campaign.errors import InputError, Problems
from scenarios.campaign.history import read_history
from scenarios.campaign.offers import check_offers
from scenarios.campaign.rows import History
from scenarios.campaign.spec import Campaign


@dataclass
class Checkup:
    history: History | None = None
    customers: int | None = None  # None if the list could not be read
    customers_dropped: Counter[str] = field(default_factory=Counter)
    problems: Problems = field(default_factory=Problems)
    warnings: list[str] = field(default_factory=list)


def check_up(campaign: Campaign) -> Checkup:
    found, data = Checkup(), campaign.data
    if data.histories or data.customers is None:
        with found.problems.gathering():
            found.history = read_history(campaign)
            found.warnings += found.history.warnings
            found.warnings += check_offers(campaign, found.history)
    if found.history or data.customers is not None:
        with found.problems.gathering():
            _check_customers(campaign, found)
    found.warnings = list(dict.fromkeys(found.warnings))
    return found


def _check_customers(campaign: Campaign, found: Checkup) -> None:
    schema = found.history.schema if found.history else None
    hashes, tallies = [], []
    faults: dict[str, str] = {}
    for load in customer_parts(campaign, schema):
        try:
            rows = load()
        except InputError as error:
            # A fault that runs through a long list is told once, for the first part that has it.
            for problem in error.problems:
                first = faults.setdefault(re.split(r" in [\d,]+ rows? \(", problem)[0], problem)
                found.problems.add(first)
        else:
            hashes.append(rows.id_hash)
            tallies.append(rows.tally)
    found.warnings += review(schema, tallies)
    if not faults:
        found.customers = sum(tally.rows for tally in tallies)
        found.customers_dropped = sum((tally.dropped for tally in tallies), Counter[str]())
    check_distinct(campaign, id_hashes(campaign) if faults else hashes)
