"""A few rules that sum up the effects, each checked on held-out outcomes."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from scenarios.campaign.errors import InputError
from scenarios.evaluation.totals import UNKNOWN, Estimate, estimate_mean, flatten
from scenarios.explain.differences import Differences
from scenarios.explain.groups import Group, membership
from scenarios.explain.scales import SMALLEST_GROUP
from scenarios.explain.subject import Subject
from scenarios.explain.tree import Grower, Leaf, Split, squared
from scenarios.planning.scored import Part

MOST_RULES = 12
_USUAL_RULES = range(4, 9)
_DEPTH = 4
_SMALLEST_SHARE = 0.02
_CLOSE_ENOUGH = 0.02  # of fidelity: not worth another rule
_CONVINCING = 2.3  # standard errors; folds that train on each other make them a fifth too small
_CONVINCING_WITHIN = 1.5  # once it is settled that customers differ
_FEWEST_PER_ARM = 5
_WIDENING = 1.05


@dataclass(frozen=True)
class Rules:
    """`table` has a row per rule and offer, and `fidelity` a row per number of rules."""

    table: pd.DataFrame
    fidelity: pd.DataFrame
    groups: tuple[Group, ...]

    def assign(self, features: pd.DataFrame) -> np.ndarray:
        """Each row's rule, counted from 1."""
        return membership(list(self.groups), features) + 1


@dataclass(frozen=True)
class _Stage:
    leaves: list[Leaf]
    fidelity: float
    confirmed: bool


def find_rules(subject: Subject, count: int | None = None) -> Rules:
    """`count` rules, or as many up to 8 as are both borne out and worth reading."""
    if count is not None and not 1 <= count <= MOST_RULES:
        raise InputError(f"Ask for 1 to {MOST_RULES} rules, not {count}.")
    stages = _stages(subject)
    chosen = stages[:count][-1] if count else _enough(stages)
    leaves = sorted(chosen.leaves, key=lambda leaf: -leaf.mean[subject.offer(None)])
    fidelity = pd.DataFrame(
        [(len(s.leaves), s.fidelity, s.confirmed, s is chosen) for s in stages],
        columns=["rules", "fidelity", "confirmed", "chosen"],
    )
    return Rules(_table(subject, leaves), fidelity, tuple(leaf.group for leaf in leaves))


def _stages(subject: Subject) -> list[_Stage]:
    """The tree after each split. Groups in which held-out outcomes differ are split first."""
    effects = subject.effects
    smallest = max(SMALLEST_GROUP, int(_SMALLEST_SHARE * len(effects)))
    grower = Grower(subject.scales, subject.codes, effects, smallest)
    spread = len(effects) * effects.var(axis=0).sum()
    is_flat = spread <= 1e-10 * np.square(effects).sum()
    past = subject.study.past
    differences = Differences.of(past, subject.outcome)

    def holds_differences(leaf: Leaf) -> bool:
        # The test does not look at the split on offer, which was chosen with these same outcomes.
        rows = np.flatnonzero(leaf.group.holds(past.trial.features))
        needed = _CONVINCING_WITHIN if leaf.depth else _CONVINCING
        return len(rows) >= 2 * SMALLEST_GROUP and differences.strength(rows) > needed

    def prospect(leaf: Leaf, confirmed: bool) -> tuple[bool, Split] | None:
        split = grower.best_split(leaf, squared) if leaf.depth < _DEPTH and not is_flat else None
        if split is None or split.gain <= 1e-4 * spread:
            return None
        return confirmed and holds_differences(leaf), split

    prospects = {(root := grower.root()): prospect(root, True)}
    stages = [_Stage([root], float(is_flat), True)]
    while len(prospects) < MOST_RULES and any(prospects.values()):
        open_ = ((leaf, *found) for leaf, found in prospects.items() if found)
        leaf, confirmed, split = max(open_, key=lambda entry: (entry[1], entry[2].gain))
        del prospects[leaf]
        prospects |= {child: prospect(child, confirmed) for child in grower.divide(leaf, split)}
        stages.append(_Stage(list(prospects), stages[-1].fidelity + split.gain / spread, confirmed))
    return stages


def _enough(stages: list[_Stage]) -> _Stage:
    confirmed = [stage for stage in stages[: _USUAL_RULES[-1]] if stage.confirmed]
    close = confirmed[-1].fidelity - _CLOSE_ENOUGH
    enough = (stage for stage in confirmed[_USUAL_RULES[0] - 1 :] if stage.fidelity >= close)
    return next(enough, confirmed[-1])


def _table(subject: Subject, leaves: list[Leaf]) -> pd.DataFrame:
    plan, menu, trial = subject.plan, subject.menu, subject.study.past.trial
    groups = [leaf.group for leaf in leaves]
    count = partial(_count_choices, groups, len(menu.items))
    now = np.sum(plan.setting.workers.map(count, subject.study.parts, plan.solution.choices), 0)
    place = membership(groups, trial.features)
    measures = {"effect": subject.scores}
    if subject.profit_scores is not None:
        measures["profit"] = subject.profit_scores
    surprises = {name: _large_square(scores) for name, scores in measures.items()}
    records = []
    for number, leaf in enumerate(leaves):
        rows = np.flatnonzero(place == number)
        arms, customers = trial.arm[rows], int(now[number].sum())
        weight = None if trial.weight is None else trial.weight[rows]
        then = np.bincount(arms, weight, len(trial.arms))
        units = _units_by_arm(subject, rows)
        for column, item in enumerate(menu.items):
            fewest = units[[0, *item.arms]].min()
            found = {"profit": UNKNOWN} | {
                name: _checked(subject, scores[rows, column], rows, fewest, surprises[name][column])
                for name, scores in measures.items()
            }
            tested = item.label in trial.arms
            records.append(
                {
                    "rule": number + 1,
                    "conditions": str(leaf.group),
                    "customers": customers,
                    "offer": item.label,
                    "predicted": leaf.mean[column],
                    **flatten({name: found[name] for name in ("effect", "profit")}),
                    "share_before": _share(tested * then[next(iter(item.arms))], float(then.sum())),
                    "share_now": _share(now[number, column + 1], customers),
                    "share_contacted": _share(now[number, 1:].sum(), customers),
                    "verdict": _verdict(found["profit" if "profit" in measures else "effect"]),
                }
            )
    return pd.DataFrame(records)


def _count_choices(groups: list[Group], offers: int, part: Part, choice: np.ndarray) -> np.ndarray:
    """Groups × (no offer, then each offer)."""
    place = membership(groups, part.load().rows.features).astype(np.intp)
    cells = np.bincount(place * (offers + 1) + choice + 1, minlength=len(groups) * (offers + 1))
    return cells.reshape(len(groups), -1)


def _units_by_arm(subject: Subject, rows: np.ndarray) -> np.ndarray:
    """How many of the units that were randomized each arm has among these rows."""
    trial = subject.study.past.trial
    arms = trial.arm[rows]
    if trial.cluster is not None:
        arms = pd.unique(trial.cluster[rows] * np.int64(len(trial.arms)) + arms) % len(trial.arms)
    return np.bincount(arms, minlength=len(trial.arms))


def _mean(subject: Subject, scores: np.ndarray, rows: np.ndarray) -> Estimate:
    past = subject.study.past
    cluster = past.trial.cluster
    return estimate_mean(scores, past.weight[rows], None if cluster is None else cluster[rows])


def _large_square(scores: np.ndarray) -> np.ndarray:
    """By offer, the square of the kind of score that makes up most of the variance."""
    squares = np.square(scores - scores.mean(axis=0))
    return np.square(squares).sum(axis=0) / np.maximum(squares.sum(axis=0), 1e-300)


def _checked(
    subject: Subject, scores: np.ndarray, rows: np.ndarray, fewest: int, large_square: float
) -> Estimate:
    if not fewest:
        return UNKNOWN
    found = _mean(subject, scores, rows)
    if fewest < _FEWEST_PER_ARM:
        return Estimate(found.estimate, np.nan, np.nan, np.nan)
    # One more large score, so that a group which happened to have no buyers gets no narrow range.
    error = np.sqrt(found.error**2 + large_square / len(rows) ** 2)
    return Estimate.around(found.estimate, float(error) * _WIDENING, int(fewest), 0.95)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else np.nan


def _verdict(return_: Estimate) -> str:
    if return_.lower > 0:
        return "send"
    return "skip" if return_.estimate <= 0 else "test"
