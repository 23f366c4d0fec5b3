"""Guess which of a history's other columns can be features, and which values mean none."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from scenarios.campaign.drafting.roles import ARM, CONVERSION, ID, Profile
from scenarios.campaign.tables.bounds import MAX_CATEGORIES
from scenarios.campaign.tables.dates import look_like_dates
from scenarios.campaign.tables.numbers import Numerals, empty_texts
from scenarios.campaign.trials.leakage import Sample, is_id

_CODES = (-1, -9, -99, -999, -9999, -99999, 99, 999, 9999, 99999, 999999)
_NO_VALUE = (
    r"(?i)^(#.*|[-–—?.*/]+|unknown|missing|undefined|nil|n\.?[ad]\.?|k\.?a\.?"
    r"|不明|未知|未回答|なし)$"
)
_CODE_NAME = r"(\b(zip|code|id|postcode|plz|region|store|branch|type|category|cat)|コード)$"
_AFTER_SENDING = r"^(out|outcome|y|post|after)\b|\b(opened|clicked|unsubscribed|redeemed)\b"


def why_left_out(
    profile: Profile, sample: Sample, control: int, arm: Profile, outcomes: Sequence[Profile]
) -> str | None:
    if profile.kind == "empty" or profile.distinct < 2:
        return "the same in every row"
    compared = sample.compare(profile.values[sample.rows])
    if disguise := compared.disguise():
        return f"gives away the {disguise}"
    if compared.is_flat_in(control):
        return "varies only among those who got an offer"
    if compared.comes_with_outcome():
        return "comes with every conversion, so it may be an outcome too"
    if profile.outcome_rank([_AFTER_SENDING, *CONVERSION[:2]]) and not profile.rank(
        [r"\b(count|n|num)\b|s$"]
    ):
        return "named like an outcome"
    if any(_stem(profile) == _stem(outcome) for outcome in outcomes):
        return "named like an outcome"
    if profile.outcome_rank(ARM[:1]) or _stem(profile) == _stem(arm):
        return "named like the arm"
    is_label = profile.kind == "category" or profile.rank(ID[1:]) or looks_like_codes(profile)
    crowded = profile.distinct > min(MAX_CATEGORIES, max(50, len(profile.column) / 5))
    if (is_label and crowded) or is_id(profile.values, sample.rows, None):
        return "nearly a value to a row, as in an id. To pass it to the targets, use `keep`"
    return None


def looks_like_codes(profile: Profile) -> bool:
    """Whether a column that would be read as numbers or dates is better read as labels."""
    if profile.kind not in ("number", "date"):
        return False
    if set(stray_words(profile)) - set(no_value_words(profile)):
        return True
    if profile.numbers is None or profile.distinct < 3 or (profile.numbers % 1 > 0).any():
        return False
    padded = pc.any(pc.match_substring_regex(profile.column.distinct[1], r"^0\d+$")).as_py()
    return bool(padded or profile.rank([_CODE_NAME]))


def stray_words(profile: Profile) -> list[str]:
    """The texts that keep a column of numbers or dates from being read."""
    if profile.kind not in ("number", "date") or isinstance(profile.values, np.ndarray):
        return []
    texts = profile.column.distinct[1]
    unread = ~(Numerals.of(texts).numeric if profile.kind == "number" else look_like_dates(texts))
    return texts.filter(unread & ~empty_texts(profile.column, texts, unread)).to_pylist()


def no_value_words(profile: Profile) -> list[str]:
    return [word.strip() for word in stray_words(profile) if re.search(_NO_VALUE, word.strip())]


def missing_codes(profiles: Sequence[Profile]) -> dict[int, tuple[list[str], bool]]:
    """For each likely code, the columns where it stands apart, and whether those are all."""
    found = {}
    for code in _CODES:
        holders = [(p.name, p.numbers) for p in profiles if p.numbers is not None]
        holders = [(name, numbers) for name, numbers in holders if (numbers == code).any()]
        if apart := [name for name, numbers in holders if _stands_apart(code, numbers)]:
            found[code] = (apart, len(apart) == len(holders) and abs(code) > 99)
    return found


def _stands_apart(code: int, numbers: np.ndarray) -> bool:
    rest = numbers[(numbers != code) & ~np.isnan(numbers)]
    if len(rest) == 0 or (code == -1 and len(np.unique(rest)) < 3):
        return False
    return bool(rest.min() > (code + 0.5) / 4 if code < 0 else rest.max() < code / 2)


def _stem(profile: Profile) -> str:
    """`spend` of `spend2`. Nothing of `x2`, since that says nothing."""
    stem = re.sub(r"[\d ]+$", "", profile.words)
    return stem if len(stem) > 3 else profile.name
