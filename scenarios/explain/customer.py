"""Why one customer got their offer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from learners.intervals import interval
from optimizer.blocks import FREE
from scenarios.campaign.columns import holds, with_columns
from scenarios.campaign.errors import InputError
from scenarios.campaign.limits import access
from scenarios.campaign.priced import Priced, lottery_of
from scenarios.campaign.subsets import take
from scenarios.campaign.tables.spelling import quoted
from scenarios.explain.drivers import drivers_of_one
from scenarios.explain.subject import Subject
from scenarios.explain.usage import net_scores
from scenarios.planning.scored import Scored


@dataclass(frozen=True)
class Why:
    customer: str
    offer: str  # the control's label for no offer
    reason: str
    offers: pd.DataFrame  # a row for each: effect, spend, profit, score, eligible
    explained: str  # the offer that `drivers` is about: theirs, or the one that came closest
    drivers: pd.DataFrame  # a row per feature: value, shap


def explain_customer(subject: Subject, customer: str) -> Why:
    plan, menu = subject.plan, subject.menu
    scored, choice = _find(subject, customer)
    priced = plan.decision.priced(scored)
    scores = net_scores(plan.solution.rule, priced.block(menu.objective))[0]
    response = subject.response(scored.predictions)
    lower, upper = interval(response, subject.outcome == "conversion")
    profit = priced.worth.profit
    offers = pd.DataFrame(
        {
            "offer": menu.labels,
            "effect": response.effect[0],
            "effect_lower": lower[0],
            "effect_upper": upper[0],
            "spend": priced.worth.spend[0],
            "profit": np.nan if profit is None else profit[0],
            "score": scores,
            "eligible": priced.eligible[0],
        }
    )
    explained = choice if choice >= 0 else int(np.lexsort((scores, priced.eligible[0]))[-1])
    return Why(
        customer,
        [menu.control, *menu.labels][choice + 1],
        _by_decree(subject, scored, priced) or _on_merit(subject, priced, scores, choice),
        offers,
        menu.labels[explained],
        drivers_of_one(subject, scored.rows.features, explained),
    )


def _find(subject: Subject, customer: str) -> tuple[Scored, int]:
    for part, choices in zip(subject.study.parts, subject.plan.solution.choices, strict=True):
        if len(found := np.flatnonzero(part.load(features=False).rows.ids == customer)):
            return take(part.load(), found[:1]), int(choices[found[0]])
    raise InputError(
        f"No customer has the id {quoted(customer)}. Write it as it stands in targets.csv."
    )


def _by_decree(subject: Subject, scored: Scored, priced: Priced) -> str | None:
    """The reason, where the spec or the lottery left nothing to choose."""
    campaign = subject.menu.campaign
    rows = with_columns(scored.rows, campaign)
    allowed, pinned = access(campaign, subject.menu.labels, rows)
    group = lottery_of(campaign).groups(rows.id_hash, allowed, pinned)[0]
    barred = campaign.plan.do_not_contact
    reasons = {
        "They are marked as not to be contacted.": barred is not None and holds(barred, rows)[0],
        "They are pinned to this by plan.pinned.": pinned[0] != FREE,
        "They are eligible for no offer.": not allowed.any(),
        "They were drawn at random for the holdout, which measures the campaign.": group == 1,
        "They were drawn at random to explore, and so was their offer.": group == 2,
        "The history has too few like them to tell what an offer would do.": (
            not priced.eligible.any()
        ),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _on_merit(subject: Subject, priced: Priced, scores: np.ndarray, choice: int) -> str:
    labels, objective = subject.menu.labels, subject.menu.objective
    value = np.where(priced.eligible[0], priced.worth.known()[objective][0], -np.inf)
    scores = np.where(priced.eligible[0], scores, -np.inf)
    strongest, own = int(np.argmax(value)), scores[choice] if choice >= 0 else 0
    if choice < 0 and value[strongest] <= 0:
        return f"No offer that is open to them is predicted to bring extra {objective}."
    if own < max(scores.max(), 0) or (choice < 0 and scores.max() >= 0):
        return "They are at the margin: it was a close call, settled so that the limits are met."
    if choice < 0:
        return (
            f"{labels[strongest]} would help a little, but under the limits the same room brings "
            f"more {objective} from other customers."
        )
    if strongest == choice:
        return (
            f"Of the offers open to them, it is predicted to bring the most {objective}, and "
            "enough to earn its place under the limits."
        )
    return (
        f"It brings enough {objective} to earn its place under the limits. {labels[strongest]} "
        "would bring more, but not by enough to make up for the extra room that it takes."
    )
