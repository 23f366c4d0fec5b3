"""Which columns a spec asks of a history, and whether its [data] table makes sense."""

from collections.abc import Collection, Iterator

from scenarios.campaign.data_spec import Data
from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.bounds import MAX_FEATURES, MAX_OFFERS
from scenarios.campaign.tables.spelling import label_key, name_key, quoted

_SINGLE_KEYS = ("id", "treatment", "conversion", "revenue", "discount_paid", "cluster", "weight")
_AFTER_SENDING = {
    "treatment": "the arm",
    "conversion": "the outcome",
    "revenue": "the outcome",
    "discount_paid": "part of the outcome",
}


def trial_columns(data: Data) -> dict[str, str]:
    """Each column, with the key that names it."""
    return (
        dict.fromkeys(data.features, "data.features")
        | dict.fromkeys(data.adjust_for, "data.adjust_for")
        | dict.fromkeys(data.propensity_columns, "data.propensity")
        | {name: f"data.{key}" for key in _SINGLE_KEYS if (name := getattr(data, key))}
    )


def declared_kind(data: Data, name: str) -> str | None:
    if name_key(name) in map(name_key, data.categorical):
        return "category"
    return "date" if name_key(name) in map(name_key, data.dates) else None


def check_limits(data: Data, offers: Collection[str]) -> None:
    if (count := len(data.features) + len(data.adjust_for)) > MAX_FEATURES:
        raise InputError(f"data.features has {count:,} columns. Keep at most {MAX_FEATURES:,}.")
    if len(offers) > MAX_OFFERS:
        raise InputError(f"The spec has {len(offers):,} offers. Keep at most {MAX_OFFERS}.")


def data_problems(data: Data, offers: Collection[str]) -> Iterator[str]:
    """What can be refused before any file is opened."""
    if not (data.conversion or data.revenue):
        yield "data has no outcome. Name a yes/no column as `conversion`, or amounts as `revenue`."
    if data.lower_is_better and not data.revenue:
        yield 'data.lower_is_better is for amounts. For yes or no, set converted_when = "no".'
    if data.converted_when is not None and not data.conversion:
        yield "data.converted_when needs the column that holds it. Name that as `conversion`."
    yield from _misplaced_columns(data)
    seen: dict[str, str] = {}
    for label in offers:
        if (first := seen.setdefault(label_key(label), label)) != label:
            yield f"offers {quoted(first)} and {quoted(label)} are one label in the data. Keep one."
        if label_key(label) == label_key(data.control):
            yield f"offers.{label} is the control. Remove it, or correct data.control."


def _misplaced_columns(data: Data) -> Iterator[str]:
    roles = {name_key(n): key for key in _AFTER_SENDING if (n := getattr(data, key))}
    for key in ("features", "adjust_for"):
        for name in getattr(data, key):
            if role := roles.get(name_key(name)):
                yield (
                    f"data.{key} lists {quoted(name)}, which is {_AFTER_SENDING[role]} "
                    f"(data.{role}). Remove it: only what was known before sending may be used."
                )
            if data.id and name_key(name) == name_key(data.id):
                yield f"data.{key} lists {quoted(name)}, which is the id. Remove it."
    if roles.get(name_key(data.treatment)) != "treatment":
        yield f"data.treatment and an outcome both name {quoted(data.treatment)}. Correct one."
    used = {name_key(name) for name in (*data.features, *data.adjust_for, *data.keep)}
    for key in ("categorical", "dates") if data.features else ():
        for name in getattr(data, key):
            if name_key(name) not in used:
                yield f"data.{key} lists {quoted(name)}, but data.features does not. Add it there."
