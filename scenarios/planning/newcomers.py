"""Score customers who were not on a study's list."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import pyarrow as pa

from learners.contract import Model
from learners.intervals import interval
from optimizer.blocks import Threads
from scenarios.campaign import customers
from scenarios.campaign.data_spec import Source
from scenarios.campaign.errors import InputError
from scenarios.campaign.rows import Rows
from scenarios.campaign.spec import Campaign
from scenarios.planning.scored import Scored, score
from scenarios.planning.study import Study, parts_at_once
from scenarios.planning.targets import Decision, target_table


def score_newcomers(
    study: Study, campaign: Campaign, source: Source, warnings: list[str]
) -> Iterator[Scored]:
    """Part by part. After the last, checks the ids and adds to `warnings`."""
    if study.model is None:
        raise InputError(
            f"The learner {study.facts['learner']!r} can't be stored without pickle, so this run "
            'can\'t score new customers. Run again on them, or with learner = "auto".'
        )
    hashes, tallies = [], []
    loaders, threads = customers.customer_parts(campaign, study.schema, source), Threads()
    while batch := list(islice(loaders, parts_at_once(threads))):
        for scored in threads.map(partial(_load_and_score, study.model), batch):
            hashes.append(scored.rows.id_hash)
            tallies.append(scored.rows.tally)
            if len(scored):
                yield scored
    customers.check_distinct(campaign, hashes, source)
    warnings += customers.review(study.schema, tallies)


def _load_and_score(model: Model, load: Callable[[], Rows]) -> Scored:
    return score(model, load())


def newcomer_table(decision: Decision, scored: Scored) -> pa.Table:
    """The target list's columns, and then each offer's effect on the first outcome."""
    table = target_table(decision, scored, decision.choose(scored))
    predictions = decision.menu.select(scored.predictions)
    response = predictions.conversion or predictions.revenue
    assert response is not None
    lower, upper = interval(response, is_rate=predictions.conversion is not None)
    table = table.append_column("baseline", [response.baseline])
    for k, label in enumerate(decision.menu.labels):
        for name, values in (("effect", response.effect), ("lower", lower), ("upper", upper)):
            table = table.append_column(f"{name}_{label}", [values[:, k]])
    return table
