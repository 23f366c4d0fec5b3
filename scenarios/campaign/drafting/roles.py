"""Guess from names and values which columns of a history are its id, arm and outcomes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scenarios.campaign.tables.bounds import MAX_OFFERS
from scenarios.campaign.tables.cells import Column
from scenarios.campaign.tables.features import Values, guess_kind, loose_values
from scenarios.campaign.tables.labels import NULL_KEYS, read_answers, read_labels
from scenarios.campaign.tables.spelling import label_key
from scenarios.campaign.trials.leakage import Sample

# Patterns over a name's words. In each list, the likelier comes first.
ID = [
    r"^id$|(customer|user|member|client|account|person|donor)\w* ?(id|no|number|key)?$"
    r"|顧客|会員|客户",
    r"\bid\b|mail",
]
ARM = [
    r"\b(treatment|arm|variant|offer|coupon)\b|施策|クーポン|优惠券",
    r"treat|\b(trt|tg|tx|cell|condition|promo\w*|gruppe|angebot)\b",
    r"\b(group|segment|campaign|test|action|w|t)\b|グループ|群|组",
]
CONVERSION = [
    r"conver|\bcv\b|bought|purchas|\bbuy|ordered|gekauft|購入|购买",
    r"respon|gave|donat|redeem|renew|retain|churn|subscrib|signed up",
    r"\b(out|outcome|y|target|label|result)\b|visit|click",
]
REVENUE = [
    r"revenue|sales|spen[dt]|order (total|value)|amount|gmv|umsatz|売上|金額|金额",
    r"\b(out|outcome|y|target|result)\b",
]
EARLIER = (
    r"\b(past|prev\w*|prior|last|pre|before|hist\w*|lifetime|avg|average|days|ever)\b"
    r"|\d ?[dmy]\b|前|過去"
)
_CONTROL = (
    r"^(control|ctrl|holdout|placebo|baseline|untreated|kontroll|kein|対照|对照|なし|無|no[ _-])"
    r"|^(none|no|nothing|false|0|)$"
)


@dataclass(frozen=True)
class Profile:
    """One column of the file, typed as well as it can be with no spec."""

    column: Column
    kind: str
    values: Values
    distinct: int

    @classmethod
    def of(cls, column: Column) -> Profile:
        values = loose_values(column)
        return cls(column, guess_kind(column)[0], values, len(pd.unique(values)))

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def words(self) -> str:
        spaced = re.sub(r"([a-z])([A-Z])", r"\1 \2", self.name)
        return re.sub(r"[\W_]+", " ", spaced).strip().casefold()

    @property
    def numbers(self) -> np.ndarray | None:
        return (
            self.values if self.kind == "number" and isinstance(self.values, np.ndarray) else None
        )

    @property
    def is_yes_no(self) -> bool:
        return 2 <= self.distinct <= 3 and not np.isinf(read_answers(self.column)).any()

    def rank(self, patterns: Sequence[str]) -> int:
        """0 if the name fits none of the patterns, and more the likelier the one that it fits."""
        fits = (len(patterns) - n for n, p in enumerate(patterns) if re.search(p, self.words))
        return next(fits, 0)

    def outcome_rank(self, patterns: Sequence[str]) -> int:
        return 0 if self.rank([EARLIER]) else self.rank(patterns)


def guess_id(profiles: Sequence[Profile]) -> Profile | None:
    named = [p for p in profiles if p.rank(ID) and p.distinct > 0.5 * len(p.column)]
    whole = [p for p in named if p.numbers is None or (p.numbers % 1 == 0).all()]
    return max(whole, key=lambda p: (p.rank(ID), p.distinct), default=None)


def guess_control(labels: pd.Categorical) -> tuple[str, bool]:
    """The label, and whether its name speaks for it. If none does, the commonest is taken."""
    names = labels.categories.tolist()
    named = [n for n in names if re.search(_CONTROL, n.casefold()) or label_key(n) in NULL_KEYS]
    if named:
        return max(named, key=bool), True
    return names[np.bincount(labels.codes).argmax()], False


def guess_arm(profiles: Sequence[Profile]) -> Profile | None:
    labels: Mapping[str, pd.Categorical] = {
        p.name: read_labels([p.column])
        for p in profiles
        if 2 <= p.distinct <= min(MAX_OFFERS + 1, max(2, len(p.column) / 2))
    }
    candidates = [p for p in profiles if p.name in labels]

    def evidence(profile: Profile) -> tuple[float, float]:
        has_control = guess_control(labels[profile.name])[1]
        shares = np.bincount(labels[profile.name].codes)
        worded = has_control and profile.kind == "category"
        return profile.outcome_rank(
            ARM
        ) + 1.5 * worded + 0.2 * has_control, shares.min() / shares.mean()

    if not candidates:
        return None
    best = max(candidates, key=evidence)

    def untreated(profile: Profile) -> np.ndarray:
        return labels[profile.name] == guess_control(labels[profile.name])[0]

    # A yes/no column for "got an offer" gives way to the one that says which.
    alike = [p for p in candidates if (untreated(p) == untreated(best)).all()]
    return max(alike, key=lambda p: p.distinct) if best.distinct == 2 else best


def guess_outcomes(
    profiles: Sequence[Profile], conversion: Profile | None, revenue: Profile | None
) -> tuple[Profile | None, Profile | None]:
    """Fill in those that are not given. `profiles` start after the arm's column and wrap round."""
    answers = [conversion] if conversion else [p for p in profiles if p.is_yes_no]
    amounts = [p for p in profiles if p.numbers is not None and not p.is_yes_no and p.distinct > 1]
    amounts = [revenue] if revenue else amounts

    def evidence(pair: tuple[Profile, Profile]) -> int:
        return pair[0].outcome_rank(CONVERSION) + pair[1].outcome_rank(REVENUE)

    pairs = [(a, b) for a in answers for b in amounts if evidence((a, b)) and _is_sale(a, b)]
    if pairs:
        return max(pairs, key=evidence)
    if conversion or revenue:
        return conversion, revenue
    answers += [
        p
        for p in profiles
        if p.distinct == 2 and p.kind == "category" and p.outcome_rank(CONVERSION)
    ]
    best_answer = max(answers, key=lambda p: p.outcome_rank(CONVERSION), default=None)
    best_amount = max(amounts, key=lambda p: p.outcome_rank(REVENUE), default=None)
    if best_answer and best_answer.outcome_rank(CONVERSION):
        return best_answer, None
    if best_amount and best_amount.outcome_rank(REVENUE):
        return None, best_amount
    nearest = next((p for p in profiles if p is best_answer or p is best_amount), None)
    return (nearest, None) if nearest is best_answer else (None, nearest)


def sample_of(arm: np.ndarray, conversion: Profile | None, revenue: Profile | None) -> Sample:
    converted = amounts = None
    if conversion:
        answers = read_answers(conversion.column)
        labelled = np.isinf(answers).any()
        converted = (conversion.column.distinct[0] == 0 if labelled else answers == 1).astype(float)
    if revenue and revenue.numbers is not None:
        amounts = np.nan_to_num(revenue.numbers)
    return Sample.of(arm, converted, amounts)


def _is_sale(answer: Profile, amount: Profile) -> bool:
    """Whether the amount is above 0 where the answer is yes, and hardly anywhere else."""
    if answer.numbers is None or amount.numbers is None:
        return False
    yes, paid = answer.numbers == 1, amount.numbers > 0
    return bool((yes != paid).sum() < 0.1 * min(yes.sum(), (~yes).sum()))
