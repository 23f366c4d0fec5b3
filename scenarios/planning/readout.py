"""What a campaign really brought, against what was forecast."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from learners.assignment import learn_assignment
from learners.contract import Trial
from scenarios.campaign import money
from scenarios.campaign.columns import with_columns
from scenarios.campaign.data_spec import Source
from scenarios.campaign.history import read_results
from scenarios.campaign.past_discounts import with_gross_revenue
from scenarios.campaign.priced import chosen, lottery_of
from scenarios.campaign.rows import History
from scenarios.campaign.subsets import stack, take
from scenarios.evaluation.heldout import QUANTITIES
from scenarios.evaluation.totals import UNKNOWN, Estimate, estimate_mean, estimate_ratio
from scenarios.planning.newcomers import score_newcomers
from scenarios.planning.scored import Scored
from scenarios.planning.study import Study
from scenarios.planning.summary import Summary, json_values
from scenarios.planning.targets import Decision

_FEWEST_CONTROLS = 10
_FOLLOWED = 0.98  # the share of rows that must have got what the target list said


@dataclass(frozen=True)
class _Matched:
    """Rows of the results, beside what the plan knew and meant."""

    position: np.ndarray  # in the results
    scored: Scored
    sent: np.ndarray  # the arm in the target list
    intended: np.ndarray  # the arm before the lottery
    chances: np.ndarray


def read_out(
    study: Study,
    decision: Decision,
    choices: Sequence[np.ndarray],
    summary: Summary,
    source: Source,
) -> Summary:
    menu, campaign = decision.menu, decision.menu.campaign
    arms = list(dict.fromkeys([menu.control, *menu.labels, *study.tested.arms]))
    results = read_results(campaign, source, arms)
    rows = len(results.trial.arm)
    listed = ((part.load(), choice) for part, choice in zip(study.parts, choices, strict=True))
    matched, planned = _match(decision, listed, results)
    warnings = list(results.warnings)
    on_list = len(matched.position) >= rows / 2 and (campaign.data.id or rows == study.customers)
    if not on_list:
        newcomers = score_newcomers(study, campaign, source, warnings)
        matched, _ = _match(
            decision, ((part, decision.choose(part)) for part in newcomers), results
        )
        warnings.append(
            "The results are for other customers, so the plan's rule was applied to them."
        )
    elif left_out := rows - len(matched.position):
        warnings.append(f"{left_out:,} rows are not on the target list and were left out.")

    customers = with_columns(matched.scored.rows, campaign)
    results = replace(take(results, matched.position), rows=customers)
    results = with_gross_revenue(campaign, results)
    followed = bool(on_list and np.mean(results.trial.arm == matched.sent) >= _FOLLOWED)
    treated, control = _weights(decision, matched, results, followed, planned, warnings)
    actual = _totals(decision, matched, results, treated, control, followed)
    # One campaign's bill strays further than the expected spend does.
    forecast = summary["expected"] | {"spend": summary["expected"]["spend"] | summary["bill"]}
    return json_values(
        {
            "customers": len(matched.position),
            "objective": menu.objective,
            "actual": actual,
            "forecast": forecast,
            "verdict": _verdict(menu.objective, actual[menu.objective], forecast[menu.objective]),
            "warnings": warnings,
        }
    )


def _match(
    decision: Decision, parts: Iterable[tuple[Scored, np.ndarray]], results: History
) -> tuple[_Matched, np.ndarray]:
    """Also counts, by intended arm, the customers of all the parts."""
    found, counts = [], np.zeros(len(decision.menu.items) + 1)
    for scored, choice in parts:
        _, intended, chances = decision.chances(scored.rows, decision.priced(scored), choice)
        counts += np.bincount(intended + 1, minlength=len(counts))
        place = pd.Index(scored.rows.id_hash).get_indexer(results.rows.id_hash)
        position = np.flatnonzero(place >= 0)
        whole = _Matched(np.arange(len(scored)), scored, choice + 1, intended + 1, chances)
        found.append(replace(take(whole, place[position]), position=position))
    return stack(found), counts


def _weights(
    decision: Decision,
    matched: _Matched,
    results: History,
    followed: bool,
    planned: np.ndarray,
    warnings: list[str],
) -> tuple[np.ndarray, np.ndarray | None]:
    """How many of the plan's contacts each row stands for, with its offer and without.

    Without is None where no fair comparison exists.
    """
    trial, stratum = results.trial, matched.intended
    arm, offers = trial.arm, len(decision.menu.items)
    counts = np.zeros((offers + 1, len(trial.arms)))
    np.add.at(counts, (stratum, arm), 1)
    present = counts.sum(axis=1)
    shares = np.pad(matched.chances, ((0, 0), (0, len(trial.arms) - offers - 1)))
    if followed and lottery_of(decision.menu.campaign).is_held:
        chance = chosen(shares, arm)
        if pinned := np.count_nonzero(shares[:, 0] == 0):
            warnings.append(
                f"{pinned:,} pinned customers had no holdout, so their gain is a forecast."
            )
    elif trial.propensity is not None and not followed:
        chance = trial.propensity if trial.propensity.ndim == 1 else chosen(trial.propensity, arm)
    else:
        chance = _learned_chances(matched, trial, decision.menu.campaign.model.seed)
        if not followed:
            warnings.append(
                "The results do not follow the target list. The totals are for the whole plan, and "
                "assume that nothing but the features and chance decided who got what."
            )
    # Rows that the results lack are stood in for by the others that were meant for the same offer.
    weight = np.divide(
        (planned / np.maximum(present, 1))[stratum],
        chance,
        where=chance > 0,
        out=np.zeros(len(arm)),
    )
    treated = np.where(arm > 0, chosen(shares, arm), 0) * weight
    control = np.where(arm == 0, 1 - shares[:, 0], 0) * weight
    meant = np.flatnonzero(planned[1:] > 0) + 1
    unseen = planned[meant][(counts[meant, 0] == 0) | (counts[meant, meant] == 0)].sum()
    if np.count_nonzero(control) < _FEWEST_CONTROLS or unseen > 0.02 * planned[1:].sum():
        warnings.append(
            "Too few of the customers whom the plan chose were left without their offer, so what "
            "it brought can't be known. Set plan.holdout for the next campaign."
        )
        return treated, None
    return treated, control


def _learned_chances(matched: _Matched, trial: Trial, seed: int) -> np.ndarray:
    """Each row's chance of the arm that it got, among the rows meant for the same offer."""
    chance = np.ones(len(trial.arm))
    for meant in np.unique(matched.intended[matched.intended > 0]):
        rows = np.flatnonzero(matched.intended == meant)
        _, got, counts = np.unique(trial.arm[rows], return_inverse=True, return_counts=True)
        chance[rows] = counts[got] / len(rows)
        if len(counts) > 1 and counts.min() >= _FEWEST_CONTROLS:
            features = take(matched.scored.rows.features, rows)
            alike = Trial(features, got, tuple(map(str, range(len(counts)))), np.zeros(len(rows)))
            chance[rows] = chosen(learn_assignment(alike, seed).propensity, got)
    return chance


def _totals(
    decision: Decision,
    matched: _Matched,
    results: History,
    treated: np.ndarray,
    control: np.ndarray | None,
    followed: bool,
) -> dict[str, Estimate]:
    menu, trial, rows = decision.menu, results.trial, results.rows
    predictions = menu.select(matched.scored.predictions)
    offer = np.where(trial.arm <= len(menu.items), trial.arm - 1, -1)
    paid = results.discount_paid
    if paid is None:
        due = money.discounts_due(menu, rows, trial.conversion, trial.revenue)
        paid = chosen(due * money.coupons(menu, rows, predictions).redemption, offer)

    def gain(outcome: str) -> np.ndarray | None:
        if (real := getattr(trial, outcome)) is None or control is None:
            return None
        excess = real - getattr(predictions, outcome).baseline
        # Centring on the holdout takes out any drift since the history, such as a season.
        for arm in np.unique(matched.intended[control > 0]):
            alike = matched.intended == arm
            excess[alike] -= np.average(excess[alike], weights=control[alike])
        return ((treated - control) * excess)[:, None]

    conversions, revenue = gain("conversion"), gain("revenue")
    worth = money.worth(menu, rows, conversions, revenue, paid[:, None])
    spend = treated * chosen(worth.spend, offer)
    if followed:
        spend = np.full(len(spend), spend.mean())  # The bill is a fact, not an estimate.
    earned = money.earnings(menu, rows, conversions, revenue)
    scores = {name: values[:, 0] for name, values in worth.known().items() if name != "profit"}
    scores |= {"spend": spend} | ({} if earned is None else {"profit": earned[:, 0] - spend})
    totals = dict.fromkeys((*QUANTITIES, "roi"), UNKNOWN)
    totals |= {name: estimate_mean(s * len(s), cluster=trial.cluster) for name, s in scores.items()}
    if earned is not None:
        totals["roi"] = estimate_ratio(scores["profit"], spend, cluster=trial.cluster)
    return totals


def _verdict(objective: str, actual: Estimate, forecast: dict[str, float | None]) -> str:
    expected, upper = forecast["estimate"], forecast["upper"]
    if np.isnan(actual.upper) or expected is None or upper is None:
        return f"The extra {objective} can't be measured from these results."
    # The forecast and the results rest on different outcomes, so their errors are independent.
    reach = np.hypot(actual.upper - actual.estimate, upper - expected)
    if abs(actual.estimate - expected) <= reach:
        shown = "" if actual.lower > 0 else ", though the results alone can't rule out no gain"
        return f"The extra {objective} came in line with the forecast{shown}."
    side = "above" if actual.estimate > expected else "below"
    return f"The extra {objective} came in {side} the forecast, by more than chance explains."
